//go:build bench

package page_test

import (
	"bytes"
	"cmp"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"

	"understudy/test/stock"
)

// TestScreenshot retakes the README's picture.
func TestScreenshot(t *testing.T) {
	stock.Binary(t, "haadmin")
	r := startCluster(t)
	for range 6 {
		r.drill()
	}
	b := openBrowser(t)
	run(b, chromedp.Navigate(urlOf(r.Controllers[0], "/")))
	b.await("#verdict", "Failover is possible")
	b.await("#drills", "the last 6 drills")
	b.look("six-drills")
	height := run(b, chromedp.Evaluate[int64]("document.getElementById('history').offsetTop"))
	run(b, chromedp.EmulateViewport(wide, height))
	full, err := png.Decode(bytes.NewReader(run(b, chromedp.CaptureScreenshot())))
	stock.Check(t, err)
	var small bytes.Buffer
	stock.Check(t, (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&small, withPalette(full)))
	stock.WriteFile(t, filepath.Join(stock.Root(t), "docs", "images", "page.png"), small.String())
}

// withPalette keeps the 256 commonest colours.
func withPalette(full image.Image) image.Image {
	bounds, uses := full.Bounds(), map[color.Color]int{}
	for y := range bounds.Dy() {
		for x := range bounds.Dx() {
			uses[full.At(x, y)]++
		}
	}
	colours := slices.SortedFunc(maps.Keys(uses), func(a, b color.Color) int { return cmp.Compare(uses[b], uses[a]) })
	small := image.NewPaletted(bounds, colours[:min(256, len(colours))])
	draw.Draw(small, bounds, full, bounds.Min, draw.Src)
	return small
}
