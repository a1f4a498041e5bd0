//go:build dist

package dist

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"understudy/test/stock"
)

// host is a throwaway machine: systemd in namespaces of its own, where the checkout cannot be seen.
type host struct {
	t    *testing.T
	name string
	init *stock.Process
	// cgroup is where commands that we run there belong.
	cgroup string
}

// newMedia fills the folder that each host has at /mnt.
func newMedia(t *testing.T) string {
	dir := t.TempDir()
	stock.Check(t, os.CopyFS(dir, os.DirFS(distDir(t))))
	stock.Check(t, os.CopyFS(dir, os.DirFS("testdata")))
	hadoop := stock.Hadoop(t)
	stock.Check(t, os.CopyFS(filepath.Join(dir, "classes"), os.DirFS(hadoop[len(hadoop)-1])))
	stock.MustRun(t, exec.Command("cp", filepath.Join(stock.Root(t), "deploy/kubernetes/conf/log4j.properties"), filepath.Join(dir, "classes")))
	stock.MustRun(t, exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(dir, "key")))
	return dir
}

// newCgroup makes a cgroup below our own, so that systemd manages nothing else.
func newCgroup(t *testing.T) string {
	root := "/sys/fs/cgroup"
	var stat unix.Statfs_t
	if stock.Check(t, unix.Statfs(root, &stat)); stat.Type != unix.CGROUP2_SUPER_MAGIC {
		root += "/unified"
	}
	own, err := os.ReadFile("/proc/self/cgroup")
	stock.Check(t, err)
	dir, err := os.MkdirTemp(filepath.Join(root, string(regexp.MustCompile(`(?m)^0::(.*)`).FindSubmatch(own)[1])), "understudy-")
	stock.Check(t, err)
	stock.Check(t, os.Chmod(dir, 0o755))
	t.Cleanup(func() {
		var dirs []string
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				dirs = append(dirs, path)
			}
			return nil
		})
		for _, path := range slices.Backward(dirs) {
			stock.Eventually(t, stock.Patience, "the cgroup to empty", func() error { return os.Remove(path) })
		}
	})
	return dir
}

func intoCgroup(t *testing.T, cmd *exec.Cmd, dir string) (release func()) {
	stock.Check(t, os.MkdirAll(dir, 0o755))
	cgroup, err := os.Open(dir)
	stock.Check(t, err)
	cmd.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(cgroup.Fd())}
	return func() { _ = cgroup.Close() }
}

func boot(t *testing.T, name string, place stock.Host, media string) *host {
	java, err := exec.LookPath("java")
	stock.Check(t, err)
	java, err = filepath.EvalSymlinks(java)
	stock.Check(t, err)
	cmd := place.Place(exec.Command("unshare", "--mount", "--uts", "--ipc", "--cgroup", filepath.Join(media, "boot"), name, t.TempDir()))
	cmd.Env = []string{
		"PATH=" + systemPath, "MEDIA=" + media, "JARS=" + filepath.Dir(stock.Hadoop(t)[0]), "JAVA=" + filepath.Dir(filepath.Dir(java)),
	}
	cgroup := newCgroup(t)
	defer intoCgroup(t, cmd, cgroup)()
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWPID
	h := &host{t, name, stock.Start(t, name, filepath.Join(t.TempDir(), "log"), cmd), filepath.Join(cgroup, "login")}
	h.init.Await("to boot", func() error {
		// Until this exists, a command could still land in this machine's own files.
		_, err := os.Stat(fmt.Sprintf("/proc/%d/root/.layers", h.init.PID()))
		return err
	})
	h.await("systemctl is-active multi-user.target && systemctl is-active sshd")
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s:\n%s", name, h.try("journalctl -q -n 40 --no-hostname; tail -n 8 /tmp/*.log | cut -c 1-300").Stdout)
		}
	})
	return h
}

const systemPath = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// try runs a script as root, in /mnt, until its first failure.
func (h *host) try(script string) stock.Result {
	h.t.Helper()
	cmd := exec.Command("nsenter", "--target", strconv.Itoa(h.init.PID()), "--mount", "--uts", "--ipc", "--net", "--pid", "--cgroup", "--root", "--wd",
		"timeout", "--foreground", fmt.Sprint(stock.Patience.Seconds()), "bash", "-ec", "cd /mnt\n"+script)
	cmd.Env = []string{"PATH=" + systemPath, "HOME=/root"}
	defer intoCgroup(h.t, cmd, h.cgroup)()
	return stock.Run(h.t, cmd)
}

func (h *host) check(script string) (string, error) {
	h.t.Helper()
	r := h.try(script)
	if r.ExitCode != 0 {
		return "", fmt.Errorf("%s: %s\nexited with %d:\n%s\n%s", h.name, script, r.ExitCode, tail(r.Stdout), tail(r.Stderr))
	}
	return strings.TrimSpace(r.Stdout), nil
}

func tail(text string) string { return text[max(0, len(text)-3000):] }

func (h *host) run(script string) string {
	h.t.Helper()
	out, err := h.check(script)
	stock.Check(h.t, err)
	return out
}

func (h *host) await(script string) {
	h.t.Helper()
	h.run("until { " + script + "\n}; do sleep 0.3; done")
}

// expectLog returns a function that waits for a unit to log a match for pattern after this call.
func (h *host) expectLog(unit string) func(pattern string) {
	cursor := h.run("journalctl --sync; journalctl -q -n 0 --show-cursor | sed 's/.*cursor: //'")
	return func(pattern string) {
		h.t.Helper()
		h.await(fmt.Sprintf("journalctl -q -u %s --after-cursor '%s' | grep -E '%s'", unit, cursor, pattern))
	}
}
