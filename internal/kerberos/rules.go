package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Rules are auth_to_local rules.
type Rules struct {
	rules        []rule
	defaultRealm string
	// mit lets a result keep / and @, and a principal that no rule matches keep its name.
	mit bool
}

type rule struct {
	text       string
	isDefault  bool
	components int
	format     string // a template over the realm, service and host
	match      *regexp.Regexp
	from       *regexp.Regexp
	to         string // a template over the groups of from
	global     bool
	lower      bool
}

// ParseRules reads rules ("" is DEFAULT). Mechanism is "hadoop" (or "") or "mit".
func ParseRules(rules, mechanism, defaultRealm string) (*Rules, error) {
	r := &Rules{defaultRealm: defaultRealm, mit: strings.EqualFold(mechanism, "mit")}
	if !r.mit && mechanism != "" && !strings.EqualFold(mechanism, "hadoop") {
		return nil, fmt.Errorf("the auth_to_local mechanism %q is neither hadoop nor mit", mechanism)
	}
	for rest := cmp.Or(strings.TrimSpace(rules), "DEFAULT"); rest != ""; rest = strings.TrimSpace(rest) {
		next, after, err := parseRule(rest)
		if err != nil {
			line, _, _ := strings.Cut(rest, "\n")
			return nil, fmt.Errorf("the auth_to_local rule %.200q: %w", line, err)
		}
		next.text, rest = rest[:len(rest)-len(after)], after
		r.rules = append(r.rules, next)
	}
	return r, nil
}

// enclosed cuts open, some text and end from the start of s.
func enclosed(s, open, end string) (text, rest string, ok bool) {
	if inner, opened := strings.CutPrefix(s, open); opened {
		if text, rest, ok = strings.Cut(inner, end); ok {
			return text, rest, true
		}
	}
	return "", s, false
}

func parseRule(text string) (r rule, rest string, err error) {
	if rest, r.isDefault = strings.CutPrefix(text, "DEFAULT"); r.isDefault {
		// Hadoop reads /L here, and ignores it.
		return r, strings.TrimPrefix(strings.TrimPrefix(rest, "/"), "L"), nil
	}
	head, rest, _ := enclosed(text, "RULE:[", "]")
	count, format, ok := strings.Cut(head, ":")
	components, err := strconv.ParseUint(count, 10, 31)
	if !ok || err != nil {
		return r, "", errors.New("expected DEFAULT or RULE:[n:format](regexp)s/from/to/")
	}
	r.components, r.format = int(components), format
	if pattern, after, ok := enclosed(rest, "(", ")"); ok {
		if r.match, err = compileJava(pattern); err != nil {
			return r, "", err
		}
		r.match.Longest() // so that a match of the whole name is found if there is one
		rest = after
	}
	if pattern, after, ok := enclosed(rest, "s/", "/"); ok {
		if r.to, rest, ok = strings.Cut(after, "/"); !ok {
			return r, "", errors.New("s/from/to/ lacks its last slash")
		}
		if r.from, err = compileJava(pattern); err != nil {
			return r, "", err
		}
		rest, r.global = strings.CutPrefix(rest, "g")
	}
	rest, r.lower = strings.CutPrefix(strings.TrimPrefix(rest, "/"), "L")
	return r, rest, nil
}

// compileJava refuses the syntax that Go would read differently from Java, beside that which it lacks.
func compileJava(pattern string) (*regexp.Regexp, error) {
	inClass := false
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case inClass && (c == '[' || strings.HasPrefix(pattern[i:], "&&")):
			return nil, errors.New("nested character classes are not supported; list the characters in one")
		case c == '[' || c == ']':
			inClass = c == '['
		}
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("%w (look-around, back-references and possessive quantifiers are not supported)", err)
	}
	return compiled, nil
}

