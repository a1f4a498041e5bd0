package wire

import "strings"

// ValidPath reports whether path may name a node: absolute, with no empty, "."
// or ".." segment, and none of the characters that ZooKeeper bans.
func ValidPath(path string) bool {
	if path == "/" {
		return true
	}
	if !strings.HasPrefix(path, "/") {
		return false
	}
	start := 1
	for i, r := range path[1:] {
		switch {
		case r == '/':
			if !validName(path[start : i+1]) {
				return false
			}
			start = i + 2
		// Invalid UTF-8 reads as U+FFFD, which the last range covers.
		case r < 0x20, r >= 0x7f && r <= 0x9f, r >= 0xd800 && r <= 0xf8ff, r >= 0xfff0:
			return false
		}
	}
	return validName(path[start:])
}

func validName(name string) bool { return name != "" && name != "." && name != ".." }
