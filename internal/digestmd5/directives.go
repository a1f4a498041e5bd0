package digestmd5

import (
	"errors"
	"strings"
)

// maxMessage is the RFC's bound on a response; a challenge's is half that.
const maxMessage = 4096

var errMalformed = errors.New("the token is not a DIGEST-MD5 message")

// directives parses a list of name=value and name="value". Of several realms
// the first is kept; any other name may appear once.
func directives(message []byte) (map[string]string, error) {
	if len(message) > maxMessage {
		return nil, errMalformed
	}
	const space = " \t\r\n"
	found := map[string]string{}
	for rest := string(message); ; {
		if rest = strings.TrimLeft(rest, space+","); rest == "" {
			return found, nil
		}
		name, after, ok := strings.Cut(rest, "=")
		name, after = strings.ToLower(strings.TrimRight(name, space)), strings.TrimLeft(after, space)
		var value string
		if body, isQuoted := strings.CutPrefix(after, `"`); isQuoted {
			value, rest, ok = unquote(body)
		} else {
			value, rest, _ = strings.Cut(after, ",")
			value = strings.TrimRight(value, space)
		}
		_, twice := found[name]
		if !ok || name == "" || strings.ContainsAny(name, `,"`) || twice && name != "realm" {
			return nil, errMalformed
		}
		if !twice {
			found[name] = value
		}
	}
}

func unquote(s string) (value, rest string, closed bool) {
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '"' {
			return b.String(), s[i+1:], true
		}
		if s[i] == '\\' && i+1 < len(s) {
			i++
		}
		b.WriteByte(s[i])
	}
	return "", "", false
}

func quote(s string) string {
	return `"` + strings.ReplaceAll(strings.ReplaceAll(s, `\`, `\\`), `"`, `\"`) + `"`
}
