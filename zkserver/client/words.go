package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"understudy/internal/zkauth"
)

// ErrNotServing says that a server is up but is not part of a quorum.
var ErrNotServing = errors.New("not serving")

// Word sends a four-letter word and returns the answer.
func Word(ctx context.Context, addr, word string) (string, error) {
	return SecureWord(ctx, addr, word, nil)
}

// SecureWord is Word over TLS, if security has that. Words take no SASL.
func SecureWord(ctx context.Context, addr, word string, security *zkauth.Client) (string, error) {
	socket, err := connect(ctx, addr, security)
	if err != nil {
		return "", err
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	if _, err := io.WriteString(socket, word); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(io.LimitReader(socket, maxReply))
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("no answer: %w", ctx.Err())
	}
	return string(answer), err
}

// Status is what srvr reports.
type Status struct {
	Mode        string // leader, follower, observer, standalone or read-only
	Zxid        int64
	Nodes       int64
	Connections int64
}

// Srvr asks a server for its status, with the one word that no whitelist bars.
func Srvr(ctx context.Context, addr string) (Status, error) { return SecureSrvr(ctx, addr, nil) }

// SecureSrvr is Srvr over TLS, if security has that.
func SecureSrvr(ctx context.Context, addr string, security *zkauth.Client) (Status, error) {
	answer, err := SecureWord(ctx, addr, "srvr", security)
	if err != nil {
		return Status{}, err
	}
	if answer == "" {
		return Status{}, errors.New("it hung up: it has too many connections, or the port takes only TLS")
	}
	if strings.Contains(answer, "not currently serving") {
		// Stock gives no reason.
		_, reason, _ := strings.Cut(answer, "Reason: ")
		return Status{}, fmt.Errorf("%w: %s", ErrNotServing, cmp.Or(strings.TrimSpace(reason), "it is starting, or has no quorum"))
	}
	fields := map[string]string{}
	for line := range strings.Lines(answer) {
		key, value, _ := strings.Cut(line, ": ")
		fields[key] = strings.TrimSpace(value)
	}
	number := func(key string) int64 {
		n, bad := strconv.ParseInt(fields[key], 0, 64)
		if bad != nil {
			err = fmt.Errorf("the answer to srvr has no %s: %.60q", key, answer)
		}
		return n
	}
	s := Status{Mode: fields["Mode"], Nodes: number("Node count"), Connections: number("Connections"), Zxid: number("Zxid")}
	return s, err
}
