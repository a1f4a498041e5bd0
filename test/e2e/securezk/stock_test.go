package securezk

import (
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"understudy/test/certs"
	"understudy/test/ensemble"
	"understudy/test/stock"
	"understudy/zkserver/client"
	"understudy/zkserver/wire"
)

// caller is a way to connect.
type caller struct {
	flags      []string
	securePort bool
	digest     string
}

// TestSameOutcomesAsStock has the same callers try the same things on both servers.
func TestSameOutcomesAsStock(t *testing.T) {
	kerberos, passwords := ensemble.Security{KDC: realm, CA: authority}, ensemble.Security{Users: users, CA: authority}
	as := func(s ensemble.Security, user, password string) caller {
		s.Users = map[string]string{user: password}
		return caller{flags: s.SASLFlags(t, user)}
	}
	holding := func(cert *certs.Cert, more ...string) caller {
		return caller{flags: append(kerberos.TLSFlags(t, cert), more...), securePort: true}
	}
	noCertificate := holding(authority, "-Dzookeeper.ssl.keyStore.location=")

	for name, c := range map[string]struct {
		options ensemble.Options
		callers map[string]caller
		shows   []string // lest both sides fail alike
	}{
		"kerberos": {
			ensemble.Options{Security: kerberos, Settings: []string{
				"kerberos.removeHostFromPrincipal=true", "security.auth_to_local=RULE:[2:$1](nn)s/.*/hdfs/ DEFAULT",
				"superUser.1=admin@" + realm.Realm, "X509AuthenticationProvider.superUser=CN=root", "client.portUnification=true",
				"DigestAuthenticationProvider.digestAlg=SHA3-256",
			}},
			map[string]caller{
				"nobody": {}, "digest": {digest: "ann:pw"},
				"ann": as(kerberos, "ann", ""), "nn1": as(kerberos, "nn/one", ""), "nn2": as(kerberos, "nn/two", ""), "admin": as(kerberos, "admin", ""),
				"password": as(passwords, "bob", users["bob"]), "no certificate": noCertificate,
				"root": holding(authority.Issue("root")), "awkward": holding(awkwardSubject(t)), "forged": holding(certs.NewCA("ca").Issue("root")),
				"both":    holding(authority.Issue("ann"), as(kerberos, "ann", "").flags...),
				"unified": {flags: holding(authority.Issue("ann")).flags},
			},
			[]string{"nn2 reads /nn1: OK", "ann reads /nn1: NoAuth", "admin reads /root: OK", "root reads /ann: OK", "unified reads /both: OK"},
		},
		"mandatory": {
			ensemble.Options{Security: passwords, Settings: []string{
				"enforce.auth.enabled=true", "enforce.auth.schemes=sasl,x509", "ssl.clientAuth=want", "SASLAuthenticationProvider.superPassword=real",
			}},
			map[string]caller{
				"nobody": {}, "digest": {digest: "ann:pw"}, "no certificate": noCertificate, "ann": holding(authority.Issue("ann")),
				"bob": as(passwords, "bob", users["bob"]), "zoe": as(passwords, "zoe", users["zoe"]), "guess": as(passwords, "bob", "guess"),
				"eve": as(passwords, "eve", ""), "super": as(passwords, "super", "real"), "old super": as(passwords, "super", users["super"]),
			},
			[]string{"nobody is: SessionClosedRequireSASL", "super reads /zoe: OK", "super reads /ann: NoAuth", "guess connects: refused"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			outcomes := map[ensemble.Kind][]string{}
			for _, kind := range []ensemble.Kind{ensemble.Stock, ensemble.Ours} {
				c.options.Kind = kind
				outcomes[kind] = transcript(t, ensemble.Start(t, c.options).Members[0], c.callers)
			}
			for kind, other := range map[ensemble.Kind]ensemble.Kind{ensemble.Stock: ensemble.Ours, ensemble.Ours: ensemble.Stock} {
				for _, line := range outcomes[kind] {
					if !slices.Contains(outcomes[other], line) {
						t.Errorf("only %s: %s", kind, line)
					}
				}
			}
			for _, line := range c.shows {
				if !slices.Contains(outcomes[ensemble.Ours], line) {
					t.Errorf("missing: %s", line)
				}
			}
			t.Logf("compared %d outcomes", len(outcomes[ensemble.Stock]))
		})
	}
}

