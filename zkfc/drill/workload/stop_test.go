package workload

import (
	"context"
	"net"
	"testing"
	"testing/synctest"

	"github.com/colinmarc/hdfs/v2"
)

// A Stop that waited would be a deadlock, which synctest reports.
func TestStopOutlivesACallThatCannotBeInterrupted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		hang := func(context.Context, string, string) (net.Conn, error) {
			<-release
			return nil, net.ErrClosed
		}
		ws := Workload{Dir: "/drill", Options: hdfs.ClientOptions{User: "hdfs", NamenodeDialFunc: hang, DatanodeDialFunc: hang}}.Writers(t.Context(), true)
		ws.Add("nn1")
		synctest.Wait()
		ws.Stop()
	})
}
