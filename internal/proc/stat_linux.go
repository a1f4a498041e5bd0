package proc

import (
	"bytes"
	"fmt"
	"strconv"
)

const pfExiting = 0x4

// stat is what we need of one thread's /proc/PID/stat line.
type stat struct {
	state     byte
	exiting   bool
	threads   int
	startTime uint64
}

func parseStat(line []byte) (stat, error) {
	// The name, in parentheses, may hold anything. Numbers are those of proc(5).
	const state, flags, threads, startTime = 3, 9, 20, 22
	var s stat
	number := state
	for field := range bytes.FieldsSeq(line[bytes.LastIndexByte(line, ')')+1:]) {
		switch number {
		case state:
			s.state = field[0]
		case flags, threads, startTime:
			value, err := strconv.ParseUint(string(field), 10, 64)
			switch {
			case err != nil:
				return stat{}, fmt.Errorf("field %d of a stat line: %w", number, err)
			case number == flags:
				s.exiting = value&pfExiting != 0
			case number == threads:
				s.threads = int(value)
			default:
				s.startTime = value
				return s, nil
			}
		}
		number++
	}
	return stat{}, fmt.Errorf("short stat line %q", line)
}
