package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"understudy/zkserver/config"
	"understudy/zkserver/wire"
)

const configNode = "/zookeeper/config"

func (s *shell) config(a arguments) error {
	var r wire.DataReply
	if err := s.session.read(a.conn, wire.OpGetData, configNode, a.has("w"), &r); err != nil {
		return err
	}
	text := string(r.Data)
	if a.has("c") {
		m, err := config.ParseMembership(text)
		if err != nil {
			return err
		}
		var addrs []string
		for _, server := range m.Servers {
			if server.Client != "" {
				addrs = append(addrs, config.Dialable(server.Client, server.Host))
			}
		}
		text = fmt.Sprintf("%x %s", m.Version, strings.Join(addrs, ","))
	}
	s.printf("%s\n", text)
	s.statIfAsked(a, r.Stat)
	return nil
}

func (s *shell) reconfig(a arguments) error {
	request := wire.ReconfigRequest{Joining: a.text("add", ""), Leaving: a.text("remove", ""), NewMembers: a.text("members", "")}
	ways := 0
	for _, chosen := range []bool{a.has("add") || a.has("remove"), a.has("members"), a.has("file")} {
		if chosen {
			ways++
		}
	}
	if ways != 1 {
		return errors.New("give -file, or -members, or -add and -remove")
	}
	var err error
	if request.ConfigID, err = strconv.ParseInt(strings.TrimPrefix(a.text("v", "-1"), "0x"), 16, 64); err != nil {
		return errors.New("-v takes the version in hexadecimal, as config prints it")
	}
	if a.has("file") {
		if request.NewMembers, err = readMembers(a.options["file"]); err != nil {
			return err
		}
	}
	data, stat, err := a.conn.Reconfig(request)
	if errors.Is(err, wire.NoAuth) {
		return fmt.Errorf("%w; addauth as the super user, or grant WRITE on that node", explain(err, configNode))
	} else if err != nil {
		return err
	}
	s.printf("Committed new configuration:\n%s\n", data)
	s.statIfAsked(a, stat)
	return nil
}

func readMembers(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(withoutBOM(f), wire.DefaultMaxFrame+1))
	if err != nil {
		return "", err
	}
	if len(text) > wire.DefaultMaxFrame {
		return "", fmt.Errorf("%s is over 1 MiB, too large to be a list of servers", path)
	}
	m, err := config.ParseMembership(string(text))
	if err == nil {
		err = m.Validate()
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	var lines []string
	for _, server := range m.Servers {
		lines = append(lines, server.String())
	}
	return strings.Join(lines, ","), nil
}
