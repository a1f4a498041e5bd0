//go:build !linux

package timerslack

import "time"

func set(time.Duration) {}
