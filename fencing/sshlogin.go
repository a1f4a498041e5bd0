package fencing

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"strings"
	"time"

	"go.uber.org/zap"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"understudy/hdfsconf"
)

// A hung agent must not keep the key files from being tried.
const agentTimeout = 2 * time.Second

// connect logs in. Keys are read afresh, so that they can be replaced at any time.
func (s *sshfence) connect(ctx context.Context) (*ssh.Client, error) {
	if limit := s.victim.Fencing.SSHConnectTimeout; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, fmt.Errorf("not logged in within %v (%s)", limit, hdfsconf.KeySSHConnectTimeout))
		defer cancel()
	}
	client, err := s.login(ctx)
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return client, err
}

func (s *sshfence) login(ctx context.Context) (*ssh.Client, error) {
	config := &ssh.ClientConfig{User: s.user}
	if config.User == "" {
		current, err := user.Current()
		if err != nil {
			return nil, fmt.Errorf("name the user, as in sshfence(hdfs): %w", err)
		}
		config.User = current.Username
	}
	identities, err := loadIdentities(ctx, s.victim.Fencing.SSHKeyFiles)
	if err != nil {
		return nil, err
	}
	defer identities.close()
	for _, problem := range identities.problems {
		s.log.Warn("sshfence does without a key", zap.String("reason", problem))
	}
	config.Auth = []ssh.AuthMethod{ssh.PublicKeys(identities.signers...)}
	if config.HostKeyCallback, config.HostKeyAlgorithms, err = s.hostKeys.policy(s.addr()); err != nil {
		return nil, err
	}

	socket, err := new(net.Dialer).DialContext(ctx, "tcp", s.addr())
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { socket.Close(); identities.close() })()
	conn, channels, requests, err := ssh.NewClientConn(ackAtOnce(socket), s.addr(), config)
	if err != nil {
		return nil, fmt.Errorf("as %s: %w", config.User, err)
	}
	return ssh.NewClient(conn, channels, requests), nil
}

// identities are the keys that a login can offer: the files', then the agent's.
type identities struct {
	signers  []ssh.Signer
	problems []string
	agent    net.Conn
}

// loadIdentities fails only if there is no key at all.
func loadIdentities(ctx context.Context, files []string) (*identities, error) {
	ids := &identities{}
	for _, file := range files {
		if signer, err := loadKey(file); err != nil {
			ids.problems = append(ids.problems, err.Error())
		} else {
			ids.signers = append(ids.signers, signer)
		}
	}
	if socket := os.Getenv("SSH_AUTH_SOCK"); socket != "" {
		if err := ids.addAgent(ctx, socket); err != nil {
			ids.problems = append(ids.problems, fmt.Sprintf("the agent at SSH_AUTH_SOCK: %v", err))
		}
	}
	if len(ids.signers) == 0 {
		ids.close()
		advice := fmt.Sprintf("no usable key: list one in %s, or add one to ssh-agent", hdfsconf.KeySSHKeyFiles)
		return nil, errors.New(strings.Join(append([]string{advice}, ids.problems...), "; "))
	}
	return ids, nil
}

func loadKey(file string) (ssh.Signer, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	signer, err := ssh.ParsePrivateKey(text)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		return nil, fmt.Errorf("%s has a passphrase, so it can be used only through ssh-agent", file)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a private key in PEM or OpenSSH format: %w", file, err)
	}
	return signer, nil
}

func (ids *identities) addAgent(ctx context.Context, socket string) (err error) {
	ctx, cancel := context.WithTimeout(ctx, agentTimeout)
	defer cancel()
	if ids.agent, err = new(net.Dialer).DialContext(ctx, "unix", socket); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, ids.close)()
	signers, err := agent.NewClient(ids.agent).Signers()
	ids.signers = append(ids.signers, signers...)
	return err
}

func (ids *identities) close() {
	if ids.agent != nil {
		ids.agent.Close()
	}
}
