//go:build bench

package zk

import (
	"testing"
	"time"

	"understudy/test/certs"
	"understudy/test/ensemble"
	"understudy/test/kdc"
	"understudy/test/stock"
	"understudy/zkserver/client"
	"understudy/zkserver/wire"
)

// TestSecure times an ensemble with Kerberos and TLS on every link.
func TestSecure(t *testing.T) {
	security := ensemble.Security{KDC: kdc.Start(t, kdc.Options{}), CA: certs.NewCA("ca"), Required: true, MemberTLS: true, MemberSASL: true}
	flags := append(security.SASLFlags(t, "load"), security.TLSFlags(t, security.CA.Issue("load"))...)
	o := client.Options{Timeout: 40 * time.Second, Security: ensemble.Client(t, flags...)}
	sideBySide(t, func(r *run) {
		g := generatorWith(r, r.start(ensemble.Options{Security: security, Settings: []string{"initLimit=60"}}), o)
		g.create("/keys")
		g.sendAll(func(n int) wire.MultiPart { return createPart(key(n)) }, keys)
		g.warmUp()
		g.rate("Writes under Kerberos and TLS", g.sustain(writes, inFlight))
		g.rate("90% reads under Kerberos and TLS", g.sustain(mixed, inFlight))
		login := medianTime(sized(1000, 100), func() { stock.Check(r, g.e.Members[0].Connect(o).Close()) })
		r.add(figure{what: "A session from TLS handshake and login to close", unit: "ms", value: millis(login)})
	})
}
