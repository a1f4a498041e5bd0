package segment

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	finalizedPrefix  = "edits_"
	inProgressPrefix = "edits_inprogress_"
	txidDigits       = 19
)

// Info says which txids a segment holds. End is Start-1 if it holds none.
type Info struct {
	Start, End int64
	InProgress bool
}

// Empty reports whether the segment has no ops.
func (s Info) Empty() bool { return s.End < s.Start }

// Contains reports whether txid is in the segment.
func (s Info) Contains(txid int64) bool { return s.Start <= txid && txid <= s.End }

// Name returns the segment's file name.
func (s Info) Name() string {
	if s.InProgress {
		return fmt.Sprintf("%s%0*d", inProgressPrefix, txidDigits, s.Start)
	}
	return fmt.Sprintf("%s%0*d-%0*d", finalizedPrefix, txidDigits, s.Start, txidDigits, s.End)
}

func (s Info) String() string {
	if s.InProgress {
		return fmt.Sprintf("%d-%d (in progress)", s.Start, s.End)
	}
	return fmt.Sprintf("%d-%d", s.Start, s.End)
}

// ParseName reverses [Info.Name]. A suffix, such as ".empty", marks a file that
// has been set aside. An in-progress name does not give the end, so it parses
// as empty.
func ParseName(name string) (s Info, suffix string, ok bool) {
	if rest, found := strings.CutPrefix(name, inProgressPrefix); found {
		s.Start, suffix, ok = cutTxid(rest)
		s.End, s.InProgress = s.Start-1, true
		return s, suffix, ok
	}
	rest, found := strings.CutPrefix(name, finalizedPrefix)
	if !found {
		return s, "", false
	}
	if s.Start, rest, ok = cutTxid(rest); !ok || !strings.HasPrefix(rest, "-") {
		return s, "", false
	}
	s.End, suffix, ok = cutTxid(rest[1:])
	return s, suffix, ok && !s.Empty()
}

func cutTxid(s string) (txid int64, rest string, ok bool) {
	if len(s) < txidDigits {
		return 0, "", false
	}
	n, err := strconv.ParseUint(s[:txidDigits], 10, 63)
	return int64(n), s[txidDigits:], err == nil && n > 0
}
