package daemon

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestSettings(t *testing.T) {
	const file = "zkfc:\n  fence-timeout: 3s\njournalnode:\n  other: 1\n"
	for _, c := range []struct {
		name, yaml, env string
		args            []string
		want            time.Duration
		wantErr         string
	}{
		{name: "default", want: time.Minute},
		{name: "file", yaml: file, want: 3 * time.Second},
		{name: "file from Windows", yaml: "\ufeff" + strings.ReplaceAll(file, "\n", "\r\n"), want: 3 * time.Second},
		{name: "empty section", yaml: "zkfc:\n", want: time.Minute},
		{name: "variable over file", yaml: file, env: "4s", want: 4 * time.Second},
		{name: "flag over variable", yaml: file, env: "4s", args: []string{"--fence-timeout=5s"}, want: 5 * time.Second},
		{name: "misspelt setting", yaml: "zkfc:\n  fence-timout: 3s\n", wantErr: `no setting "fence-timout"`},
		{name: "no section", yaml: "fence-timeout: 3s\n", wantErr: "is not a section"},
		{name: "no unit", yaml: "zkfc:\n  fence-timeout: 3\n", wantErr: "understudy.yaml: zkfc.fence-timeout"},
		{name: "list", yaml: "zkfc:\n  fence-timeout: [3s, 4s]\n", wantErr: "not a list"},
		{name: "bad variable", env: "soon", wantErr: "UNDERSTUDY_FENCE_TIMEOUT"},
		{name: "broken file", yaml: "zkfc: [", wantErr: "understudy.yaml"},
		{name: "document marks", yaml: "---\n" + file + "---\n", want: 3 * time.Second},
		{name: "second document", yaml: "haadmin:\n---\n" + file, wantErr: "line 2 starts a second document"},
		{name: "yes", yaml: "zkfc:\n  switch: yes\n", wantErr: "zkfc.switch: give true or false"},
		{name: "named file missing", args: []string{"--settings=absent.yaml"}, wantErr: "absent.yaml"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			if c.yaml != "" {
				if err := os.WriteFile(filepath.Join(dir, settingsName), []byte(c.yaml), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			t.Setenv("UNDERSTUDY_FENCE_TIMEOUT", c.env)
			d := New("zkfc")
			got := d.Flags.Duration("fence-timeout", time.Minute, "")
			d.Flags.Bool("switch", false, "")
			if err := d.Flags.Parse(c.args); err != nil {
				t.Fatal(err)
			}
			err := d.Load(dir)
			if c.wantErr != "" {
				if err == nil || !strings.Contains(err.Error(), c.wantErr) {
					t.Fatalf("error %v, want one with %q", err, c.wantErr)
				}
			} else if err != nil || *got != c.want {
				t.Fatalf("got %v, %v; want %v", *got, err, c.want)
			}
		})
	}
}

func TestLists(t *testing.T) {
	for _, c := range []struct {
		name, yaml, env, wantErr string
		want                     []string
	}{
		{name: "default", want: []string{"default"}},
		{name: "dates", yaml: `[2027-12-24, "2027-12-25", 2027-12-30..2028-01-02]`, want: []string{"2027-12-24", "2027-12-25", "2027-12-30..2028-01-02"}},
		{name: "one date", yaml: "2027-12-24", want: []string{"2027-12-24"}},
		{name: "a time", yaml: "[2027-12-24T18:00:00+01:00]", want: []string{"2027-12-24T18:00:00+01:00"}},
		{name: "commands", yaml: "\n  - page a,b\n  - 'echo role: active'\n  - true", want: []string{"page a,b", "echo role: active", "true"}},
		{name: "empty", yaml: "[]"},
		{name: "variable over file", yaml: "[a]", env: "b,c", want: []string{"b", "c"}},
		{name: "unquoted colon", yaml: "\n  - a\n  - echo role: active", wantErr: "zkfc.items: item 2: give plain text, in quotes"},
		{name: "blank item", yaml: "\n  - a\n  -", wantErr: "item 2: it is empty"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.WriteFile(filepath.Join(dir, settingsName), []byte("zkfc:\n  items: "+c.yaml+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
			t.Setenv("UNDERSTUDY_ITEMS", c.env)
			d := New("zkfc")
			got := d.Flags.StringSlice("items", []string{"default"}, "")
			err := d.Load(dir)
			if c.wantErr != "" {
				if err == nil || !strings.Contains(err.Error(), c.wantErr) {
					t.Fatalf("error %v, want one with %q", err, c.wantErr)
				}
			} else if err != nil || !slices.Equal(*got, c.want) {
				t.Fatalf("got %q, %v; want %q", *got, err, c.want)
			}
		})
	}
}
