package ensemble

import (
	"context"
	"net"
	"slices"
	"sync"

	"understudy/test/stock"
)

// link relays the connections that one member opens to one port of another.
// While it is cut it holds all bytes and closes back, as a lost network does.
type link struct {
	from, to *Member

	mu    sync.Mutex
	whole chan struct{} // closed unless the link is cut
}

// Partition cuts the given members off from the rest, but not from their
// clients or each other. It replaces any earlier partition, and needs Options.Links.
func (e *Ensemble) Partition(side ...*Member) {
	e.cut(func(l *link) bool { return slices.Contains(side, l.from) != slices.Contains(side, l.to) })
}

// Sever cuts only the links between a and b. It replaces any earlier partition.
func (e *Ensemble) Sever(a, b *Member) {
	e.cut(func(l *link) bool { return l.from == a && l.to == b || l.from == b && l.to == a })
}

// Heal ends a partition; the bytes that were held arrive.
func (e *Ensemble) Heal() { e.Partition() }

func (e *Ensemble) cut(chosen func(*link) bool) {
	if !e.Links {
		e.t.Fatalf("a partition needs Options.Links")
	}
	for _, l := range e.links {
		l.set(chosen(l))
	}
}

func (l *link) set(cut bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case <-l.whole:
		if cut {
			l.whole = make(chan struct{})
		}
	default:
		if !cut {
			close(l.whole)
		}
	}
}

func (l *link) await(ctx context.Context) {
	l.mu.Lock()
	whole := l.whole
	l.mu.Unlock()
	select {
	case <-whole:
	case <-ctx.Done():
	}
}

// relay returns a port that leads from one member to a port of another.
func (e *Ensemble) relay(from, to *Member, target int) int {
	port := stock.Port(e.t)
	listener, err := net.Listen("tcp", stock.Loopback(port))
	stock.Check(e.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	e.t.Cleanup(func() {
		cancel()
		_ = listener.Close()
	})
	l := &link{from: from, to: to, whole: make(chan struct{})}
	l.set(false)
	e.links = append(e.links, l)
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go l.serve(ctx, near, stock.Loopback(target))
		}
	}()
	return port
}

func (l *link) serve(ctx context.Context, near net.Conn, target string) {
	defer near.Close()
	l.await(ctx)
	far, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	defer far.Close()
	ctx, cancel := context.WithCancel(ctx)
	pump := func(dst, src net.Conn) {
		defer cancel()
		buf := make([]byte, 32<<10)
		for {
			n, readErr := src.Read(buf)
			l.await(ctx)
			if _, err := dst.Write(buf[:n]); err != nil || readErr != nil {
				return
			}
		}
	}
	go pump(far, near)
	go pump(near, far)
	<-ctx.Done()
}
