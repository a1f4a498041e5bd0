package dial

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"
)

func TestASlowNameServerHoldsUpOnlyTheFirstDial(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	address := strings.Replace(listener.Addr().String(), "127.0.0.1", "nn1", 1)

	answers := make(chan error)
	defer close(answers)
	d := &Dialer{Lookup: func(context.Context, string, string) ([]netip.Addr, error) {
		if err := <-answers; err != nil {
			return nil, err
		}
		return []netip.Addr{netip.MustParseAddr("127.0.0.2"), netip.MustParseAddr("127.0.0.1")}, nil
	}}
	try := func(limit time.Duration) error {
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		defer cancel()
		conn, err := d.DialContext(ctx, "tcp", address)
		if err == nil {
			err = conn.Close()
		}
		return err
	}
	answer := func(err error) {
		_, done, _ := d.refresh("nn1")
		answers <- err
		<-done
	}

	if err := try(time.Millisecond); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("before any answer: %v", err)
	}
	answer(nil)
	if err := try(time.Minute); err != nil {
		t.Fatalf("while the name server is silent: %v", err)
	}
	answer(&net.DNSError{IsTimeout: true})
	if err := try(time.Minute); err != nil {
		t.Fatalf("after a lookup has timed out: %v", err)
	}
	answer(&net.DNSError{IsNotFound: true})
	if err := try(10 * patience); err == nil {
		t.Fatal("a withdrawn name still leads to its old address")
	}
}
