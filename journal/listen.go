package journal

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"time"

	"go.uber.org/zap"

	"understudy/hdfsconf"
	"understudy/internal/daemon/web"
	"understudy/internal/vfs"
	"understudy/journal/peer"
)

// A webPort is a listener for HTTP or, with tls, for HTTPS.
type webPort struct {
	net.Listener
	tls *tls.Config
}

// Listen binds a node's ports. Doing so before touching a journal keeps it off
// the files of a JournalNode that is running here already.
func Listen(ctx context.Context, config Config, log *zap.Logger) (_ *Node, err error) {
	n := &Node{config: config, log: log, fs: keepOwner(vfs.OS), started: time.Now(), journals: map[string]*served{}}
	if config.Credentials.Security().Kerberos && len(config.Quorums) == 0 {
		return nil, fmt.Errorf("%s must list the JournalNodes here too: with Kerberos, a recovery downloads only from those", hdfsconf.KeySharedEdits)
	}
	secure, certificates, err := config.Credentials.ServerTLS()
	if err != nil {
		return nil, err
	}
	n.certificates = certificates
	if n.web, err = n.newWebHandler(ctx); err != nil {
		return nil, err
	}

	defer func() {
		if err != nil {
			n.closePorts()
		}
	}()
	if n.rpcListener, err = bind(&n.config.RPC, hdfsconf.KeyJournalRPCAddress); err != nil {
		return nil, err
	}
	if config.Web.HTTP {
		listener, err := bind(&n.config.HTTP, hdfsconf.KeyJournalHTTPAddress)
		if err != nil {
			return nil, err
		}
		n.webPorts = append(n.webPorts, webPort{listener, nil})
	}
	if config.Web.HTTPS {
		listener, err := bind(&n.config.HTTPS, keyHTTPSAddress)
		if err != nil {
			return nil, err
		}
		n.webPorts = append(n.webPorts, webPort{listener, secure})
	}
	n.rpc = n.newRPCServer()
	return n, nil
}

// bind listens on address, and fills in its port if that was 0.
func bind(address *hdfsconf.Address, key string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address.String())
	if err != nil {
		return nil, fmt.Errorf("%w: stop the JournalNode that is running, or change %s", err, key)
	}
	address.Port = listener.Addr().(*net.TCPAddr).Port
	return listener, nil
}

func (n *Node) closePorts() {
	if n.rpcListener != nil {
		n.rpcListener.Close()
	}
	for _, port := range n.webPorts {
		port.Close()
	}
}

func (n *Node) newWebHandler(ctx context.Context) (http.Handler, error) {
	_, address := n.config.advertisedWeb()
	guard, err := n.config.Credentials.HTTPGuard(ctx, address.Host)
	if err != nil {
		return nil, err
	}
	pages, transfers := http.NewServeMux(), http.NewServeMux()
	pages.HandleFunc("GET /jmx", n.serveJMX)
	pages.Handle("GET /metrics", web.Metrics(collector{n}))
	pages.HandleFunc("GET /{$}", n.serveSummary)
	transfers.HandleFunc("GET "+peer.SegmentPath, n.serveSegment)
	guarded, err := guard.Transfers(transfers)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle(peer.SegmentPath, guarded)
	mux.Handle("/", guard.Pages(pages))
	return mux, nil
}

// advertisedWeb is where others are sent for segments. As in Hadoop, that is HTTPS only if there is no HTTP.
func (c *Config) advertisedWeb() (scheme string, address hdfsconf.Address) {
	if c.Web.HTTP {
		return "http", c.HTTP
	}
	return "https", c.HTTPS
}

// RPCAddr returns where the node listens for NameNodes.
func (n *Node) RPCAddr() string { return n.config.RPC.String() }

// WebURL returns where the node serves segments and metrics.
func (n *Node) WebURL() string {
	scheme, address := n.config.advertisedWeb()
	return scheme + "://" + address.String()
}
