package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"understudy/internal/zkauth"
	"understudy/zkserver/client"
	"understudy/zkserver/config"
)

// The exit codes of `zkserver status`.
const (
	statusHealthy = iota
	statusDegraded
	statusDown
)

const (
	statusTimeout = 2 * time.Second
	statusUsage   = "usage: zkserver status [-json] [-client-configuration file] [ZOO_CFG | -server host:port[,host:port...]]"
)

// member is one row of the report.
type member struct {
	ID          int64  `json:"id,omitempty"`
	Address     string `json:"address"`
	Observer    bool   `json:"observer"`
	Role        string `json:"role"`
	Zxid        string `json:"zxid,omitempty"`
	Lag         *int64 `json:"lag,omitempty"` // transactions behind the leader, if that can be told
	Nodes       int64  `json:"nodes"`
	Connections int64  `json:"connections"`
	Problem     string `json:"problem,omitempty"`

	zxid int64
}

// Status runs `zkserver status` and returns its exit code. It works on stock
// servers too. zooCfg is the file to read if args name nothing, and may be empty.
func Status(ctx context.Context, args []string, zooCfg string, std Streams) int {
	opts, err := parseArgs("server= client-configuration= json h help", args, false)
	if err == nil && (len(opts.words) > 1 || len(opts.words) == 1 && opts.has("server")) {
		err = errors.New("give one zoo.cfg, or -server")
	}
	if err != nil {
		fmt.Fprintf(std.Err, "%v\n%s\n", err, statusUsage)
		return statusDown
	}
	if opts.has("h") || opts.has("help") {
		fmt.Fprintln(std.Out, statusUsage)
		return 0
	}
	members, err := survey(ctx, opts, cmp.Or(opts.word(0), zooCfg))
	if err != nil {
		fmt.Fprintln(std.Err, err)
		return statusDown
	}
	code, summary := judge(members)
	if opts.has("json") {
		_ = json.NewEncoder(std.Out).Encode(struct {
			Summary string    `json:"summary"`
			Members []*member `json:"members"`
		}{summary, members})
	} else {
		fmt.Fprint(std.Out, harmless(table(members)+"\n"+summary+"\n"))
	}
	return code
}

// survey finds the members and asks each for its state.
func survey(ctx context.Context, opts arguments, zooCfg string) (members []*member, err error) {
	properties, err := config.ClientProperties(zooCfg, opts.text("client-configuration", ""), os.Environ())
	if err != nil {
		return nil, err
	}
	fromFile := zooCfg != "" && !opts.has("server")
	if fromFile {
		if members, err = membersInFile(zooCfg, properties); err != nil {
			return nil, err
		}
		properties["zookeeper.sasl.client"] = "false" // srvr takes no login, so status works without a KDC
	}
	security, err := zkauth.NewClient(properties, nil)
	if err != nil {
		return nil, err
	}
	defer security.Close()
	if !fromFile {
		if members, err = membersOfServers(ctx, opts.text("server", DefaultServer), security); err != nil {
			return nil, err
		}
	}
	probe(ctx, members, security)
	return members, nil
}

// membersInFile takes the plain port if there is one. Otherwise it turns TLS on
// in the client's properties, with the server's own stores unless they name others.
func membersInFile(path string, properties map[string]string) ([]*member, error) {
	c, err := config.Read(path)
	if err != nil {
		return nil, err
	}
	secure := c.SecureAddr != "" && c.ClientAddr == "" && !slices.ContainsFunc(c.Members.Servers, func(s config.Server) bool { return s.Client != "" })
	properties["zookeeper.client.secure"] = strconv.FormatBool(secure)
	addr := c.ClientAddr
	if secure {
		addr = c.SecureAddr
		for _, store := range []string{zkauth.ClientPrefix + "keyStore.", zkauth.ClientPrefix + "trustStore."} {
			if properties[store+"location"] == "" {
				for _, key := range []string{"location", "type", "password", "passwordPath"} {
					properties[store+key] = c.Properties[store+key]
				}
			}
		}
	}
	switch {
	case !c.Standalone():
		return membersOf(c.Members, addr), nil
	case addr == "":
		return nil, fmt.Errorf("%s: clientPort is not set", path)
	case secure && config.Dialable(addr, "") != config.Dialable(addr, "127.0.0.1"):
		// The server is this host's own, and its certificate seldom names the loopback address.
		properties[zkauth.ClientPrefix+"hostnameVerification"] = "false"
	}
	return []*member{{Address: config.Dialable(addr, "127.0.0.1")}}, nil
}

// membersOfServers asks the servers who the members are, and otherwise takes them as given.
func membersOfServers(ctx context.Context, servers string, security *zkauth.Client) ([]*member, error) {
	addrs, _, err := parseServers(servers)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	var given []*member
	answers := make([][]*member, len(addrs))
	var asking sync.WaitGroup
	for i, addr := range addrs {
		given = append(given, &member{Address: addr})
		asking.Go(func() { answers[i] = askForMembers(ctx, addr, security) })
	}
	asking.Wait()
	for _, members := range answers {
		vague := slices.ContainsFunc(members, func(m *member) bool { return m.Address == "" })
		if len(members) > 0 && (!vague || len(given) < len(members)) {
			return members, nil
		}
	}
	return given, nil
}

