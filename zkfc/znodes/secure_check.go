package znodes

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"understudy/hdfsconf"
	"understudy/hdfsconf/login"
	"understudy/internal/zkauth"
)

// TopicZooKeeper marks the findings of [Check].
const TopicZooKeeper login.Topic = "zookeeper"

const checkTimeout = 5 * time.Second

// Check tests SASL and TLS with each server, ahead of need. It finds nothing if
// neither is on. It asks the KDC and opens sessions, so it is not for frequent polling.
func Check(ctx context.Context, config hdfsconf.ZooKeeper) (findings []login.Finding) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	note := func(level login.Level, expires time.Time, format string, args ...any) {
		findings = append(findings, login.Finding{Topic: TopicZooKeeper, Level: level, Expires: expires, Message: fmt.Sprintf(format, args...)})
	}
	client, err := logIn(config, nil)
	if err != nil {
		note(login.Failure, time.Time{}, "%v", err)
	}
	if client == nil {
		return findings
	}

	outcomes := make([]error, len(config.Servers))
	var probes sync.WaitGroup
	for i, server := range config.Servers {
		probes.Go(func() {
			if outcomes[i] = probe(ctx, client, server.String()); errors.Is(outcomes[i], zkauth.ErrStaleTicket) {
				outcomes[i] = probe(ctx, client, server.String())
			}
		})
	}
	if client.Credentials != nil {
		if err := client.Credentials.Check(ctx); err != nil {
			note(login.Failure, time.Time{}, "%s: %v", client.Section.Origin, err)
		}
	}
	if client.Stores != nil {
		for _, expiry := range client.Stores.Expiries() {
			if text, bad := expiry.Problem(time.Now()); bad {
				note(login.Failure, expiry.Certificate.NotAfter, "%s", text)
			} else if text != "" {
				note(login.Warning, expiry.Certificate.NotAfter, "%s", text)
			}
		}
	}
	probes.Wait()
	for i, err := range outcomes {
		switch {
		case err == nil:
			note(login.OK, time.Time{}, "ZooKeeper at %s admits us, and we trust it", config.Servers[i])
		case errors.Is(err, ErrDenied):
			note(login.Failure, time.Time{}, "ZooKeeper at %v", err)
		default:
			note(login.Warning, time.Time{}, "SASL and TLS to a ZooKeeper server could not be tested: %v", err)
		}
	}
	return findings
}

func probe(ctx context.Context, client *zkauth.Client, address string) error {
	conn, err := dialServer(ctx, client, address)
	if err != nil {
		return err
	}
	return probeOn(ctx, client, conn, address)
}

// probeOn authenticates on a session of its own, and closes that and conn.
func probeOn(ctx context.Context, client *zkauth.Client, conn net.Conn, address string) error {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	// A connect request is all zeros, but for its length, the timeout in ms and the length of the password.
	request := make([]byte, 48)
	request[3], request[31] = 44, 16
	binary.BigEndian.PutUint32(request[16:], uint32(checkTimeout.Milliseconds()))
	_, _ = conn.Write(request) // the read has the better error
	if _, err := readConnectReply(conn, address); err != nil {
		return err
	}
	if err := proveIdentity(ctx, client, conn, address); err != nil {
		return err
	}
	const closeSession = "\x00\x00\x00\x08\x00\x00\x00\x64\xff\xff\xff\xf5"
	if _, err := conn.Write([]byte(closeSession)); err == nil {
		_, _ = conn.Read(request) // Java logs a client that leaves before the answer
	}
	return nil
}
