package ha

import (
	"context"
	"errors"
	"math"
	"time"

	"understudy/internal/hadooppb"
	"understudy/internal/ipc"
)

// ZKFCProtocol is the name of the controllers' protocol on the wire.
const ZKFCProtocol = "org.apache.hadoop.ha.ZKFCProtocol"

// Rejoin, given to CedeActive, ends an earlier cession.
const Rejoin = -time.Millisecond

// The methods of ZKFCProtocol.
var (
	CedeActive       = ipc.Method[*hadooppb.CedeActiveRequest, *hadooppb.Empty]{Protocol: ZKFCProtocol, Name: "cedeActive"}
	GracefulFailover = emptyMethod{Protocol: ZKFCProtocol, Name: "gracefulFailover"}
)

// ZKFC is a failover controller, local or remote.
type ZKFC interface {
	// CedeActive demotes the controller's NameNode and keeps it out of the
	// election for d. If d is not positive, the controller rejoins instead.
	CedeActive(ctx context.Context, d time.Duration) error
	// GracefulFailover makes the controller's NameNode the active one.
	GracefulFailover(ctx context.Context) error
}

// RegisterZKFC serves ZKFCProtocol with zkfc, which decides whom to admit (see
// [ipc.CallerOf]). Its errors travel as [ClassServiceFailed] unless they are an
// [ipc.Exception].
func RegisterZKFC(server *ipc.Server, zkfc ZKFC) {
	ipc.Handle(server, CedeActive, func(ctx context.Context, req *hadooppb.CedeActiveRequest) (*hadooppb.Empty, error) {
		d := time.Duration(int32(req.GetMillisToCede())) * time.Millisecond
		return &hadooppb.Empty{}, serviceFailed(zkfc.CedeActive(ctx, d))
	})
	ipc.Handle(server, GracefulFailover, func(ctx context.Context, _ *hadooppb.Empty) (*hadooppb.Empty, error) {
		return &hadooppb.Empty{}, serviceFailed(zkfc.GracefulFailover(ctx))
	})
}

func serviceFailed(err error) error {
	if _, classed := errors.AsType[ipc.Exception](err); err == nil || classed {
		return err
	}
	return ipc.Errorf(ClassServiceFailed, "%v", err)
}

// ZKFCClient is a [ZKFC] in another process, Hadoop's or ours.
type ZKFCClient struct{ *ipc.Client }

// NewZKFCClient returns a client for the controller at addr. It does no I/O.
func NewZKFCClient(addr string, options ipc.ClientOptions) *ZKFCClient {
	return &ZKFCClient{ipc.NewClient(addr, ZKFCProtocol, options)}
}

// CedeActive implements [ZKFC].
func (c *ZKFCClient) CedeActive(ctx context.Context, d time.Duration) error {
	millis := int32(max(-1, min(d.Milliseconds(), math.MaxInt32)))
	_, err := CedeActive.Call(ctx, c.Client, &hadooppb.CedeActiveRequest{MillisToCede: new(uint32(millis))})
	return err
}

// GracefulFailover implements [ZKFC].
func (c *ZKFCClient) GracefulFailover(ctx context.Context) error {
	_, err := GracefulFailover.Call(ctx, c.Client, &hadooppb.Empty{})
	return err
}
