//go:build dist

package dist

import (
	"debug/elf"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"understudy/test/cluster"
	"understudy/test/stock"
)

func distDir(t *testing.T) string { return filepath.Join(stock.Root(t), "dist") }

// TestArtifacts checks every architecture that was built, whether or not it can run here.
func TestArtifacts(t *testing.T) {
	sh := func(script string, args ...string) string {
		cmd := exec.Command("bash", append([]string{"-eo", "pipefail", "-c", script, "-"}, args...)...)
		cmd.Dir = distDir(t)
		return stock.MustRun(t, cmd)
	}
	sums := sh("sha256sum -c SHA256SUMS")
	for arch, want := range map[string]struct {
		rpm     string
		machine elf.Machine
	}{"amd64": {"x86_64", elf.EM_X86_64}, "arm64": {"aarch64", elf.EM_AARCH64}} {
		if arch == "arm64" && !strings.Contains(sums, arch) {
			t.Log("ARCHES left out", arch)
			continue
		}
		cluster.Contains(t, sums, arch+".tar.gz: OK", arch+".deb: OK", want.rpm+".rpm: OK")
		dir := t.TempDir()
		sh(`mkdir $3/tar $3/deb; tar -C $3/tar --strip-components=1 -xf *-$1.tar.gz; dpkg-deb -x *_$1.deb $3/deb
			diff -r $3/tar/bin $3/deb/usr/bin; diff -r $3/tar/share/understudy $3/deb/usr/share/understudy
			[ $(dpkg-deb -f *_$1.deb Architecture) = $1 ] && [ $(rpm -qp --qf '%{ARCH}' *.$2.rpm) = $2 ]`, arch, want.rpm, dir)
		digests := sh(`rpm -qp --dump *.$1.rpm`, want.rpm)
		for _, program := range []string{"zkfc", "haadmin", "journalnode", "zkserver"} {
			path := filepath.Join(dir, "tar/bin", program)
			cluster.Contains(t, digests, sh(`sha256sum $1`, path)[:64])
			file, err := elf.Open(path)
			stock.Check(t, err)
			if file.Machine != want.machine || slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
				t.Errorf("%s for %s is not a static program for %v", program, arch, want.machine)
			}
			stock.Check(t, file.Close())
		}
	}
}
