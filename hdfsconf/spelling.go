package hdfsconf

import (
	"maps"
	"slices"
	"strings"
	"unicode"
)

// checkKeyNames warns of keys that look like ours but that nothing reads.
func (k *checker) checkKeyNames() {
	nameservices, nameNodes := map[string]bool{}, map[string]bool{}
	for _, ns := range k.ids(KeyNameservices) {
		nameservices[ns] = true
		for _, id := range k.ids(suffixed(KeyNameNodes, ns)) {
			nameNodes[ns+"."+id] = true
		}
	}
	known := slices.Concat(addressKeys, nameNodeKeys, controllerKeys, journalKeys, perNameNodeKeys, securityKeys, kerberosKeys,
		[]string{KeyNameservices, KeyNameserviceID, KeyNameNodes, KeyNameNodeID, keyProxyProvider},
		slices.Collect(maps.Keys(coreDefaults)), slices.Collect(maps.Keys(hdfsDefaults)))
	slices.Sort(known)
	isKnown := map[string]bool{}
	byLength := spellings{}
	for _, key := range slices.Compact(known) {
		isKnown[key] = true
		folded := fold(key)
		byLength[len(folded)] = append(byLength[len(folded)], spelling{key, folded})
	}

	for _, key := range slices.Sorted(maps.Keys(k.conf.entries)) {
		if isKnown[key] || len(key) > maxCheckedKeyBytes || len(k.warnings) >= maxWarnings {
			continue
		}
		base, suffix := splitSuffix(key, isKnown)
		perNameNode := slices.Contains(perNameNodeKeys, base)
		perNameservice := perNameNode || slices.Contains([]string{KeyNameNodes, KeyAutomaticFailover, KeyJournalEditsDir, keyProxyProvider}, base)
		switch {
		case base == "":
			if meant := byLength.nearest(key); meant != "" {
				k.warnf(key, "nothing reads this key; did you mean %s?", meant)
			}
		case perNameNode && nameNodes[suffix], perNameservice && nameservices[suffix]:
		case perNameservice && nameNodes[suffix]:
			k.warnf(key, "ignored, because %s takes a nameservice's suffix but not a NameNode's", base)
		case nameservices[suffix] || nameNodes[suffix]:
			k.warnf(key, "ignored, because %s takes no suffix", base)
		case len(nameservices) > 0 && (base == KeyNameNodes || base == KeyAutomaticFailover || base == KeyFencingMethods ||
			slices.Contains(addressKeys, base) && !strings.HasPrefix(suffix, "auxiliary-ports")):
			k.warnf(key, "ignored, because %s is not a listed nameservice or NameNode", suffix)
		}
	}
}

const maxCheckedKeyBytes = 300

// splitSuffix cuts key after the longest known key that it starts with.
func splitSuffix(key string, isKnown map[string]bool) (base, suffix string) {
	for i := strings.LastIndex(key, "."); i > 0; i = strings.LastIndex(key[:i], ".") {
		if isKnown[key[:i]] {
			return key[:i], key[i+1:]
		}
	}
	return "", ""
}

// spellings holds the known keys by their folded length.
type spellings map[int][]spelling

type spelling struct{ key, folded string }

// nearest returns the known key, with key's own suffix, that is one slip from
// key, if there is one. Case, separators and invisible characters count for nothing.
func (s spellings) nearest(key string) string {
	base := key
	for range 3 {
		folded := fold(base)
		for _, slip := range []int{0, 1, -1} {
			for _, candidate := range s[len(folded)+slip] {
				if withinOneSlip(folded, candidate.folded) {
					return candidate.key + key[len(base):]
				}
			}
		}
		i := strings.LastIndex(base, ".")
		if i < 0 {
			break
		}
		base = base[:i]
	}
	return ""
}

func fold(key string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, key)
}

// withinOneSlip allows one byte added, dropped or changed, or two swapped.
func withinOneSlip(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}
