package history_test

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"understudy/hdfsconf"
	"understudy/test/ensemble"
	"understudy/test/stock"
	"understudy/zkfc/core"
	"understudy/zkfc/history"
	"understudy/zkfc/znodes"
)

// formatted returns a session on a fresh nameservice.
func formatted(t *testing.T, e *ensemble.Ensemble, nameservice string) *znodes.Shared {
	options := hdfsconf.Options{Dir: t.TempDir()}
	stock.WriteFile(t, options.Dir+"/hdfs-site.xml", "<configuration/>")
	for key, value := range map[string]string{
		hdfsconf.KeyNameservices: nameservice, hdfsconf.KeyNameNodes + "." + nameservice: "nn1,nn2",
		hdfsconf.KeyRPCAddress + "." + nameservice + ".nn1": "127.0.0.1:1", hdfsconf.KeyRPCAddress + "." + nameservice + ".nn2": "127.0.0.1:2",
		hdfsconf.KeyAutomaticFailover: "true", hdfsconf.KeyZKQuorum: e.ConnectString(),
	} {
		options.Defines = append(options.Defines, hdfsconf.Define{Key: key, Value: value})
	}
	conf, err := hdfsconf.Load(options)
	stock.Check(t, err)
	config, err := conf.Controller(nameservice, "nn1")
	stock.Check(t, err)
	shared := znodes.NewShared(config.ZooKeeper, zap.NewNop())
	t.Cleanup(shared.Close)
	in(t, shared, (*znodes.Session).Format)
	return shared
}

func in(t *testing.T, shared *znodes.Shared, work func(*znodes.Session) error) {
	t.Helper()
	_, err := znodes.With(t.Context(), shared, func(s *znodes.Session) (bool, error) { return true, work(s) })
	stock.Check(t, err)
}

func summaries(listing history.Listing) (texts []string) {
	for _, e := range listing.Entries {
		texts = append(texts, e.Summary)
	}
	return texts
}

func TestTheStore(t *testing.T) {
	e := ensemble.Start(t, ensemble.Options{Kind: ensemble.Ours, Voters: 1})
	read := func(shared *znodes.Shared) history.Listing {
		return history.NewLog(shared, 1, zap.NewNop()).Read(t.Context(), 0)
	}

	t.Run("several writers keep the newest entries and no more", func(t *testing.T) {
		const size, writers, each = 25, 3, 30
		shared, start := formatted(t, e, "bounded"), time.Now()
		var all sync.WaitGroup
		for writer := range writers {
			all.Go(func() {
				log := history.NewLog(shared, size, zap.NewNop())
				for i := writer; i < writers*each; i += writers {
					log.Add(history.Entry{At: start.Add(time.Duration(i) * time.Second), Kind: core.Promoted, Summary: fmt.Sprint(i)})
					if err := log.Flush(t.Context()); err != nil {
						t.Error(err)
					}
				}
			})
		}
		all.Wait()
		var want []string
		for i := writers*each - size; i < writers*each; i++ {
			want = append(want, fmt.Sprint(i))
		}
		if got := summaries(read(shared)); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})

	t.Run("format 1 opens whole beside damage and unknown fields", func(t *testing.T) {
		shared := formatted(t, e, "formats")
		in(t, shared, func(s *znodes.Session) error {
			stock.Check(t, s.Add(history.Node, "a", []byte(`{"format":1,"id":"a","at":"2027-01-02T03:04:05Z","kind":"promoted","summary":"s","namenode":"nn2",
				"from":"nn1","cause":"died","evidence":"e","actor":"x","phases":[{"name":"election","nanoseconds":7,"result":"r"}],"later":true}`)))
			stock.Check(t, s.Add(history.Node, "b", []byte("\xff not JSON")))
			stock.Check(t, s.Add(history.Node, "c", nil))
			return s.Update(core.MaintenanceNode, func([]byte) ([]byte, error) {
				return []byte(`{"format":1,"holds":[{"namenode":"nn2","reason":"r","by":"x","since":"2027-01-02T03:04:05Z","until":"2999-01-01T00:00:00Z"},
					{"reason":"expired","until":"2001-01-01T00:00:00Z"}]}`), nil
			})
		})
		at := time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)
		want := history.Entry{
			Format: 1, ID: "a", At: at, Kind: core.Promoted, Summary: "s", NameNode: "nn2", From: "nn1",
			Cause: core.Died, Evidence: "e", Actor: "x", Phases: []core.Phase{{Name: "election", Took: 7, Result: "r"}},
		}
		got := read(shared).Entries
		if len(got) != 3 || !reflect.DeepEqual(got[0], want) || !strings.Contains(got[1].Summary, "/b is not an entry") {
			t.Errorf("got %+v", got)
		}
		holds, err := znodes.With(t.Context(), shared, (*znodes.Session).Holds)
		stock.Check(t, err)
		if want := (core.Hold{NameNode: "nn2", Reason: "r", By: "x", Since: at, Until: time.Date(2999, 1, 1, 0, 0, 0, 0, time.UTC)}); !slices.Equal(holds, []core.Hold{want}) {
			t.Errorf("got %+v", holds)
		}
	})

	t.Run("entries wait out an outage", func(t *testing.T) {
		shared := formatted(t, e, "outage")
		log := history.NewLog(shared, 10, zap.NewNop())
		log.Add(history.Entry{Kind: core.Promoted, Summary: "before"})
		stock.Check(t, log.Flush(t.Context()))
		e.Kill()
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { log.Run(ctx) })
		defer running.Wait()
		defer stop()

		now, want := time.Now(), []string{"before", "first", "second", "third"}
		for _, summary := range want[1:] {
			log.Add(history.Entry{At: now, Kind: core.Promoted, Summary: summary})
		}
		brief, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
		defer cancel()
		if got := log.Read(brief, 0); got.Incomplete == "" || !slices.Equal(summaries(got), want) {
			t.Errorf("from memory: %+v", got)
		}
		e.Start()
		stock.Eventually(t, stock.Patience, "the entries to be stored", func() error {
			if got := summaries(read(shared)); !slices.Equal(got, want) {
				return fmt.Errorf("got %v", got)
			}
			return nil
		})
	})
}
