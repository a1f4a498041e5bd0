package vfs

import "unsafe"

// BlockSize is what direct I/O needs its memory, offsets and lengths aligned to.
const BlockSize = 4096

// SetDirect asks that f's writes bypass the page cache, or stop doing so. That
// makes a write and Sync cheaper, but durability still needs the Sync. A file
// system that cannot ignores the request, or fails writes with syscall.EINVAL.
func SetDirect(f File, direct bool) {
	if cached, ok := f.(interface{ setDirect(bool) }); ok {
		cached.setDirect(direct)
	}
}

// AlignedBuffer returns size bytes that start at a multiple of BlockSize.
func AlignedBuffer(size int) []byte {
	b := make([]byte, size+BlockSize)
	skip := int(-uintptr(unsafe.Pointer(&b[0])) % BlockSize)
	return b[skip : skip+size : skip+size]
}
