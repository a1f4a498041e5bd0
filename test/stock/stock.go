// Package stock runs the real things that we are judged against: Hadoop and
// ZooKeeper from Maven, and Java programs of our own that call them. It also
// runs our binaries, so that both sides are started and measured alike.
package stock

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// T is the part of testing.TB that the harness needs; the demo has its own.
type T interface {
	Helper()
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
	Cleanup(func())
	Failed() bool
	TempDir() string
}

// Check fails t if err is not nil.
func Check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// CacheDir returns a folder, made if need be, under UNDERSTUDY_CACHE or else
// under the user's cache. Anything in it can be fetched or built again.
func CacheDir(t T, elem ...string) string {
	t.Helper()
	root := os.Getenv("UNDERSTUDY_CACHE")
	if root == "" {
		user, err := os.UserCacheDir()
		Check(t, err)
		root = filepath.Join(user, "understudy")
	}
	dir := filepath.Join(append([]string{root}, elem...)...)
	Check(t, os.MkdirAll(dir, 0o755))
	return dir
}

// WriteFile writes a file and the folders above it.
func WriteFile(t T, path, content string) {
	t.Helper()
	Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Check(t, os.WriteFile(path, []byte(content), 0o644))
}

// Eventually polls until check returns nil, and fails t with check's last
// error if that takes longer than limit.
func Eventually(t T, limit time.Duration, what string, check func() error) {
	t.Helper()
	deadline := time.Now().Add(limit)
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s: %v", limit, what, err)
		}
		time.Sleep(pause)
	}
}

func lockFile(t T, path string) *os.File {
	t.Helper()
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o644)
	Check(t, err)
	if syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		t.Logf("waiting for another run to release %s", path)
		Check(t, syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
	}
	return file
}

var exclusive struct {
	sync.Mutex
	holders int
	file    *os.File
}

// Exclusive keeps other processes' clusters and benchmarks from running until
// t ends. Calls within one process share the lock.
func Exclusive(t T) {
	t.Helper()
	exclusive.Lock()
	defer exclusive.Unlock()
	if exclusive.holders == 0 {
		exclusive.file = lockFile(t, filepath.Join(CacheDir(t), "cluster.lock"))
	}
	exclusive.holders++
	t.Cleanup(func() {
		exclusive.Lock()
		defer exclusive.Unlock()
		if exclusive.holders--; exclusive.holders == 0 {
			_ = exclusive.file.Close()
		}
	})
}

// Cached returns the cache folder called name, calling fill on it first unless
// an earlier fill ran to its end.
func Cached(t T, name string, fill func(dir string)) string {
	t.Helper()
	dir := CacheDir(t, name)
	defer lockFile(t, dir+".lock").Close()
	done := filepath.Join(dir, ".complete")
	if _, err := os.Stat(done); err != nil {
		Check(t, os.RemoveAll(dir))
		fill(CacheDir(t, name))
		WriteFile(t, done, "")
	}
	return dir
}

// Root returns the top of the checkout.
func Root(t T) string {
	t.Helper()
	return filepath.Dir(strings.TrimSpace(MustRun(t, exec.Command("go", "env", "GOMOD"))))
}

var built sync.Map // program -> path

// Binary returns the path of one of our programs: in UNDERSTUDY_BIN if that is
// set, and otherwise freshly built from the checkout.
func Binary(t T, program string) string {
	t.Helper()
	if dir := os.Getenv("UNDERSTUDY_BIN"); dir != "" {
		return filepath.Join(dir, program)
	}
	if path, ok := built.Load(program); ok {
		return path.(string)
	}
	root := Root(t)
	MustRun(t, exec.Command("make", "-s", "-C", root, "bin/"+program))
	path := filepath.Join(root, "bin", program)
	built.Store(program, path)
	return path
}
