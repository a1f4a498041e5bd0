package fencing

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap/zaptest"

	"understudy/hdfsconf"
	"understudy/test/stock"
	"understudy/test/victim"
)

func TestMain(m *testing.M) {
	victim.Main()
	os.Unsetenv("SSH_AUTH_SOCK") // never the developer's own agent
	os.Exit(m.Run())
}

// nameNode describes nn1, at addr, with further KEY=VALUE settings.
func nameNode(t *testing.T, addr, methods string, settings ...string) *hdfsconf.NameNode {
	t.Helper()
	options := hdfsconf.Options{Dir: t.TempDir()}
	stock.WriteFile(t, filepath.Join(options.Dir, "hdfs-site.xml"), "<configuration/>")
	for _, setting := range append([]string{
		"dfs.nameservices=ns",
		"dfs.ha.namenodes.ns=nn1,nn2",
		"dfs.namenode.rpc-address.ns.nn1=" + addr,
		"dfs.namenode.rpc-address.ns.nn2=127.0.0.1:2",
		"dfs.ha.fencing.methods=" + methods,
	}, settings...) {
		key, value, _ := strings.Cut(setting, "=")
		options.Defines = append(options.Defines, hdfsconf.Define{Key: key, Value: value})
	}
	conf, err := hdfsconf.Load(options)
	stock.Check(t, err)
	nameservice, err := conf.Nameservice("ns")
	stock.Check(t, err)
	return nameservice.NameNode("nn1")
}

func methodsOf(t *testing.T, nn *hdfsconf.NameNode, options Options) Methods {
	t.Helper()
	if options.Logger == nil {
		options.Logger = zaptest.NewLogger(t)
	}
	methods, err := New(nn, options)
	stock.Check(t, err)
	return methods
}

func wantFenced(t *testing.T, methods Methods, evidence string) {
	t.Helper()
	attempts, err := methods.Fence(context.Background())
	stock.Check(t, err)
	if got := attempts[len(attempts)-1].Evidence; !strings.Contains(got, evidence) {
		t.Fatalf("evidence %q lacks %q", got, evidence)
	}
}

func wantFailure(t *testing.T, methods Methods, reason string) {
	t.Helper()
	if attempts, err := methods.Fence(context.Background()); err == nil || !strings.Contains(err.Error(), reason) {
		t.Fatalf("got %v, want a failure with %q", attempts, reason)
	}
}

const shortTimeout = 300 * time.Millisecond
