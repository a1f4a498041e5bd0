// Package plain keeps others' text from acting on a terminal or a log.
package plain

import (
	"strings"
	"unicode"
)

// Line makes text one printable line, small enough for a znode.
func Line(text string) string {
	const limit = 2000
	if len(text) > limit {
		text = text[:limit] + "..."
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}
