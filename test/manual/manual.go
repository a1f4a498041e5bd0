// Package manual reads the commands out of a page under docs/, so that a test
// runs what a reader would.
package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"understudy/test/stock"
)

// Block is a fenced sh block. Its first line is a comment that says where to run it.
type Block struct {
	// Section is the second-level heading above it.
	Section string
	Where   string
	// Commands are the remaining lines.
	Commands []string
}

// Script is the commands as one text.
func (b Block) Script() string { return strings.Join(b.Commands, "\n") }

var part = regexp.MustCompile("(?ms)^## ([^\n]+)$|^```sh\n(.*?)\n```$")

// Read returns the blocks of a page, such as "setup.md", in order.
func Read(t stock.T, page string) (blocks []Block) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(stock.Root(t), "docs", page))
	stock.Check(t, err)
	var section string
	for _, match := range part.FindAllStringSubmatch(string(text), -1) {
		if match[1] != "" {
			section = match[1]
			continue
		}
		lines := strings.Split(match[2], "\n")
		where, ok := strings.CutPrefix(lines[0], "# ")
		if !ok {
			t.Fatalf("%s: no comment says where to run %q", page, lines[0])
		}
		blocks = append(blocks, Block{section, where, lines[1:]})
	}
	if len(blocks) == 0 {
		t.Fatalf("%s has no commands", page)
	}
	return blocks
}
