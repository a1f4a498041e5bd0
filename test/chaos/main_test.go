//go:build soak && linux

// Package chaos_test holds the long runs of our whole stack under real
// NameNodes: random faults that it must survive, and those that it must ride out.
package chaos_test

import (
	"testing"

	"understudy/test/cluster"
	"understudy/test/stock"
)

func TestMain(m *testing.M) {
	stock.Isolate(cluster.Prefetch)
	m.Run()
}
