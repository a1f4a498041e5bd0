package stock

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Percentile returns the nearest-rank percentile p, from 0 to 100, of samples.
func Percentile[N cmp.Ordered](samples []N, p float64) N {
	sorted := slices.Sorted(slices.Values(samples))
	return sorted[max(0, int(math.Ceil(p/100*float64(len(sorted))))-1)]
}

// Median returns the 50th percentile of samples.
func Median[N cmp.Ordered](samples []N) N { return Percentile(samples, 50) }

// Table collects a benchmark's figures, and prints them as Markdown. A missed
// target is reported, not failed: timing is no ground for a red test.
type Table struct{ rows [][]string }

// Lower adds a figure where less is better. The target is how many times
// smaller ours should be, or 0 for none.
func (t *Table) Lower(what, unit string, ours, stock, target float64) {
	t.ratio(what, unit, ours, stock, stock/ours, target)
}

// Higher adds a figure where more is better.
func (t *Table) Higher(what, unit string, ours, stock, target float64) {
	t.ratio(what, unit, ours, stock, ours/stock, target)
}

// Under adds a figure of ours that should stay below limit.
func (t *Table) Under(what, unit string, ours, stock, limit float64) {
	t.Row(what, figure(ours, unit), figure(stock, unit), "", verdict("under "+figure(limit, unit), ours < limit))
}

// Row adds a row as it is.
func (t *Table) Row(what, ours, stock, gain, target string) {
	t.rows = append(t.rows, []string{what, ours, stock, gain, target})
}

func (t *Table) ratio(what, unit string, ours, stock, gain, target float64) {
	goal := ""
	if target > 0 {
		goal = verdict(fmt.Sprintf("%gx", target), gain >= target)
	}
	t.Row(what, figure(ours, unit), figure(stock, unit), fmt.Sprintf("%.1fx", gain), goal)
}

func verdict(goal string, met bool) string {
	if met {
		return goal + ": met"
	}
	return goal + ": MISSED"
}

func figure(value float64, unit string) string {
	if value >= 100 {
		return fmt.Sprintf("%.0f %s", value, unit)
	}
	return fmt.Sprintf("%.3g %s", value, unit)
}

func (t *Table) String() string {
	rows := append([][]string{{"", "Ours", "Stock", "Gain", "Target"}, {"---", "---", "---", "---", "---"}}, t.rows...)
	width := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			width[i] = max(width[i], len([]rune(cell)))
		}
	}
	var out strings.Builder
	for _, row := range rows {
		for i, cell := range row {
			fmt.Fprintf(&out, "| %-*s ", width[i], cell)
		}
		out.WriteString("|\n")
	}
	return out.String()
}
