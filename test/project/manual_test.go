package project

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fenced      = regexp.MustCompile("(?ms)^```.*?^```$")
	codeSpan    = regexp.MustCompile("`[^`]+`")
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
	link        = regexp.MustCompile(`\]\(([^):]+)\)`) // one with a colon is absolute
	makeCall    = regexp.MustCompile("(?m)(?:^|`|sudo |\\$ )make\\s+([a-z][a-z0-9-]*)")
	makeRule    = regexp.MustCompile(`(?m)^([a-z][a-z0-9-]*):`)
)

func pages(t *testing.T) []string {
	return append(files(t, ".md", "docs"), "README.md", "CHANGELOG.md")
}

// matches returns the first group of each match.
func matches(pattern *regexp.Regexp, text string) (groups []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

// anchors names a page's headings as GitHub does.
func anchors(t *testing.T, page string) (names []string) {
	for _, title := range matches(heading, fenced.ReplaceAllString(read(t, page), "")) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title), ""), " ", "-"))
	}
	return names
}

func TestLinksResolveAndReachEveryPage(t *testing.T) {
	linked := map[string]bool{"README.md": true}
	for _, page := range pages(t) {
		prose := codeSpan.ReplaceAllString(fenced.ReplaceAllString(read(t, page), ""), "")
		for _, href := range matches(link, prose) {
			file, anchor, _ := strings.Cut(href, "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
				linked[target] = true
			}
			if _, err := fs.Stat(root, target); err != nil {
				t.Errorf("%s links to %s: %v", page, href, err)
			} else if anchor != "" && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s links to %s, but %s has no such heading", page, href, target)
			}
		}
	}
	for _, page := range pages(t) {
		if !linked[page] {
			t.Errorf("no page links to %s", page)
		}
	}
}

func TestNamedMakeTargetsExist(t *testing.T) {
	var targets []string
	for _, name := range append(files(t, ".mk", "mk"), "Makefile") {
		targets = append(targets, matches(makeRule, read(t, name))...)
	}
	for _, page := range pages(t) {
		text := read(t, page)
		code := append(fenced.FindAllString(text, -1), codeSpan.FindAllString(fenced.ReplaceAllString(text, ""), -1)...)
		for _, target := range matches(makeCall, strings.Join(code, "\n")) {
			if !slices.Contains(targets, target) {
				t.Errorf("%s names `make %s`, which is no target", page, target)
			}
		}
	}
}
