//go:build bench

package zk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"os/exec"
	"testing"
	"time"

	"understudy/test/ensemble"
	"understudy/test/stock"
	"understudy/zkserver/client"
	"understudy/zkserver/wire"
)

// TestOperate times what operators and monitors ask of a member, at a usual size and at ten times that.
func TestOperate(t *testing.T) {
	sideBySide(t, func(r *run) {
		admin := stock.Port(r)
		e := r.start(ensemble.Options{Settings: []string{"initLimit=60"}})
		m := e.Members[0]
		if r.kind == ensemble.Ours { // stock's HTTP ports need further jars
			m.Stop()
			text, err := os.ReadFile(m.Config)
			stock.Check(r, err)
			stock.WriteFile(r, m.Config, fmt.Sprintf("%sadmin.enableServer=true\nadmin.serverAddress=127.0.0.1\nadmin.serverPort=%d\n", text, admin))
			m.Start()
			e.Await()
		}
		g := newGenerator(r, e)
		g.create("/keys", "/live")
		g.sendAll(func(n int) wire.MultiPart { return createPart(key(n)) }, keys)
		have, usual := 0, sized(1000, 100)
		for _, sessions := range []int{usual, 10 * usual} {
			const nodesEach = 100
			newGenerator(r, e).fill(have*nodesEach, sessions*nodesEach)
			for ; have < sessions; have++ {
				c := m.Connect(client.Options{Timeout: 40 * time.Second})
				path, err := c.Create("/live/", nil, wire.EphemeralSequential)
				stock.Check(r, err)
				_, err = c.Exists(path, true)
				stock.Check(r, err)
			}
			for _, p := range probes(r, m, admin) {
				what := fmt.Sprintf("%s with %d znodes and %d sessions", p.name, sessions*nodesEach, sessions)
				if p.ask == nil {
					r.figures = append(r.figures, figure{value: math.NaN()})
					continue
				}
				r.add(figure{what: what, unit: "ms", value: millis(medianTime(sized(5, 3), func() { stock.Check(r, p.ask()) }))})
			}
		}
	})
}

type probe struct {
	name string
	ask  func() error // nil if this kind has no such thing
}

func probes(r *run, m *ensemble.Member, admin int) []probe {
	// Each kind has its own tools. zkServer.sh status is one srvr from a JVM.
	command := func(ours []string, class string, theirs ...string) func() error {
		return func() error {
			if r.kind == ensemble.Ours {
				return exec.Command(stock.Binary(r, "zkserver"), ours...).Run()
			}
			return stock.Java(stock.ZooKeeper(r), nil, "org.apache.zookeeper."+class, theirs...).Run()
		}
	}
	ls := []string{"-server", m.Addr, "ls", "/live"}
	list := []probe{
		{"status", command([]string{"status", m.Config}, "client.FourLetterWordMain", m.Host.IP(), m.Addr[len(m.Host.IP())+1:], "srvr")},
		{"cli ls", command(append([]string{"cli"}, ls...), "ZooKeeperMain", ls...)},
		{name: "/metrics"},
	}
	if r.kind == ensemble.Ours {
		list[2].ask = func() error {
			response, err := http.Get("http://" + stock.Loopback(admin) + "/metrics")
			if err != nil {
				return err
			}
			_, err = io.Copy(io.Discard, response.Body)
			return errors.Join(err, response.Body.Close())
		}
	}
	for _, word := range []string{"srvr", "mntr", "cons", "dump", "wchs"} {
		list = append(list, probe{word, func() error {
			_, err := client.Word(context.Background(), m.Addr, word)
			return err
		}})
	}
	return list
}
