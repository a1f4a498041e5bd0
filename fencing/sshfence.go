package fencing

import (
	"bufio"
	"context"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"syscall"
	"time"

	"go.uber.org/zap"
	"golang.org/x/crypto/ssh"

	"understudy/hdfsconf"
	"understudy/internal/script"
)

//go:embed kill.sh
var killScript string

const (
	verdictPrefix = "understudy: "
	// How much a login may print ahead of the verdict.
	maxChatterBytes = 1 << 20
	probeTimeout    = 2 * time.Second
)

// sshfence logs in to the victim's host and kills the owner of its service port.
type sshfence struct {
	user     string // empty for our own
	port     int
	victim   *hdfsconf.NameNode
	hostKeys *hostKeys
	log      *zap.Logger
}

func (s *sshfence) addr() string {
	return net.JoinHostPort(s.victim.Service.Host, strconv.Itoa(s.port))
}

func (s *sshfence) check() error {
	identities, err := loadIdentities(context.Background(), s.victim.Fencing.SSHKeyFiles)
	if err != nil {
		return err
	}
	identities.close()
	_, _, err = s.hostKeys.policy(s.addr())
	return err
}

func (s *sshfence) fence(ctx context.Context) (string, error) { return s.run(ctx, "kill") }

// rehearse does all that fence would, but sends signal 0.
func (s *sshfence) rehearse(ctx context.Context) (string, error) { return s.run(ctx, "rehearse") }

func (s *sshfence) run(ctx context.Context, mode string) (string, error) {
	service := s.victim.Service
	ips, err := service.IPs(ctx)
	if err != nil {
		return "", err
	}
	client, err := s.connect(ctx)
	if err != nil {
		return "", fmt.Errorf("ssh to %s: %w", s.addr(), err)
	}
	defer client.Close()
	defer context.AfterFunc(ctx, func() { client.Close() })()

	verdict, detail, err := s.runScript(client, mode+" "+scriptArguments(service.Port, ips))
	switch {
	case err != nil && ctx.Err() != nil:
		return "", fmt.Errorf("logged in, but did not see the owner of %s exit: %w", service, context.Cause(ctx))
	case err != nil:
		return "", fmt.Errorf("on %s: %w", service.Host, err)
	case verdict == "killed":
		return fmt.Sprintf("killed process %s, which listened on %s", detail, service), nil
	case verdict == "killable" && mode != "kill":
		return fmt.Sprintf("could kill process %s, which listens on %s", detail, service), nil
	case verdict == "absent":
		return confirmAbsent(ctx, service, ips)
	}
	return "", fmt.Errorf("cannot kill the owner of %s: %s", service, detail)
}

// scriptArguments spells the address as a little-endian kernel's socket tables do.
func scriptArguments(port int, ips []netip.Addr) string {
	args := fmt.Appendf(nil, "%04X", port)
	add := func(ip []byte) {
		args = append(args, ' ')
		for ; len(ip) > 0; ip = ip[4:] {
			args = fmt.Appendf(args, "%08X", binary.LittleEndian.Uint32(ip))
		}
	}
	for _, ip := range ips {
		// Java binds an IPv4 address through an IPv6 socket where it can.
		mapped := ip.As16()
		add(mapped[:])
		if ip = ip.Unmap(); ip.Is4() {
			add(ip.AsSlice())
		}
	}
	return string(args)
}

// runScript returns the script's verdict. An exit status would not do: a forced
// command or a restricted shell can exit 0 without running anything of ours.
func (s *sshfence) runScript(client *ssh.Client, args string) (verdict, detail string, err error) {
	session, err := client.NewSession()
	if err != nil {
		return "", "", err
	}
	// The script goes by standard input, so any login shell can start it.
	session.Stdin = strings.NewReader(killScript)
	stderr := &script.Output{Log: s.log, Purpose: "fencing"}
	session.Stderr = stderr
	stdout, err := session.StdoutPipe()
	if err == nil {
		err = session.Start("exec /bin/sh -s " + args)
	}
	if err != nil {
		return "", "", err
	}

	lines := bufio.NewScanner(io.LimitReader(stdout, maxChatterBytes))
	for lines.Scan() {
		if line, ok := strings.CutPrefix(lines.Text(), verdictPrefix); ok {
			verdict, detail, _ = strings.Cut(line, " ")
			return verdict, detail, nil
		}
	}
	return "", "", errors.New("the session ended without running our script to its end; the user needs a shell and no forced command")
}

// confirmAbsent catches a NameNode that the login cannot see at all, because it
// is in another network namespace or behind address translation. Only a refusal
// will do: a hung NameNode with a full accept queue is silent.
func confirmAbsent(ctx context.Context, service hdfsconf.Address, ips []netip.Addr) (string, error) {
	const unseen = "%s %s, but its host shows no such socket; is the NameNode in a container, or behind NAT or a firewall?"
	dialer := net.Dialer{Timeout: probeTimeout}
	refused := false
	for _, ip := range ips {
		conn, err := dialer.DialContext(ctx, "tcp", netip.AddrPortFrom(ip.Unmap(), uint16(service.Port)).String())
		if err == nil {
			conn.Close()
			return "", fmt.Errorf(unseen, service, "accepts connections")
		}
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
			return "", fmt.Errorf(unseen, service, "is silent")
		}
		// Other errors mean an address that we cannot use, such as IPv6 without a route.
		refused = refused || errors.Is(err, syscall.ECONNREFUSED)
	}
	if !refused {
		return "", fmt.Errorf(unseen, service, "is unreachable")
	}
	return "nothing listens on " + service.String(), nil
}
