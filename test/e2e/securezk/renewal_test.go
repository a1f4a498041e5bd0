package securezk

import (
	"fmt"
	"testing"

	"understudy/test/certs"
	"understudy/test/ensemble"
	"understudy/test/kdc"
	"understudy/test/stock"
	"understudy/zkserver/client"
)

func TestKeyRotationAndKDCOutage(t *testing.T) {
	own := kdc.Start(t, kdc.Options{})
	e := ensemble.Start(t, ensemble.Options{Kind: ensemble.Ours, Security: ensemble.Security{KDC: own, Required: true}})
	m, flags := e.Members[0], e.Security.SASLFlags(t, "ann")
	early := client.Options{Security: ensemble.Client(t, flags...)}
	before := m.Connect(early)

	own.Rotate(t, m.Keytab, m.Principal())
	late := client.Options{Security: ensemble.Client(t, flags...)}
	stock.Check(t, m.Connect(late).Sync("/"))

	// Tickets under either key still work, and the server asks the KDC nothing, even to start.
	own.Kill()
	stock.Check(t, before.Sync("/"))
	m.Stop()
	m.Start()
	stock.Check(t, m.Connect(early).Sync("/"))
	stock.Check(t, m.Connect(late).Sync("/"))
}

func TestCertificatesReload(t *testing.T) {
	e := ensemble.Start(t, ensemble.Options{Kind: ensemble.Ours, Security: ensemble.Security{CA: authority}})
	m, oldFlags := e.Members[0], e.Security.TLSFlags(t, authority.Issue("ann"))
	before := mustDial(t, m.SecureAddr, oldFlags...)

	stock.WriteFile(t, m.KeyStore, "half written")
	awaitLog(t, m, func() { mustDial(t, m.SecureAddr, oldFlags...) }, m.KeyStore)

	next := certs.NewCA("next")
	next.Issue("zk", "127.0.0.1").WriteKeyStore(m.KeyStore, certs.PKCS12)
	next.WriteTrustStore(m.TrustStore, certs.JKS)
	trusting := ensemble.Security{CA: next}
	newFlags, formerFlags := trusting.TLSFlags(t, next.Issue("ann")), trusting.TLSFlags(t, authority.Issue("ann"))
	m.Await("to take up both stores", func() error {
		_, err := dial(t, m.SecureAddr, newFlags...)
		if _, former := dial(t, m.SecureAddr, formerFlags...); err != nil || former == nil {
			return fmt.Errorf("a certificate of the new authority: %w; of the old: %w", err, former)
		}
		return nil
	})
	stock.Check(t, before.Sync("/"))
}
