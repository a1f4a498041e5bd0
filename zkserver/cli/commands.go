package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"understudy/internal/daemon"
	"understudy/zkserver/client"
	"understudy/zkserver/wire"
)

type command struct {
	name, usage string
	options     string // as parseArgs takes them
	min, max    int    // words
	takesPath   bool   // as its first word
	local       bool   // needs no connection
	run         func(*shell, arguments) error
}

func commands() []command {
	onPath := func(name, usage, options string, min, max int, run func(*shell, arguments) error) command {
		return command{name: name, usage: usage, options: options, min: min, max: max, takesPath: true, run: run}
	}
	local := func(name, usage string, min, max int, run func(*shell, arguments) error) command {
		return command{name: name, usage: usage, min: min, max: max, local: true, run: run}
	}
	return []command{
		onPath("addWatch", "[-m PERSISTENT|PERSISTENT_RECURSIVE] path", "m=", 1, 1, (*shell).addWatch),
		{name: "addauth", usage: "scheme credential", min: 1, max: 2, run: (*shell).addAuth},
		local("close", "", 0, 0, (*shell).close),
		{name: "config", usage: "[-c] [-w] [-s]", options: "c w s", run: (*shell).config},
		local("connect", "[host:port]", 0, 1, (*shell).connect),
		onPath("create", "[-s] [-e] [-c] [-t ttl-ms] path [data] [acl]", "s e c t=", 1, 3, (*shell).create),
		onPath("delete", "[-v version] path", "v=", 1, 1, (*shell).delete),
		onPath("deleteall", "[-b batch-size] path", "b=", 1, 1, (*shell).deleteAll),
		onPath("delquota", "[-n|-b|-N|-B] path", "n b N B", 1, 1, (*shell).delQuota),
		local("exit", "", 0, 0, (*shell).exit),
		onPath("get", "[-s] [-w] [-b] [-x] path", "s w b x", 1, 1, (*shell).get),
		onPath("getAcl", "[-s] path", "s", 1, 1, (*shell).getACL),
		onPath("getAllChildrenNumber", "path", "", 1, 1, (*shell).descendants),
		onPath("getEphemerals", "[path]", "", 0, 1, (*shell).ephemerals),
		local("help", "", 0, 0, (*shell).help),
		local("history", "", 0, 0, (*shell).showHistory),
		onPath("listquota", "path", "", 1, 1, (*shell).listQuota),
		onPath("ls", "[-s] [-w] [-R] path", "s w R", 1, 1, (*shell).ls),
		local("printwatches", "[on|off]", 0, 1, (*shell).setPrintWatches),
		local("quit", "", 0, 0, (*shell).exit),
		{name: "reconfig", usage: "[-s] [-v version] -file path | -members line,... | [-add line,...] [-remove id,...]", options: "s v= file= members= add= remove=", run: (*shell).reconfig},
		local("redo", "number", 1, 1, (*shell).redo),
		onPath("removewatches", "path [-c|-d|-p|-r|-a]", "c d p r a l", 1, 1, (*shell).removeWatches),
		onPath("set", "[-s] [-v version] [-b] path data", "s v= b", 2, 2, (*shell).set),
		onPath("setAcl", "[-s] [-v version] [-R] path acl", "s v= R", 2, 2, (*shell).setACL),
		onPath("setquota", "-n|-b|-N|-B value path", "n= b= N= B=", 1, 1, (*shell).setQuota),
		onPath("stat", "[-w] path", "w", 1, 1, (*shell).stat),
		onPath("sync", "path", "", 1, 1, (*shell).sync),
		local("version", "", 0, 0, (*shell).version),
		{name: "whoami", run: (*shell).whoAmI},
	}
}

func findCommand(name string) (command, bool) {
	for _, c := range commands() {
		if strings.EqualFold(c.name, name) {
			return c, true
		}
	}
	return command{}, false
}

func (s *shell) help(arguments) error {
	for _, c := range commands() {
		s.printf("%s\n", strings.TrimSpace(c.name+" "+c.usage))
	}
	return nil
}

func (s *shell) version(arguments) error {
	s.printf("zkserver %s\n", daemon.Version)
	return nil
}

func (s *shell) exit(arguments) error {
	s.quit = true
	return nil
}

func (s *shell) open(servers string) (err error) {
	s.servers = servers
	s.session, err = openSession(s.ctx, servers, client.Options{Timeout: s.timeout, ReadOnly: s.readOnly, Security: s.security, OnEvent: s.showEvent}, s.note)
	return err
}

func (s *shell) close(arguments) error {
	if s.session != nil {
		s.session.close()
		s.session = nil
	}
	return nil
}

func (s *shell) connect(a arguments) error {
	if len(a.words) > 0 {
		s.servers = a.words[0]
	}
	return errors.Join(s.close(a), s.open(s.servers))
}

// isSecret reports whether a line holds a password, and so is neither shown again nor saved.
func isSecret(line string) bool { return strings.Contains(strings.ToLower(line), "addauth") }

func (s *shell) showHistory(arguments) error {
	for i := max(0, len(s.history)-11); i < len(s.history); i++ {
		line := s.history[i]
		if isSecret(line) {
			line = "addauth ..."
		}
		s.printf("%d - %s\n", i, line)
	}
	return nil
}

func (s *shell) redo(a arguments) error {
	last := len(s.history) - 1
	i, err := strconv.Atoi(a.words[0])
	if err != nil || i < 0 || i >= last {
		return fmt.Errorf("history has no command %s", a.words[0])
	}
	line := s.history[i]
	if words, _ := split(line); strings.EqualFold(words[0], "redo") {
		return errors.New("redo cannot repeat a redo")
	}
	s.history = s.history[:last]
	return s.runLine(line)
}

func (s *shell) sync(a arguments) error {
	err := a.conn.Sync(a.path)
	if err == nil {
		s.printf("Sync is OK\n")
	}
	return err
}

func (s *shell) addAuth(a arguments) error {
	auth := wire.AuthRequest{Scheme: a.words[0], Auth: []byte(a.word(1))}
	err := a.conn.AddAuth(auth.Scheme, auth.Auth)
	if err == nil {
		s.session.addAuth(auth)
	}
	return err
}

func (s *shell) whoAmI(a arguments) error {
	identities, err := a.conn.WhoAmI()
	if err != nil {
		return err
	}
	s.printf("Auth scheme: User\n")
	for _, id := range identities {
		s.printf("%s: %s\n", id.Scheme, id.ID)
	}
	return nil
}
