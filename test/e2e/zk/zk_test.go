// Package zk judges zkserver's processes against stock ZooKeeper and its Java clients.
package zk

import (
	"crypto/sha1"
	"encoding/base64"
	"flag"
	"math/rand/v2"
	"os"
	"testing"

	"understudy/test/ensemble"
	"understudy/test/stock"
	"understudy/zkserver/client"
	"understudy/zkserver/wire"
)

var (
	subject  = flag.String("subject", string(ensemble.Ours), "the server under test; with stock, the tests themselves are tested")
	seedFlag = flag.Uint64("seed", 1, "the seed of random tests; 0 picks one")
	scale    = flag.Int("scale", 1, "how many times longer random tests run")
)

const superUser = "super:secret"

func TestMain(m *testing.M) {
	code := 0
	failed := stock.Main(func(t stock.T) {
		stock.Exclusive(t)
		code = m.Run()
	})
	os.Exit(max(failed, code))
}

// start runs the server under test, unless o names a kind.
func start(t *testing.T, o ensemble.Options) *ensemble.Ensemble {
	t.Helper()
	if o.Kind == "" {
		o.Kind = ensemble.Kind(*subject)
	}
	o.Flags = append([]string{
		"-Dzookeeper.DigestAuthenticationProvider.superDigest=" + digest("super", "secret"),
		// No sweep of containers may race with a test.
		"-Dznode.container.checkIntervalMs=86400000",
	}, o.Flags...)
	o.Settings = append([]string{"extendedTypesEnabled=true", "enforceQuota=true", "preAllocSize=1024"}, o.Settings...)
	return ensemble.Start(t, o)
}

func digest(user, password string) string {
	sum := sha1.Sum([]byte(user + ":" + password))
	return user + ":" + base64.StdEncoding.EncodeToString(sum[:])
}

func seed(t *testing.T) uint64 {
	s := *seedFlag
	if s == 0 {
		s = rand.Uint64N(1 << 32)
	}
	t.Logf("-seed %d", s)
	return s
}

func connect(m *ensemble.Member) *client.Conn { return m.Connect(client.Options{}) }

func create(t *testing.T, c *client.Conn, path, data string) {
	t.Helper()
	_, err := c.Create(path, []byte(data), wire.Persistent)
	stock.Check(t, err)
}

func set(t *testing.T, c *client.Conn, path, data string) {
	t.Helper()
	_, err := c.Set(path, []byte(data), wire.AnyVersion)
	stock.Check(t, err)
}

// get returns a node's latest data.
func get(t *testing.T, c *client.Conn, path string) string {
	t.Helper()
	stock.Check(t, c.Sync(path))
	data, _, err := c.Get(path, false)
	stock.Check(t, err)
	return string(data)
}
