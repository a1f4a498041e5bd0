package main

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"understudy/test/stock"
)

func TestChartShowsThePagesFigures(t *testing.T) {
	root := stock.Root(t)
	want, err := chart(os.DirFS(filepath.Join(root, pagesDir)))
	stock.Check(t, err)
	got, err := os.ReadFile(filepath.Join(root, chartFile))
	stock.Check(t, err)
	if string(got) != want {
		t.Errorf("%s is out of date: run `make chart`", chartFile)
	}
}

func TestStockIsDrawnAtItsBest(t *testing.T) {
	pages := fstest.MapFS{"p.md": {Data: []byte("| Other | Ours | A | B |\n|---|---|---|---|\n| r | 9 s | 9 s | 9 s |\n\n" +
		"| T | Ours | A | B |\n|---|---|---|---|\n| r | 250 ms | 2 s | 1,500 ms |\n| bad | soon | 1 s | 1 s |\n")}}
	m := measure{page: "p.md", table: "T", row: "r", stock: []string{"A", "B"}}
	c, err := m.read(pages)
	if err != nil || c.stock.text != "1,500 ms" || c.gain != "6.0x" {
		t.Errorf("got %v, %v", c, err)
	}
	for _, m.row = range []string{"bad", "missing"} {
		if _, err := m.read(pages); err == nil {
			t.Errorf("the row %q was read", m.row)
		}
	}
}
