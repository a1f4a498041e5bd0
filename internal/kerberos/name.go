package kerberos

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/types"
)

// Name is a principal's parts. Host and Realm may be empty.
type Name struct{ Service, Host, Realm string }

// ParseName splits service[/host][@REALM].
func ParseName(principal string) (Name, error) {
	var n Name
	rest, realm, hasRealm := strings.Cut(principal, "@")
	service, host, hasHost := strings.Cut(rest, "/")
	if !plainPart(service) || hasHost && !plainPart(host) || hasRealm && !plainPart(realm) {
		return n, fmt.Errorf("%.200q is not a Kerberos principal of the form name[/host][@REALM]", principal)
	}
	return Name{service, host, realm}, nil
}

// plainPart reports whether a part can be joined to others, and logged, without ambiguity.
func plainPart(part string) bool {
	return part != "" && utf8.ValidString(part) && !strings.ContainsAny(part, "/@") && !strings.ContainsFunc(part, unicode.IsControl)
}

func (n Name) String() string {
	text := n.Service
	if n.Host != "" {
		text += "/" + n.Host
	}
	if n.Realm != "" {
		text += "@" + n.Realm
	}
	return text
}

// ReplaceHost puts host, in lower case, in place of _HOST in service/_HOST[@REALM].
func ReplaceHost(principal, host string) string {
	n, err := ParseName(principal)
	if err != nil || n.Host != "_HOST" {
		return principal
	}
	n.Host = strings.ToLower(host)
	return n.String()
}

// toWire splits a full principal.
func toWire(principal string) (types.PrincipalName, string) {
	rest, realm, _ := strings.Cut(principal, "@")
	name := types.PrincipalName{NameType: nametype.KRB_NT_PRINCIPAL, NameString: strings.Split(rest, "/")}
	if name.NameString[0] == "krbtgt" {
		name.NameType = nametype.KRB_NT_SRV_INST
	}
	return name, realm
}

// fromWire joins a principal's parts. It returns "" for one that could pass for another.
func fromWire(parts []string, realm string) string {
	if len(parts) == 0 || !plainPart(realm) || slices.ContainsFunc(parts, func(part string) bool { return !plainPart(part) }) {
		return ""
	}
	return strings.Join(parts, "/") + "@" + realm
}

func realmOf(principal string) string {
	_, realm, _ := strings.Cut(principal, "@")
	return realm
}

// grantingService names the tickets that realm from issues for use at the KDC of realm to.
func grantingService(to, from string) string { return "krbtgt/" + to + "@" + from }
