//go:build !linux

package journal

func relaxTimers() {}