// ShortName returns the local user of a principal.
func (r *Rules) ShortName(principal string) (string, error) {
	name, err := ParseName(principal)
	if err != nil || name.Host == "" && name.Realm == "" {
		return name.Service, err
	}
	parts := []string{name.Realm, name.Service}
	if name.Host != "" {
		parts = append(parts, name.Host)
	}
	for _, rule := range r.rules {
		result, applies, err := rule.apply(parts, r.defaultRealm)
		switch {
		case err != nil:
			return "", fmt.Errorf("the auth_to_local rule %s: %w", rule.text, err)
		case !applies:
		case !r.mit && strings.ContainsAny(result, "/@"):
			return "", fmt.Errorf("the auth_to_local rule %s turns %s into %s, which is not a simple name", rule.text, principal, result)
		case rule.lower:
			// Go alone would turn this letter into a plain i, and so one user into another.
			return strings.ToLower(strings.ReplaceAll(result, "\u0130", "i\u0307")), nil
		default:
			return result, nil
		}
	}
	if r.mit {
		return principal, nil
	}
	return "", fmt.Errorf("no auth_to_local rule applies to %s; add one for it", principal)
}

func (r *rule) apply(parts []string, defaultRealm string) (result string, applies bool, err error) {
	if r.isDefault {
		return parts[1], parts[0] != "" && parts[0] == defaultRealm, nil
	}
	if len(parts)-1 != r.components {
		return "", false, nil
	}
	base, err := expand(r.format, parts, nil)
	if err != nil {
		return "", false, err
	}
	if r.match != nil {
		if at := r.match.FindStringIndex(base); at == nil || at[1]-at[0] != len(base) {
			return "", false, nil
		}
	}
	if r.from == nil {
		return base, true, nil
	}
	done := 0
	for _, at := range r.matches(base) {
		groups := make([]string, len(at)/2)
		for i := range groups {
			if at[2*i] >= 0 {
				groups[i] = base[at[2*i]:at[2*i+1]]
			}
		}
		replacement, err := expand(r.to, groups, r.from)
		if err != nil {
			return "", false, err
		}
		result, done = result+base[done:at[0]]+replacement, at[1]
	}
	return result + base[done:], true, nil
}

// matches finds what Java would replace. Unlike Go, it counts an empty match just after another.
func (r *rule) matches(base string) [][]int {
	if !r.global {
		return r.from.FindAllStringSubmatchIndex(base, 1)
	}
	var all [][]int
	found := r.from.FindAllStringSubmatchIndex(base, -1)
	for i, at := range found {
		all = append(all, at)
		if end := at[1]; end > at[0] && (i+1 == len(found) || found[i+1][0] > end) {
			// The prefix keeps ^ and \b as they are at that place.
			prefix := `^(?s:` + regexp.QuoteMeta(base[:end]) + `)(?:` + r.from.String() + `)`
			if again, err := regexp.Compile(prefix); err == nil {
				if empty := again.FindStringSubmatchIndex(base); empty != nil && empty[1] == end {
					empty[0] = end
					all = append(all, empty)
				}
			}
		}
	}
	return all
}

// expand puts values in place of $n. For the replacement of a pattern it follows Java:
// a backslash quotes, ${name} is a group, and a number ends before it would pass the last group.
func expand(template string, values []string, pattern *regexp.Regexp) (string, error) {
	var out strings.Builder
	for rest := template; rest != ""; {
		c := rest[0]
		rest = rest[1:]
		if c == '\\' && pattern != nil && rest != "" {
			c, rest = rest[0], rest[1:]
		} else if c == '$' {
			n := -1
			if name, after, ok := enclosed(rest, "{", "}"); ok && pattern != nil {
				n, rest = pattern.SubexpIndex(name), after
			} else {
				for rest != "" && '0' <= rest[0] && rest[0] <= '9' && n < len(values) {
					longer := max(n, 0)*10 + int(rest[0]-'0')
					if pattern != nil && n >= 0 && longer >= len(values) {
						break
					}
					n, rest = longer, rest[1:]
				}
			}
			if n < 0 || n >= len(values) {
				return "", fmt.Errorf("%q may refer only to $0 to $%d", template, len(values)-1)
			}
			out.WriteString(values[n])
			continue
		}
		out.WriteByte(c)
	}
	return out.String(), nil
}
