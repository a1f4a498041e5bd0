package znodes

import (
	"context"
	"net"

	"understudy/hdfsconf"
)

// DialMember connects to one server's client port, for a four-letter word.
func DialMember(ctx context.Context, config hdfsconf.ZooKeeper, server hdfsconf.Address) (net.Conn, error) {
	return names.DialContext(ctx, "tcp", server.String())
}
