package keystore

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// suites is what remains of the configured protocols and ciphers once those that we lack are left out. The lists say
// what may be used, so a part of them honours them. Nothing left does not.
type suites struct {
	min, max uint16
	ids      []uint16
	setting  string
}

func chooseSuites(o Options) (suites, error) {
	s := suites{setting: cmp.Or(o.CiphersSetting, "the cipher list")}
	protocols := cmp.Or(o.ProtocolsSetting, "the protocol list")
	v12, v13 := len(o.Protocols) == 0, len(o.Protocols) == 0
	for _, name := range o.Protocols {
		switch strings.TrimSpace(name) {
		case "TLSv1.2":
			v12 = true
		case "TLSv1.3":
			v13 = true
		case "TLS":
			v12, v13 = true, true
		case "TLSv1.1", "TLSv1", "SSLv3", "SSLv2Hello", "": // current JDKs turn these off too
		default:
			return s, fmt.Errorf("%s: %q is not a protocol: use TLSv1.2 or TLSv1.3", protocols, name)
		}
	}
	if !v12 && !v13 {
		return s, fmt.Errorf("%s allows only %s: add TLSv1.2 or TLSv1.3", protocols, strings.Join(o.Protocols, ", "))
	}

	included, err := matcher(o.Ciphers)
	if err != nil {
		return s, fmt.Errorf("%s: %w", s.setting, err)
	}
	excluded, err := matcher(o.ExcludedCiphers)
	if err != nil {
		return s, fmt.Errorf("%s: %w", s.setting, err)
	}
	has12 := false
	for _, c := range append(tls.CipherSuites(), tls.InsecureCipherSuites()...) {
		broken := strings.Contains(c.Name, "_RC4_") || strings.Contains(c.Name, "_3DES_")
		if !broken && !excluded(c.Name) && (included(c.Name) || len(o.Ciphers) == 0 && !c.Insecure) {
			s.ids = append(s.ids, c.ID)
			has12 = has12 || slices.Contains(c.SupportedVersions, tls.VersionTLS12)
		}
	}
	// Go lets nobody choose among the ciphers of TLS 1.3, and this is the one that it picks.
	v12, v13 = v12 && has12, v13 && slices.Contains(s.ids, tls.TLS_AES_128_GCM_SHA256)
	if !v12 && !v13 {
		return s, fmt.Errorf("%s leaves no cipher that we can use with what %s allows: allow an ECDHE cipher with TLSv1.2, or TLS_AES_128_GCM_SHA256 with TLSv1.3", s.setting, protocols)
	}
	s.min, s.max = tls.VersionTLS12, tls.VersionTLS13
	if !v12 {
		s.min = tls.VersionTLS13
	} else if !v13 {
		s.max = tls.VersionTLS12
	}
	return s, nil
}

func matcher(patterns []string) (func(name string) bool, error) {
	var list []*regexp.Regexp
	for _, p := range patterns {
		re, err := regexp.Compile("^(?:" + strings.TrimSpace(p) + ")$")
		if err != nil {
			return nil, fmt.Errorf("%q is neither a cipher nor a regular expression that we understand: %w", p, err)
		}
		list = append(list, re)
	}
	return func(name string) bool {
		return slices.ContainsFunc(list, func(re *regexp.Regexp) bool { return re.MatchString(name) })
	}, nil
}

func (s suites) config() *tls.Config {
	return &tls.Config{MinVersion: s.min, MaxVersion: s.max, CipherSuites: s.ids}
}

// allow refuses a cipher of TLS 1.3 that the lists leave out.
func (s suites) allow(state tls.ConnectionState) error {
	if !slices.Contains(s.ids, state.CipherSuite) {
		return fmt.Errorf("the handshake chose %s, which %s does not allow", tls.CipherSuiteName(state.CipherSuite), s.setting)
	}
	return nil
}
