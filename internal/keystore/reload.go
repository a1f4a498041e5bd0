package keystore

import (
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"go.uber.org/zap"
)

// A watched holds what was last read from a store. Each handshake looks at the file's metadata, which costs far less
// than the handshake does, so there is no timer and no delay.
type watched[T any] struct {
	store Store
	load  func(Store) (T, error)
	log   *zap.Logger

	value atomic.Pointer[T]
	mu    sync.Mutex
	seen  version // at the last attempt
	retry bool    // the last attempt failed for a reason that the metadata may not show
}

func watch[T any](store Store, load func(Store) (T, error), log *zap.Logger) (*watched[T], error) {
	w := &watched[T]{store: store, load: load, log: log}
	w.seen = versionOf(store) // before the read, so that a change during it is noticed
	value, err := load(store)
	if err != nil {
		return nil, err
	}
	w.value.Store(&value)
	return w, nil
}

func (w *watched[T]) get() T {
	// A file system that hangs holds up one handshake only.
	if w.mu.TryLock() {
		w.refresh()
		w.mu.Unlock()
	}
	return *w.value.Load()
}

func (w *watched[T]) refresh() {
	now := versionOf(w.store)
	changed := !slices.EqualFunc(now[:], w.seen[:], sameFile)
	if !changed && !w.retry {
		return
	}
	w.seen = now
	value, err := w.load(w.store)
	_, w.retry = errors.AsType[syscall.Errno](err) // such as a wrong owner, or no descriptors left
	if err == nil {
		w.value.Store(&value)
		w.log.Info("Reloaded certificates", zap.Stringer("store", w.store))
	} else if changed {
		w.log.Error("Keeping the certificates in use: the changed file cannot be loaded", zap.Error(err))
	}
}

// A version is the metadata of a store's files, with nil for one that is missing.
type version [2]os.FileInfo

func versionOf(s Store) (v version) {
	v[0], _ = os.Stat(s.Path)
	if s.KeyPath != "" {
		v[1], _ = os.Stat(s.KeyPath)
	}
	return v
}

func sameFile(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
