package journal

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"go.uber.org/zap"

	"understudy/hdfsconf"
	"understudy/hdfsconf/login"
	pb "understudy/internal/qjournalpb"
)

// Credentials are what a node shows to others, and judges them by.
type Credentials struct {
	*login.Login
	http *http.Client
}

// LogIn opens the credentials that conf names, and keeps them fresh until ctx ends.
func LogIn(ctx context.Context, conf *hdfsconf.Config, log *zap.Logger) (Credentials, error) {
	l, err := login.Open(ctx, conf, log)
	if err != nil {
		return Credentials{}, err
	}
	client, err := l.HTTPClient()
	return Credentials{l, client}, err
}

// secure reports whether downloads carry credentials, or go by the names in certificates.
func (c *Config) secure() bool { return c.Credentials.Security().Kerberos || c.Web.HTTPS }

// warm has the tickets for a quorum's members fetched, so that a recovery waits for no KDC.
func (c *Config) warm(ctx context.Context, q Quorum) {
	if !c.Credentials.Security().Kerberos {
		return
	}
	members, _ := q.members(ctx) // the sync that follows reports a failure
	for _, m := range members {
		c.Credentials.Warm(login.Peer{Protocol: pb.InterProtocol, Address: m})
		c.Credentials.WarmHTTP(ctx, m.Host)
	}
}

// vouch refuses a recovery's URL unless its host is a configured JournalNode. The caller chose that URL, and a
// download shows this node's ticket to whoever answers there.
func (c *Config) vouch(ctx context.Context, address string) error {
	if !c.Credentials.Security().Kerberos {
		return nil
	}
	u, err := url.Parse(address)
	if err != nil {
		return fmt.Errorf("%.200q is not a URL", address)
	}
	source := hdfsconf.Address{Host: u.Hostname()}
	var members []hdfsconf.Address
	for _, q := range c.Quorums {
		members = append(members, q.Members...)
	}
	if slices.ContainsFunc(members, func(m hdfsconf.Address) bool { return strings.EqualFold(m.Host, source.Host) }) {
		return nil
	}
	// A NameNode may spell a member differently, or have resolved a name that stands for several. DNS must then
	// name the source from the member's side: anyone can point a name of their own at a member.
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	for _, m := range members {
		ips, _ := m.IPs(ctx)
		if slices.ContainsFunc(ips, func(ip netip.Addr) bool {
			return ip.String() == source.Host || strings.EqualFold(hdfsconf.Address{Host: ip.String()}.HostName(ctx), source.Host)
		}) {
			return nil
		}
	}
	return fmt.Errorf("will not download from %.200q, which is no JournalNode in this node's %s: if it is a new member, add it there and restart this node",
		source.Host, hdfsconf.KeySharedEdits)
}
