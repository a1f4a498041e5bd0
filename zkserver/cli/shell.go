// Package cli is the operator's side of zkserver: a shell with zkCli's commands
// and output, and the status report.
package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/term"

	"understudy/internal/zkauth"
	"understudy/zkserver/config"
	"understudy/zkserver/wire"
)

// DefaultServer is where a server started without a file listens.
const DefaultServer = "127.0.0.1:2181"

const (
	maxLine = 16 << 20

	exitFailed         = 1
	exitUnknownCommand = 127 // as zkCli

	shellUsage = "zkserver cli [-server host:port[,host:port...][/chroot]] [-timeout ms] [-r] [-client-configuration file] [command [args]]"
)

// Streams are a program's standard files.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

type shell struct {
	ctx      context.Context
	timeout  time.Duration
	readOnly bool
	security *zkauth.Client
	session  *session // nil after close
	servers  string
	history  []string
	quit     bool

	mu           sync.Mutex // events are printed from another goroutine
	out, err     io.Writer
	toTerminal   bool
	printWatches bool
}

// Shell runs `zkserver cli` and returns its exit code. It runs the command in
// args, or else the lines of the standard input.
func Shell(ctx context.Context, args []string, std Streams) int {
	inFile, _ := std.In.(*os.File)
	outFile, _ := std.Out.(*os.File)
	s := &shell{ctx: ctx, out: std.Out, err: std.Err, toTerminal: isTerminal(outFile), printWatches: true}
	opts, err := parseArgs("server= timeout= client-configuration= r waitforconnection h help", args, true)
	if err != nil {
		return s.report(fmt.Errorf("%w\nusage: %s", err, shellUsage))
	}
	if opts.has("h") || opts.has("help") {
		s.printf("usage: %s\n\n", shellUsage)
		return s.report(s.help(opts))
	}
	millis, err := opts.number("timeout", 30_000, 32)
	if err != nil || millis <= 0 {
		return s.report(errors.New("-timeout takes a positive number of milliseconds"))
	}
	s.timeout, s.readOnly = time.Duration(millis)*time.Millisecond, opts.has("r")
	properties, err := config.ClientProperties("", opts.text("client-configuration", ""), os.Environ())
	if err == nil {
		s.security, err = zkauth.NewClient(properties, nil)
	}
	if err != nil {
		return s.report(err)
	}
	defer s.security.Close()
	if err := s.open(opts.text("server", DefaultServer)); err != nil {
		return s.report(err)
	}
	defer func() { _ = s.close(arguments{}) }()

	if len(opts.words) > 0 {
		return s.report(s.run(opts.words))
	}
	if isTerminal(inFile) && s.toTerminal {
		return s.report(s.interact(inFile))
	}
	return s.script(std.In)
}

// script runs every line, and fails if any did.
func (s *shell) script(in io.Reader) (code int) {
	lines := bufio.NewScanner(withoutBOM(in))
	lines.Buffer(nil, maxLine)
	for !s.quit && lines.Scan() {
		code = max(code, s.report(s.runLine(lines.Text())))
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return s.report(errors.New("a line of the input is over 16 MiB"))
	}
	return max(code, s.report(lines.Err()))
}

func (s *shell) runLine(line string) error {
	if strings.HasPrefix(strings.TrimSpace(line), "#") {
		return nil
	}
	words, err := split(line)
	if err != nil || len(words) == 0 {
		return err
	}
	s.history = append(s.history, line)
	return s.run(words)
}

type unknownCommand string

func (u unknownCommand) Error() string {
	return fmt.Sprintf("Command not found: %s (help lists the commands)", string(u))
}

func (s *shell) run(words []string) error {
	c, ok := findCommand(words[0])
	if !ok {
		return unknownCommand(words[0])
	}
	a, err := parseArgs(c.options, words[1:], false)
	if err == nil && len(a.words) < c.min {
		err = errors.New("too few arguments")
	} else if err == nil && len(a.words) > c.max {
		// zkCli would drop them, and so take 3.4's `set path data version` as unconditional.
		err = errors.New("too many arguments; put quotes round data that has spaces")
	}
	if err != nil {
		return fmt.Errorf("%s: %w\nusage: %[1]s %[3]s", c.name, err, c.usage)
	}
	if c.local {
		return c.run(s, a)
	}
	if s.session == nil {
		return errors.New("not connected: use connect host:port")
	}
	if c.takesPath && len(a.words) > 0 {
		a.path = a.words[0]
		probe := a.path
		if c.name == "create" && a.has("s") {
			probe += "0"
		}
		if !wire.ValidPath(probe) {
			return fmt.Errorf("%q is not a path: one starts with /, has no empty, . or .. part, and no control character", a.path)
		}
		a.path = s.session.absolute(a.path)
	}
	if a.conn, err = s.session.connection(); err != nil {
		return err
	}
	return explain(c.run(s, a), a.word(0))
}

// complaints are zkCli's, which scripts look for; a path follows each.
var complaints = map[wire.Code]string{
	wire.NoNode:                  "Node does not exist:",
	wire.NoChildrenForEphemerals: "Ephemerals cannot have children:",
	wire.NodeExists:              "Node already exists:",
	wire.NotEmpty:                "Node not empty:",
	wire.NotReadOnly:             "Not a read-only call:",
	wire.InvalidACL:              "Acl is not valid :",
	wire.NoAuth:                  "Insufficient permission :",
	wire.BadArguments:            "Arguments are not valid :",
	wire.BadVersion:              "version No is not valid :",
	wire.QuotaExceeded:           "Quota has exceeded :",
	wire.NoWatcher:               "No such watcher:",
}

var advice = map[wire.Code]string{
	wire.ConnectionLoss:           "the connection was lost, so the command may or may not have taken effect (a request above jute.maxbuffer also ends it)",
	wire.Unimplemented:            "the server does not offer this; TTL nodes need extendedTypesEnabled=true in zoo.cfg",
	wire.ReconfigDisabled:         "reconfig needs reconfigEnabled=true in every member's zoo.cfg",
	wire.ReconfigInProgress:       "another reconfig is under way; try again when it is done",
	wire.NewConfigNoQuorum:        "too few of the new members are connected and up to date; start them first",
	wire.SessionClosedRequireSASL: "the server requires authentication; name a JAAS file or a key store in CLIENT_JVMFLAGS, or use addauth first",
	wire.AuthFailed:               "the server refused the credential or does not know the scheme",
}

// explain turns a bare code into a sentence.
func explain(err error, path string) error {
	code, bare := err.(wire.Code) //nolint:errorlint // a wrapped code has been explained already
	if text, ok := complaints[code]; bare && ok {
		return errors.New(strings.TrimSpace(text + " " + path))
	}
	if text, ok := advice[code]; bare && ok {
		return fmt.Errorf("%w: %s", code, text)
	}
	return err
}

// report prints err, and returns the exit code for it.
func (s *shell) report(err error) int {
	if err == nil {
		return 0
	}
	s.note(err.Error())
	if _, ok := errors.AsType[unknownCommand](err); ok {
		return exitUnknownCommand
	}
	return exitFailed
}

func (s *shell) note(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fmt.Fprintln(s.err, harmless(text))
}

func (s *shell) printf(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	text := fmt.Sprintf(format, args...)
	if s.toTerminal {
		text = harmless(text)
	}
	_, _ = io.WriteString(s.out, text)
}

// harmless spells out the characters by which a node's data could drive a terminal.
func harmless(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func isTerminal(f *os.File) bool { return f != nil && term.IsTerminal(int(f.Fd())) }
