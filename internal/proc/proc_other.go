//go:build !linux

package proc

import (
	"context"
	"net/netip"
)

// Process cannot be had on this system.
type Process struct {
	PID       int
	StartTime uint64
}

func FindListener(...netip.AddrPort) (*Process, error) { return nil, ErrCannotSee }
func Open(int) (*Process, error)                       { return nil, ErrCannotSee }
func (*Process) State() (State, error)                 { return Running, ErrCannotSee }
func (*Process) Wait(context.Context) error            { return ErrCannotSee }
func (*Process) WaitDead(context.Context) error        { return ErrCannotSee }
func (*Process) CommandLine() ([]string, error)        { return nil, ErrCannotSee }
func (*Process) Kill() error                           { return ErrCannotSee }
func (*Process) Close()                                {}
