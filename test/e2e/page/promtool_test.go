package page_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"understudy/test/stock"
)

// unpackPromtool takes the program out of Debian's package. Installing that would need
// root, and start a Prometheus server. Newer releases have promtool in a package of its own.
const unpackPromtool = `
mkdir -p lists/partial
apt="-qq -o Dir::State::lists=$PWD/lists -o Dir::Cache=$PWD/lists -o APT::Sandbox::User=$(id -un)"
apt-get $apt update
apt-get $apt download promtool || apt-get $apt download prometheus
dpkg-deb --fsys-tarfile ./*.deb | tar -x --strip-components=3 ./usr/bin/promtool
rm -r lists ./*.deb
`

func findPromtool(t *testing.T) string {
	if path, err := exec.LookPath("promtool"); err == nil {
		return path
	}
	if _, err := exec.LookPath("apt-get"); err != nil {
		t.Fatal("put promtool, which comes with Prometheus, on PATH")
	}
	return filepath.Join(stock.Cached(t, "promtool", func(dir string) {
		cmd := exec.Command("sh", "-ec", unpackPromtool)
		cmd.Dir, cmd.Stderr = dir, os.Stderr
		stock.Check(t, cmd.Run())
	}), "promtool")
}
