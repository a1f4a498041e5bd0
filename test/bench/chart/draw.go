package main

import (
	"fmt"
	"html"
	"strings"
)

const (
	width, margin     = 760, 20
	barLeft, barWidth = 210, 370
	top               = 44
)

const frame = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %[1]d %[2]d" width="%[1]d" height="%[2]d" role="img">
<title>Understudy beside stock Hadoop and ZooKeeper</title>
<style>
svg { --paper: #fff; --ink: #1b2127; --soft: #59636e; --ours: #1f63c6; --stock: #b4bcc5; font: 13px system-ui, sans-serif }
@media (prefers-color-scheme: dark) { svg { --paper: #14181d; --ink: #e4e8ec; --soft: #9ba5b0; --ours: #6aa8ff; --stock: #56606b } }
text { fill: var(--ink) } .soft { fill: var(--soft) } .bold { font-weight: 600 } .end { text-anchor: end }
.paper { fill: var(--paper) } .ours { fill: var(--ours) } .stock { fill: var(--stock) }
</style>
<rect class="paper" width="100%%" height="100%%" rx="8"/>
<rect class="ours" x="20" y="19" width="22" height="12"/><text x="48" y="30">Understudy (upper)</text>
<rect class="stock" x="210" y="19" width="22" height="12"/><text x="238" y="30">Stock (lower)</text>
<text class="soft end" x="740" y="30">Shorter is better. Each pair has its own scale.</text>
%[3]s</svg>
`

// drawing grows downwards.
type drawing struct {
	body strings.Builder
	y    int
}

func (d *drawing) text(class string, x, y int, text string) {
	fmt.Fprintf(&d.body, "<text class=%q x=\"%d\" y=\"%d\">%s</text>\n", class, x, top+y, html.EscapeString(text))
}

func (d *drawing) heading(title string) {
	d.text("bold", margin, d.y+22, title)
	d.y += 34
}

func (d *drawing) pair(label string, c comparison) {
	d.text("label", margin, d.y+19, label)
	longest := max(c.ours.value, c.stock.value)
	d.bar("ours", d.y, c.ours, longest)
	d.bar("stock", d.y+16, c.stock, longest)
	d.text("bold end", width-margin, d.y+19, c.gain)
	d.y += 40
}

func (d *drawing) bar(class string, y int, f figure, longest float64) {
	length := max(1, int(barWidth*f.value/longest))
	fmt.Fprintf(&d.body, "<rect class=%q x=\"%d\" y=\"%d\" width=\"%d\" height=\"13\"/>\n", class, barLeft, top+y, length)
	d.text("soft", barLeft+length+6, y+11, f.text)
}

func (d *drawing) String() string { return fmt.Sprintf(frame, width, top+d.y+10, &d.body) }
