package vfs

// Evict asks that f's synced contents be dropped from the page cache, so that
// the next read shows what the disk holds.
func Evict(f File) {
	if cached, ok := f.(interface{ evict() }); ok {
		cached.evict()
	}
}

// SetLossySync makes a failed Sync behave as on Linux: what it should have
// written stays readable until Evict or PowerLoss, but no later Sync writes it.
func (m *Mem) SetLossySync(lossy bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lossySync = lossy
}

func (f *memFile) evict() {
	f.m.mu.Lock()
	defer f.m.mu.Unlock()
	if n := f.inode; f.usable(OpRead) == nil && len(n.unsynced) == 0 {
		n.revertFile(nil)
	}
}
