package hdfsconf

import "time"

// Controller holds the settings of one NameNode's failover controller.
type Controller struct {
	Nameservice *Nameservice
	Local       *NameNode // one of Nameservice.NameNodes
	ZooKeeper   ZooKeeper
	Health      HealthTimers
	Failover    FailoverTimers
	// Administrators may call the controller, besides its own user.
	Administrators AccessList
}

// HealthTimers pace the checks of the local NameNode. A timeout of 0 is none.
type HealthTimers struct {
	CheckInterval        time.Duration
	RPCTimeout           time.Duration
	ConnectRetryInterval time.Duration
	// StacksTimeout bounds the fetch of a thread dump; 0 means fetch none.
	StacksTimeout time.Duration
}

// FailoverTimers bound the calls of a failover. A timeout of 0 is none.
type FailoverTimers struct {
	NewActiveTimeout     time.Duration // promoting
	GracefulFenceTimeout time.Duration // asking the old active to step down
	CLITimeout           time.Duration // haadmin's checks
	ConnectTimeout       time.Duration
}

// Controller returns the settings for the controller of a NameNode, whose ids
// LocalNameNode can find. It reads the @files of the ZooKeeper ACL and auth.
// With automatic failover off, ZooKeeper is left zero, so that the caller can
// report that instead of a missing quorum.
func (c *Config) Controller(nameservice, id string) (*Controller, error) {
	ns, err := c.Nameservice(nameservice)
	if err != nil {
		return nil, err
	}
	local := ns.NameNode(id)
	if local == nil {
		return nil, c.Errorf(suffixed(KeyNameNodes, ns.ID), "does not list this NameNode's id, %q; check %s", id, KeyNameNodeID)
	}
	r := local.Config.Reader()
	ctl := r.controller(ns, local)
	if err := r.Err(); err != nil {
		return nil, err
	}
	return ctl, nil
}

func (r *Reader) controller(ns *Nameservice, local *NameNode) *Controller {
	if len(ns.NameNodes) < 2 {
		r.Failf(suffixed(KeyNameNodes, ns.ID), "HA needs at least two NameNodes")
	}
	// We have no use for these, but a mistake in them would bar the way back to Hadoop's.
	r.Millis(KeyHealthDisconnectSleep)
	r.Int(KeyHealthConnectRetries)
	ctl := &Controller{
		Nameservice: ns,
		Local:       local,
		Health: HealthTimers{
			CheckInterval:        r.Millis(KeyHealthInterval),
			RPCTimeout:           r.Millis(KeyHealthTimeout),
			ConnectRetryInterval: r.Millis(KeyHealthConnectInterval),
			StacksTimeout:        r.Millis(KeyStacksTimeout),
		},
		Failover:       r.failoverTimers(),
		Administrators: r.accessList(KeyAdministrators),
	}
	if local.AutomaticFailover {
		ctl.ZooKeeper = r.zooKeeper(ns.ID)
	}
	return ctl
}

// FailoverTimers returns the timers alone, for haadmin.
func (c *Config) FailoverTimers() (FailoverTimers, error) {
	r := c.Reader()
	return r.failoverTimers(), r.Err()
}

func (r *Reader) failoverTimers() FailoverTimers {
	// These two are only checked, as in controller.
	r.Int(KeyGracefulFenceRetries)
	r.Millis(KeyConnectRetryInterval)
	return FailoverTimers{
		NewActiveTimeout:     r.Millis(KeyNewActiveTimeout),
		GracefulFenceTimeout: r.Millis(KeyGracefulFenceTimeout),
		CLITimeout:           r.Millis(KeyCLITimeout),
		ConnectTimeout:       r.Millis(KeyConnectTimeout),
	}
}
