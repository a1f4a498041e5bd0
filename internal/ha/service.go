// Package ha speaks Hadoop's two HA protocols: HAServiceProtocol, which
// NameNodes serve, and ZKFCProtocol, which failover controllers serve.
//
// Each call is made once, under its context's deadline. Its error is a
// *ipc.RemoteError, or matches ipc.ErrNotSent or ipc.ErrOutcomeUnknown.
package ha

import (
	"context"
	"strings"

	"understudy/internal/hadooppb"
	"understudy/internal/ipc"
)

// ServiceProtocol is the name of HAServiceProtocol on the wire.
const ServiceProtocol = "org.apache.hadoop.ha.HAServiceProtocol"

// Java exception classes, for [ipc.IsClass] and [ipc.Errorf].
const (
	// ClassHealthCheckFailed is the only error that means "unhealthy".
	ClassHealthCheckFailed = "org.apache.hadoop.ha.HealthCheckFailedException"
	// ClassServiceFailed is a refused transition or graceful failover.
	ClassServiceFailed = "org.apache.hadoop.ha.ServiceFailedException"
)

// State is a NameNode's role.
type State int32

const (
	Initializing = State(hadooppb.HAServiceState_INITIALIZING)
	Active       = State(hadooppb.HAServiceState_ACTIVE)
	Standby      = State(hadooppb.HAServiceState_STANDBY)
	Observer     = State(hadooppb.HAServiceState_OBSERVER)
)

// String returns the word that haadmin prints.
func (s State) String() string { return strings.ToLower(hadooppb.HAServiceState(s).String()) }

// Source says who asks for a transition.
type Source int32

const (
	// ByUser is refused when automatic failover is on.
	ByUser = Source(hadooppb.HARequestSource_REQUEST_BY_USER)
	// ByUserForced is always accepted.
	ByUserForced = Source(hadooppb.HARequestSource_REQUEST_BY_USER_FORCED)
	// ByZKFC is refused when automatic failover is off.
	ByZKFC = Source(hadooppb.HARequestSource_REQUEST_BY_ZKFC)
)

// Status is a NameNode's answer to getServiceStatus.
type Status struct {
	State          State
	Ready          bool // to become active
	NotReadyReason string
}

type (
	emptyMethod      = ipc.Method[*hadooppb.Empty, *hadooppb.Empty]
	transitionMethod = ipc.Method[*hadooppb.TransitionRequest, *hadooppb.Empty]
)

// The methods of HAServiceProtocol.
var (
	GetServiceStatus     = ipc.Method[*hadooppb.Empty, *hadooppb.GetServiceStatusResponse]{Protocol: ServiceProtocol, Name: "getServiceStatus"}
	MonitorHealth        = emptyMethod{Protocol: ServiceProtocol, Name: "monitorHealth"}
	TransitionToActive   = transitionMethod{Protocol: ServiceProtocol, Name: "transitionToActive"}
	TransitionToStandby  = transitionMethod{Protocol: ServiceProtocol, Name: "transitionToStandby"}
	TransitionToObserver = transitionMethod{Protocol: ServiceProtocol, Name: "transitionToObserver"}
)

// ServiceClient calls one NameNode.
type ServiceClient struct{ *ipc.Client }

// NewServiceClient returns a client for the NameNode at addr. It does no I/O.
func NewServiceClient(addr string, options ipc.ClientOptions) *ServiceClient {
	return &ServiceClient{ipc.NewClient(addr, ServiceProtocol, options)}
}

// Status asks for the NameNode's role. It blocks while a transition runs.
func (c *ServiceClient) Status(ctx context.Context) (Status, error) {
	resp, err := GetServiceStatus.Call(ctx, c.Client, &hadooppb.Empty{})
	if err != nil {
		return Status{}, err
	}
	return Status{State: State(resp.GetState()), Ready: resp.GetReadyToBecomeActive(), NotReadyReason: resp.GetNotReadyReason()}, nil
}

// MonitorHealth fails with [ClassHealthCheckFailed] if the NameNode is unhealthy.
func (c *ServiceClient) MonitorHealth(ctx context.Context) error {
	_, err := MonitorHealth.Call(ctx, c.Client, &hadooppb.Empty{})
	return err
}

// TransitionToActive promotes the NameNode. Giving up does not cancel a
// transition: after [ipc.ErrOutcomeUnknown] it may still happen.
func (c *ServiceClient) TransitionToActive(ctx context.Context, source Source) error {
	return c.transition(ctx, TransitionToActive, source)
}

// TransitionToStandby demotes the NameNode.
func (c *ServiceClient) TransitionToStandby(ctx context.Context, source Source) error {
	return c.transition(ctx, TransitionToStandby, source)
}

// TransitionToObserver makes a standby an observer.
func (c *ServiceClient) TransitionToObserver(ctx context.Context, source Source) error {
	return c.transition(ctx, TransitionToObserver, source)
}

func (c *ServiceClient) transition(ctx context.Context, method transitionMethod, source Source) error {
	_, err := method.Call(ctx, c.Client, &hadooppb.TransitionRequest{
		ReqInfo: &hadooppb.HAStateChangeRequestInfo{ReqSource: hadooppb.HARequestSource(source).Enum()},
	})
	return err
}