func transcript(t *testing.T, m *ensemble.Member, callers map[string]caller) (lines []string) {
	note := func(what string, err error, values ...string) {
		if err == nil {
			err = wire.OK
		}
		slices.Sort(values)
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s: %v %s", what, err, strings.Join(values, " "))))
	}
	conns := map[string]*client.Conn{}
	for name, who := range callers {
		addr := m.Addr
		if who.securePort {
			addr = m.SecureAddr
		}
		c, err := dial(t, addr, who.flags...)
		if err != nil {
			note(name+" connects", errors.New("refused"))
			continue
		}
		if who.digest != "" {
			note(name+" adds a digest", c.AddAuth("digest", []byte(who.digest)))
		}
		identities, err := c.WhoAmI()
		if note(name+" is", err, texts(identities)...); err != nil {
			continue
		}
		conns[name] = c
		_, err = c.CreateWith("/"+name, nil, owned, wire.Persistent, 0)
		list, _, _ := c.GetACL("/" + name)
		note(name+" creates", err, texts(list)...)
	}
	for name, c := range conns {
		for owner := range conns {
			_, _, err := c.Get("/"+owner, false)
			note(name+" reads /"+owner, err)
			_, err = c.Set("/"+owner, nil, wire.AnyVersion)
			note(name+" writes /"+owner, err)
		}
	}
	for _, entry := range []string{
		"sasl:a", "sasl:", "sasl:a/b@C", "sasl:a/b/c", "sasl:a/b/c@D", "sasl:a@b@c", "sasl:a@b/c", "super:", "kerberos:a",
		"x509:CN=a", "x509:", "x509:a", "x509:cn=a, O=b;C=c", `x509:CN="a,b"`, `x509:CN=a\,b+OU=c`, "x509:CN=a,b", "x509:FOO=a", "x509:1.2.3=#130137", "x509:CN=a,",
	} {
		scheme, id, _ := strings.Cut(entry, ":")
		_, err := conns["ann"].CreateWith("/acl", nil, []wire.ACL{{Perms: wire.PermRead, Scheme: scheme, ID: id}}, wire.PersistentSequential, 0)
		note("the ACL "+entry, err)
	}
	for _, name := range slices.Sorted(maps.Keys(conns)) {
		err := conns[name].AddAuth("x509", []byte{})
		if note(name+" adds x509", err); err == nil {
			note(name+" adds sasl", conns[name].AddAuth("sasl", []byte("bob")))
		}
	}
	return lines
}

func texts[T wire.Identity | wire.ACL](items []T) (list []string) {
	for _, item := range items {
		list = append(list, fmt.Sprint(item))
	}
	return list
}

// awkwardSubject has a name that Go and Java print differently.
func awkwardSubject(t *testing.T) *certs.Cert {
	cert := authority.Issue("")
	template := *cert.Chain[0]
	template.RawSubject, template.Subject = nil, pkix.Name{ExtraNames: []pkix.AttributeTypeAndValue{
		{Type: asn1.ObjectIdentifier{2, 5, 4, 3}, Value: "first"},
		{Type: asn1.ObjectIdentifier{0, 9, 2342, 19200300, 100, 1, 25}, Value: "example"},
		{Type: asn1.ObjectIdentifier{2, 5, 4, 10}, Value: ` Müller, "Söhne" #1=a+b `},
		{Type: asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 1}, Value: "a@example.test"},
		{Type: asn1.ObjectIdentifier{2, 5, 4, 5}, Value: "7"},
	}}
	der, err := x509.CreateCertificate(rand.Reader, &template, authority.Chain[0], cert.Key.Public(), authority.Key)
	stock.Check(t, err)
	cert.Chain[0], err = x509.ParseCertificate(der)
	stock.Check(t, err)
	return cert
}