func askForMembers(ctx context.Context, addr string, security *zkauth.Client) []*member {
	conn, err := client.Dial(ctx, addr, client.Options{ReadOnly: true, Security: security})
	if err != nil {
		return nil
	}
	defer context.AfterFunc(ctx, conn.Drop)()
	defer conn.Close()
	text, _, err := conn.Get(configNode, false)
	m, bad := config.ParseMembership(string(text))
	if err != nil || bad != nil {
		return nil
	}
	// A member's own line often has the wildcard for its host.
	host, _, _ := net.SplitHostPort(addr)
	for i, server := range m.Servers {
		if net.ParseIP(server.Host).IsUnspecified() {
			m.Servers[i].Host = host
		}
		if security != nil && security.Stores != nil {
			m.Servers[i].Client = "" // it is the plain port
		}
	}
	return membersOf(m, addr)
}

// membersOf works out client addresses. A line that has none is taken to use
// the port in like, unless it shares its host with another.
func membersOf(m config.Membership, like string) []*member {
	_, port, _ := net.SplitHostPort(like)
	var members []*member
	for _, s := range m.Servers {
		addr := s.Client
		shared := slices.ContainsFunc(m.Servers, func(o config.Server) bool { return o.ID != s.ID && o.Host == s.Host })
		if addr == "" && port != "" && !shared {
			addr = ":" + port
		}
		addr = config.Dialable(config.Dialable(addr, s.Host), "127.0.0.1")
		members = append(members, &member{ID: s.ID, Address: addr, Observer: s.Observer})
	}
	return members
}

func probe(ctx context.Context, members []*member, security *zkauth.Client) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	var probes sync.WaitGroup
	for _, m := range members {
		probes.Go(func() { m.probe(ctx, security) })
	}
	probes.Wait()

	i := slices.IndexFunc(members, func(m *member) bool { return m.Role == "leader" || m.Role == "standalone" })
	for _, m := range members {
		if i >= 0 && m.Problem == "" {
			m.Lag = lag(members[i].zxid, m.zxid)
		}
	}
}

func (m *member) probe(ctx context.Context, security *zkauth.Client) {
	if m.Address == "" {
		m.Role, m.Problem = "unknown", "its server line has no client port; list every member with -server"
		return
	}
	s, err := client.SecureSrvr(ctx, m.Address, security)
	switch {
	case errors.Is(err, client.ErrNotServing):
		m.Role, m.Problem = "looking", err.Error()
	case err != nil:
		m.Role, m.Problem = "unreachable", err.Error()
	default:
		m.Role, m.zxid, m.Zxid, m.Nodes, m.Connections = s.Mode, s.Zxid, fmt.Sprintf("%#x", s.Zxid), s.Nodes, s.Connections
		m.Observer = m.Observer || s.Mode == "observer"
		if s.Mode == "read-only" {
			m.Problem = "it has no quorum, and serves only reads"
		}
	}
}

// lag counts transactions. A member that serves in an older epoch has all of
// that epoch, and lacks only the leader's own.
func lag(leader, member int64) *int64 {
	const counter = 1<<32 - 1
	return new(max(0, leader-max(member, leader&^counter)))
}

func judge(members []*member) (code int, summary string) {
	var voters, serving, ailing int
	for _, m := range members {
		if m.Problem != "" {
			ailing++
		}
		if !m.Observer {
			voters++
			if m.Problem == "" {
				serving++
			}
		}
	}
	spare := serving - (voters/2 + 1)
	listed := members[0].ID != 0 || len(members) > 1
	alone := slices.IndexFunc(members, func(m *member) bool { return m.Role == "standalone" })
	switch {
	case alone >= 0 && listed:
		return statusDown, fmt.Sprintf("SPLIT: %s is standalone, so its data is its own. Check the server lines in its zoo.cfg.", members[alone].Address)
	case serving == 0 && ailing == len(members):
		return statusDown, "DOWN: no member is serving. A majority of the voters must be running and able to reach one another."
	case ailing > 0 && spare < 0:
		return statusDegraded, fmt.Sprintf("DEGRADED: only %d of %d voters can be seen serving from here.", serving, voters)
	case ailing > 0:
		return statusDegraded, fmt.Sprintf("DEGRADED: %d of %d members are serving; %d more voters can fail.", len(members)-ailing, len(members), spare)
	case !listed:
		return statusHealthy, "HEALTHY: the server is serving."
	}
	return statusHealthy, fmt.Sprintf("HEALTHY: all %d members are serving; %d of the voters can fail.", len(members), max(0, spare))
}

func table(members []*member) string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "ID\tADDRESS\tROLE\tZXID\tLAG\tNODES\tCLIENTS")
	var problems string
	for _, m := range members {
		id, lag, nodes, clients := "-", "-", "-", "-"
		if m.ID != 0 {
			id = strconv.FormatInt(m.ID, 10)
		}
		if m.Lag != nil {
			lag = strconv.FormatInt(*m.Lag, 10)
		}
		if m.Zxid != "" {
			nodes, clients = strconv.FormatInt(m.Nodes, 10), strconv.FormatInt(m.Connections, 10)
		}
		fmt.Fprintln(w, strings.Join([]string{id, cmp.Or(m.Address, "-"), m.Role, cmp.Or(m.Zxid, "-"), lag, nodes, clients}, "\t"))
		if m.Problem != "" {
			problems += fmt.Sprintf("\n%s: %s", cmp.Or(m.Address, "server "+id), m.Problem)
		}
	}
	_ = w.Flush()
	return b.String() + problems
}
