package fencing

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"go.uber.org/zap"

	"understudy/hdfsconf"
	"understudy/internal/script"
)

// Linux will not start a program that has a longer environment variable.
const maxVariableBytes = 128<<10 - 1

// shell runs the operator's command on this host.
type shell struct {
	command string
	manual  bool
	victim  *hdfsconf.NameNode
	log     *zap.Logger
}

func (s *shell) check() error {
	if _, err := victimCommand(s.command, s.manual); err != nil {
		return err
	}
	_, err := exec.LookPath(script.Shell)
	return err
}

func (s *shell) fence(ctx context.Context) (string, error) {
	command, err := victimCommand(s.command, s.manual)
	if err != nil {
		return "", err
	}
	if err := (script.Command{Purpose: "fencing", Text: command, Env: s.environment(ctx), Log: s.log}).Run(ctx); err != nil {
		return "", err
	}
	return "exit status 0", nil
}

// victimCommand picks out what to run against the victim.
//
// Hadoop 3 reads shell(A,B) as A for the new active and B for the old, and only
// in a manual failover; Hadoop 2 reads it as one command. Under a controller
// either guess could exit 0 having fenced nobody, so there it fails, as in
// Hadoop 3. Any other commas can only be part of the command.
func victimCommand(command string, manual bool) (string, error) {
	commas := unquotedCommas(command)
	if len(commas) != 1 {
		return command, nil
	}
	first, second := command[:commas[0]], command[commas[0]+1:]
	switch {
	case second == "":
		return first, nil
	case manual:
		return second, nil
	}
	return "", errors.New("a comma splits the command in two, which works only in a manual failover: quote the comma, or move the command to a script")
}

func unquotedCommas(command string) (offsets []int) {
	var quote byte
	for i := 0; i < len(command); i++ {
		switch c := command[i]; {
		case c == '\\' && quote != '\'':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'' || c == '"':
			quote = c
		case c == ',':
			offsets = append(offsets, i)
		}
	}
	return offsets
}

// environment is ours, then every configuration key, then the victim's identity.
func (s *shell) environment(ctx context.Context) []string {
	env := os.Environ()
	for key, value := range s.victim.Config.Raw() {
		variable := strings.ReplaceAll(key, ".", "_") + "=" + value
		if strings.Contains(key, "=") || strings.Contains(variable, "\x00") || len(variable) > maxVariableBytes {
			s.log.Warn("a key cannot be passed to the fencing command", zap.String("key", key))
			continue
		}
		env = append(env, variable)
	}
	prefixes := []string{"target_"}
	if s.manual {
		prefixes = append(prefixes, "source_")
	}
	service := s.victim.Service
	address := service.JavaString(ctx)
	for _, prefix := range prefixes {
		env = append(env,
			prefix+"host="+service.Host,
			prefix+"port="+strconv.Itoa(service.Port),
			prefix+"address="+address,
			prefix+"nameserviceid="+s.victim.Nameservice,
			prefix+"namenodeid="+s.victim.ID)
	}
	return env
}
