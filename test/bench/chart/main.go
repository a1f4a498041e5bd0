// Command chart draws docs/images/benchmarks.svg from the tables in
// docs/benchmarks, so that each figure is written down once.
package main

import (
	"fmt"
	"io/fs"
	"os"
)

const (
	pagesDir  = "docs/benchmarks"
	chartFile = "docs/images/benchmarks.svg"
)

// measure names one row of a table, and how to show it.
type measure struct {
	label string
	// table and row are the first cells of the heading and of the row. The first match counts.
	page, table, row string
	// stock lists the columns of stock's figures, of which the best is drawn.
	stock []string
	// unit is for cells that have none.
	unit           string
	higherIsBetter bool
}

type group struct {
	title    string
	measures []measure
}

var (
	stockColumn = []string{"Stock"}
	syncModes   = []string{"fdatasync", "O_DSYNC"}
)

var groups = []group{
	{"Until writes resume, on default timers", []measure{
		{label: "kill -9 of the active", page: "failover.md", table: "Fencer, timers", row: "shell, default", stock: stockColumn},
		{label: "The active is stopped", page: "failover.md", table: "Default timers", row: "SIGSTOP, shell", stock: stockColumn},
		{label: "Its host is lost", page: "failover.md", table: "Default timers", row: "Host loss, shell", stock: stockColumn},
		{label: "It hangs", page: "failover.md", table: "Default timers", row: "Hang, shell", stock: stockColumn},
	}},
	{"Journal commit of one edit", []measure{
		{label: "99th percentile", page: "journal.md", table: "Three JournalNodes, µs", row: "Small: p99", stock: syncModes, unit: " µs"},
		{label: "Median", page: "journal.md", table: "Three JournalNodes, µs", row: "Small: median", stock: syncModes, unit: " µs"},
	}},
	{"An ensemble of three", []measure{
		{label: "Writes (more is better)", page: "zkserver.md", row: "Writes", stock: stockColumn, higherIsBetter: true},
		{label: "One writer's latency", page: "zkserver.md", row: "One writer on the leader", stock: stockColumn},
	}},
	{"Resident memory", []measure{
		{label: "Controller", page: "failover.md", row: "`zkfc`, resident", stock: stockColumn},
		{label: "Ensemble member", page: "zkserver.md", row: "Resident memory of a member after that load", stock: stockColumn},
	}},
}

// chart returns the SVG for the benchmark pages.
func chart(pages fs.FS) (string, error) {
	var d drawing
	for _, g := range groups {
		d.heading(g.title)
		for _, m := range g.measures {
			c, err := m.read(pages)
			if err != nil {
				return "", fmt.Errorf("%s/%s: %w: mend the page, or the list in test/bench/chart", pagesDir, m.page, err)
			}
			d.pair(m.label, c)
		}
	}
	return d.String(), nil
}

func main() {
	svg, err := chart(os.DirFS(pagesDir))
	if err == nil {
		err = os.WriteFile(chartFile, []byte(svg), 0o644)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "chart:", err)
		os.Exit(1)
	}
}
