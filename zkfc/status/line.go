package status

import (
	"context"
	"errors"
	"net"
	"os"
	"syscall"
	"time"

	"understudy/internal/ipc"
	"understudy/zkfc/control"
	"understudy/zkfc/znodes"
)

const (
	// patience is how long a call stays open after its survey has given up on it.
	patience = 30 * time.Second
	// connectTimeout is short, so that a host's return is not hidden by TCP's back-off.
	connectTimeout = DeepTimeout

	// How long a refusal is remembered: of a call, and of the connection, which a kinit may mend.
	callRefusalAge, connectionRefusalAge = 10 * time.Minute, time.Minute
	// How long a noisy answer is reused, after a survey that was calm and after one that was not.
	calmAge, troubledAge = 20 * time.Second, 4 * time.Second
)

// reading is an answer, or why there is none.
type reading[T any] struct {
	value T
	err   error
}

func (w *wiring) ipcOptions() ipc.ClientOptions {
	options := w.login.IPCClient()
	options.ConnectTimeout = connectTimeout
	return options
}

// line makes one kind of call to one member, and is polite about it.
//
// It has one call open at most. A NameNode answers none during a transition,
// and each that waits takes up one of its few handlers.
//
// It does not repeat a refused call, since Java logs a stack trace for each.
type line[T any] struct {
	life   context.Context
	client *ipc.Client
	call   func(context.Context) (T, error)

	// done is closed once result is set. A result is used only by the survey that sees it arrive.
	done   chan struct{}
	result reading[T]

	refusal   error
	refusedAt time.Time
}

func newLine[T any](w *wiring, client *ipc.Client, call func(context.Context) (T, error)) *line[T] {
	context.AfterFunc(w.life, client.Close)
	return &line[T]{life: w.life, client: client, call: call}
}

type loginAgainKey struct{}

// loggingInAgain has lines forget a refused login. Whoever asks for a deep survey may have just mended it.
func loggingInAgain(ctx context.Context) context.Context {
	return context.WithValue(ctx, loginAgainKey{}, true)
}

func (l *line[T]) ask(ctx context.Context) (value T, err error) {
	if l.done == nil || closed(l.done) {
		if ctx.Value(loginAgainKey{}) != nil && ipc.IsDenied(l.refusal) {
			l.refusal = nil
		}
		l.done = make(chan struct{})
		go func(done chan struct{}) {
			l.result.value, l.result.err = l.run()
			close(done)
		}(l.done)
	}
	select {
	case <-l.done:
		return l.result.value, l.result.err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}

func (l *line[T]) run() (value T, err error) {
	ctx, cancel := context.WithTimeout(l.life, patience)
	defer cancel()
	if l.stillRefused() {
		if err := knock(ctx, l.client.Addr()); err != nil {
			l.refusal = nil
			return value, err
		}
		return value, l.refusal
	}
	value, err = l.call(ctx)
	if errors.Is(err, ipc.ErrOutcomeUnknown) {
		// The connection may date from before a restart of the host.
		if l.client.Disconnect(); ctx.Err() == nil {
			value, err = l.call(ctx)
		}
	}
	if l.refusal = nil; denied(err) || control.IsUnsupported(err) {
		l.refusal, l.refusedAt = err, time.Now()
	}
	return value, err
}

func (l *line[T]) stillRefused() bool {
	switch age := time.Since(l.refusedAt); {
	case l.refusal == nil:
		return false
	case ipc.IsDenied(l.refusal):
		return age < connectionRefusalAge
	default:
		// While the connection lasts, it is the same process that refused.
		return age < callRefusalAge && !closed(l.client.Disconnected())
	}
}

// knock finds whether anything still listens. Hadoop's server does not log it.
func knock(ctx context.Context, address string) error {
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return conn.Close()
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// memo keeps a noisy answer: one that costs a line in a Java member's log.
type memo[T any] struct {
	reading[T]
	at time.Time
	// connection is the one to the same process that was open when it answered.
	connection <-chan struct{}
}

// get asks again unless the answer is young and the member has not restarted since.
func (m *memo[T]) get(maxAge time.Duration, client *ipc.Client, ask func() (T, error)) reading[T] {
	if m.err != nil && !denied(m.err) {
		maxAge = min(maxAge, troubledAge)
	}
	if m.connection == nil || closed(m.connection) || time.Since(m.at) >= maxAge {
		m.at, m.connection = time.Now(), client.Disconnected()
		m.value, m.err = ask()
	}
	return m.reading
}

func denied(err error) bool {
	return ipc.IsDenied(err) || ipc.IsClass(err, ipc.ClassAccessControl) || errors.Is(err, znodes.ErrDenied) || errors.Is(err, errWebDenied)
}

// contact sums up how a call to address went.
func contact(address string, err error) Contact {
	switch {
	case err == nil:
		return Contact{Address: address, Reach: Up}
	case denied(err):
		return Contact{address, Denied, err.Error()}
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, context.Canceled):
		return Contact{address, Silent, "no answer in time"}
	case errors.Is(err, syscall.ECONNREFUSED):
		return Contact{address, Down, "connection refused"}
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH):
		return Contact{address, Silent, "no route to its host"}
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return Contact{address, Down, "its name does not resolve: " + lookup.Err}
	}
	return Contact{address, Down, err.Error()}
}
