//go:build soak

package migration_test

import (
	"testing"
	"time"

	"understudy/test/cluster"
)

// Sessions last 10 s.
func TestSlowSwaps(t *testing.T) { begin(t, 25*time.Second).thereAndBack() }

func TestEnsembleUnderHadoopsControllers(t *testing.T) {
	m := begin(t, 0)
	m.follow(0, aside[0], there[3], aside[1])
	m.follow(0, aside[0], back[0], aside[1])
	m.expectOnly(cluster.Stock)

	old, next := m.Pair()
	old.NameNode.Kill()
	next.NameNode.AwaitWritable()
	m.load.Verify()
}
