package admin

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"understudy/hdfsconf"
	"understudy/internal/plain"
	"understudy/zkfc/control"
	"understudy/zkfc/core"
	"understudy/zkfc/history"
	"understudy/zkfc/znodes"
)

// historyTimeout is longer than a controller waits for ZooKeeper before it answers from memory.
const historyTimeout = 3 * time.Second

func historyCommand() command {
	return command{
		name: "-history", synopsis: "[-n COUNT] [-json]", switches: []string{asJSON},
		options: func(flags *pflag.FlagSet) { flags.Uint16("n", 20, "") },
		help: "Prints the last failovers, refusals, drills and operators' orders, oldest first,\n" +
			"each with its trigger, evidence, actor and phase times.\n" +
			"  -n COUNT   how many (default 20; 0 for all)\n" +
			"It exits with 3 if ZooKeeper cannot be read, having printed what the controllers remember.",
		run: (*session).history,
	}
}

func (s *session) history(ctx context.Context) error {
	config, err := s.election()
	if err != nil {
		return err
	}
	n, _ := s.flags.GetUint16("n")
	listing := s.readHistory(ctx, config, cmp.Or(int(n), history.MaxSize))
	if s.has(asJSON) {
		err = printJSON(s, listing)
	} else {
		err = s.printf("%s", formatHistory(listing))
	}
	if err != nil || listing.Incomplete == "" {
		return err
	}
	return &failure{exitIncomplete, "Entries may be missing: " + plain.Line(listing.Incomplete)}
}

// readHistory takes the first whole answer, and otherwise puts together all that anyone remembers.
func (s *session) readHistory(ctx context.Context, config *hdfsconf.Controller, n int) history.Listing {
	var remembered []history.Entry
	answers := askAll(ctx, s, config.Nameservice, historyTimeout, control.GetHistory, control.HistoryRequest{Last: n})
	for range config.Nameservice.NameNodes {
		switch a := <-answers; {
		case a.err != nil:
		case a.reply.Incomplete == "":
			return a.reply
		default:
			remembered = append(remembered, a.reply.Entries...)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, historyTimeout)
	defer cancel()
	zookeeper := znodes.NewShared(config.ZooKeeper, zap.NewNop())
	defer zookeeper.Close()
	stored := history.NewLog(zookeeper, history.MaxSize, zap.NewNop()).Read(ctx, n)
	stored.Entries = history.Merge(n, remembered, stored.Entries)
	return stored
}

func formatHistory(listing history.Listing) string {
	if len(listing.Entries) == 0 && listing.Incomplete == "" {
		return "Nothing is recorded. Only Understudy's controllers keep a history.\n"
	}
	var text strings.Builder
	for _, e := range listing.Entries {
		fmt.Fprintf(&text, "%s  %s\n", e.At.Local().Format("2006-01-02 15:04:05.000 MST"), plain.Line(e.Summary))
		if !strings.Contains(e.Summary, e.Actor) {
			fmt.Fprintf(&text, "    by %s\n", plain.Line(e.Actor))
		}
		if len(e.Phases) > 0 {
			fmt.Fprintf(&text, "    took %v: %s\n", e.Took().Round(100*time.Microsecond), plain.Line(strings.Join(core.Timeline(e.Phases), ", ")))
		}
	}
	return text.String()
}
