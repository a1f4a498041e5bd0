package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"
)

// figure is a cell as written, and its value in the base unit.
type figure struct {
	text  string
	value float64
}

var (
	figurePattern = regexp.MustCompile(`^([\d,.]+) ?(\S+)$`)
	units         = map[string]float64{"µs": 1e-6, "ms": 1e-3, "s": 1, "MB": 1, "/s": 1}
)

func parseFigure(text string) (figure, error) {
	if match := figurePattern.FindStringSubmatch(text); match != nil {
		value, err := strconv.ParseFloat(strings.ReplaceAll(match[1], ",", ""), 64)
		if value *= units[match[2]]; err == nil && value > 0 {
			return figure{text, value}, nil
		}
	}
	return figure{}, fmt.Errorf("%q is not a figure with a known unit", text)
}

// gain is how many times better a is than b.
func (m measure) gain(a, b figure) float64 {
	if m.higherIsBetter {
		return a.value / b.value
	}
	return b.value / a.value
}

// comparison is what the chart shows of one measure.
type comparison struct {
	ours, stock figure
	gain        string
}

func (m measure) read(pages fs.FS) (c comparison, err error) {
	page, err := fs.ReadFile(pages, m.page)
	if err != nil {
		return c, err
	}
	row := m.find(string(page))
	if c.ours, err = parseFigure(row["Ours"] + m.unit); err != nil {
		return c, fmt.Errorf("table %q, row %q: %w", m.table, m.row, err)
	}
	for i, column := range m.stock {
		f, err := parseFigure(row[column] + m.unit)
		if err != nil {
			return c, fmt.Errorf("table %q, row %q: %w", m.table, m.row, err)
		}
		if i == 0 || m.gain(f, c.stock) > 1 {
			c.stock = f
		}
	}
	// A page's own gain was worked out before its figures were rounded.
	c.gain = cmp.Or(row["Gain"], row["Least gain"], fmt.Sprintf("%.1fx", m.gain(c.ours, c.stock)))
	return c, nil
}

// find returns the row's cells by their headings.
func (m measure) find(page string) map[string]string {
	var heading []string
	for line := range strings.Lines(page) {
		line, inTable := strings.CutPrefix(line, "|")
		cells := strings.Split(line, "|")
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		switch {
		case !inTable:
			heading = nil
		case heading == nil:
			heading = cells
		case heading[0] == m.table && cells[0] == m.row:
			row := map[string]string{}
			for i := range min(len(heading), len(cells)) {
				row[heading[i]] = cells[i]
			}
			return row
		}
	}
	return nil
}
