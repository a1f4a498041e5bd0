package daemon

import (
	"os"
	"path/filepath"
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
			if err := d.Flags.Parse(c.args); err != nil {
				t.Fatal(err)
			}
			err := d.resolve(dir)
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
