package stock

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"sync"
	"syscall"
)

// program is a T for code that runs outside a test.
type program struct {
	mu                  sync.Mutex
	cleanups            []func()
	failed, interrupted bool
}

// Main runs body as the testing package runs a test, and returns an exit code.
// It cleans up after an interrupt too.
func Main(body func(T)) int {
	p := new(program)
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(interrupts)
	done := make(chan struct{})
	go func() {
		defer close(done)
		body(p)
	}()
	code := 0
	select {
	case <-done:
		if p.Failed() {
			code = 1
		}
	case <-interrupts:
		code = 130
	}
	p.mu.Lock()
	cleanups := p.cleanups
	if code == 130 {
		// Whatever the body now meets is the interrupt's doing.
		p.cleanups, p.interrupted = nil, true
	}
	p.mu.Unlock()
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
	return code
}

func (*program) Helper() {}

func (*program) Logf(format string, args ...any) { fmt.Printf("  "+format+"\n", args...) }

func (p *program) Fatalf(format string, args ...any) {
	p.mu.Lock()
	if !p.interrupted {
		fmt.Fprintf(os.Stderr, "FAILED: "+format+"\n", args...)
		p.failed = true
	}
	p.mu.Unlock()
	runtime.Goexit()
}

func (p *program) Failed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.failed
}

func (p *program) Cleanup(cleanup func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cleanups = append(p.cleanups, cleanup)
}

func (p *program) TempDir() string {
	dir, err := os.MkdirTemp("", "understudy-")
	Check(p, err)
	p.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
