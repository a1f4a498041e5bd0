package hdfsconf

import (
	"fmt"
	"io"
	"strconv"
	"strings"
)

const hidden = "<hidden>"

// Secret is text that prints and marshals as "<hidden>".
type Secret struct{ text *string } // a pointer, so that printing an enclosing struct shows nothing

// Reveal returns the secret itself.
func (s Secret) Reveal() []byte {
	if s.text == nil {
		return nil
	}
	return []byte(*s.text)
}

// Format implements fmt.Formatter.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, hidden) }

// MarshalText implements encoding.TextMarshaler.
func (Secret) MarshalText() ([]byte, error) { return []byte(hidden), nil }

// sensitive reports whether a key or variable of this name may hold a secret.
func sensitive(name string) bool {
	name = strings.ToLower(name)
	if strings.HasPrefix(name, KeyZKAuth) || strings.HasPrefix(name, KeyZKACL) {
		return true
	}
	for _, word := range []string{"passw", "secret", "token", "credential"} {
		if strings.Contains(name, word) {
			return true
		}
	}
	words := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("._-", r) })
	if len(words) == 0 {
		return false
	}
	switch words[len(words)-1] {
	case "key", "auth", "pass", "pw", "pwd":
		return true
	}
	return false
}

// String returns the trimmed text, or "<hidden>" for a secret.
func (v Value) String() string {
	if v.secret {
		return hidden
	}
	return trim(v.Text)
}

// quote renders a part of the value for an error message.
func (v Value) quote(part string) string {
	const longest = 120
	switch {
	case v.secret:
		return "the value"
	case len(part) > longest:
		return strconv.Quote(part[:longest]) + "..."
	}
	return strconv.Quote(part)
}
