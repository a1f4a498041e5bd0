package zkfc

import (
	"context"

	"github.com/colinmarc/hdfs/v2"

	"understudy/internal/proc"
	"understudy/zkfc/drill"
	"understudy/zkfc/status"
)

func newDrills(c *controller, settings drill.Settings) (*drill.Drills, error) {
	return drill.New(drill.Host{
		Config: c.config, Log: c.log, Client: c.client, HDFS: c.hdfsOptions(),
		ZooKeeper: c.zookeeper, History: c.history, Note: c.note, State: c.state,
		Survey: func(ctx context.Context, deep bool) *status.Status {
			if deep {
				return c.surveyor.SurveyDeep(ctx)
			}
			return c.surveyor.Survey(ctx)
		},
		FindNameNode: func(ctx context.Context) (*proc.Process, error) { return findNameNode(ctx, c.config.Local.Health()) },
	}, settings)
}

// hdfsOptions have no Kerberos settings: the login's connections authenticate and wrap for the library.
func (c *controller) hdfsOptions() hdfs.ClientOptions {
	r := c.config.Local.Config.Reader()
	return hdfs.ClientOptions{
		User: c.login.User(), NamenodeDialFunc: c.login.DialNameNode, DatanodeDialFunc: c.dialer.DialContext,
		UseDatanodeHostname:                r.Bool("dfs.client.use.datanode.hostname"),
		DataTransferProtection:             string(c.login.Security().DataTransferProtection),
		SkipSaslForPrivilegedDatanodePorts: !r.Bool("dfs.encrypt.data.transfer"),
	}
}
