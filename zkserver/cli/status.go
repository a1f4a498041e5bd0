package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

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
	statusUsage   = "usage: zkserver status [-json] [ZOO_CFG | -server host:port[,host:port...]]"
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
	opts, err := parseArgs("server= json h help", args, false)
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
	var members []*member
	if zooCfg = cmp.Or(opts.word(0), zooCfg); zooCfg != "" && !opts.has("server") {
		members, err = membersInFile(zooCfg)
	} else {
		members, err = membersOfServers(ctx, opts.text("server", DefaultServer))
	}
	if err != nil {
		fmt.Fprintln(std.Err, err)
		return statusDown
	}

	probe(ctx, members)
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

func membersInFile(path string) ([]*member, error) {
	c, err := config.Read(path)
	if err != nil {
		return nil, err
	}
	if !c.Standalone() {
		return membersOf(c.Members, c.ClientAddr), nil
	}
	if c.ClientAddr == "" {
		return nil, fmt.Errorf("%s: clientPort is not set", path)
	}
	return []*member{{Address: config.Dialable(c.ClientAddr, "127.0.0.1")}}, nil
}

// membersOfServers asks the servers who the members are, and otherwise takes them as given.
func membersOfServers(ctx context.Context, servers string) ([]*member, error) {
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
		asking.Go(func() { answers[i] = askForMembers(ctx, addr) })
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

func askForMembers(ctx context.Context, addr string) []*member {
	conn, err := client.Dial(ctx, addr, client.Options{ReadOnly: true})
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

func probe(ctx context.Context, members []*member) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	var probes sync.WaitGroup
	for _, m := range members {
		probes.Go(func() { m.probe(ctx) })
	}
	probes.Wait()

	i := slices.IndexFunc(members, func(m *member) bool { return m.Role == "leader" || m.Role == "standalone" })
	for _, m := range members {
		if i >= 0 && m.Problem == "" {
			m.Lag = lag(members[i].zxid, m.zxid)
		}
	}
}

func (m *member) probe(ctx context.Context) {
	if m.Address == "" {
		m.Role, m.Problem = "unknown", "its server line has no client port; list every member with -server"
		return
	}
	s, err := client.Srvr(ctx, m.Address)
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
