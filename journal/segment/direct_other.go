//go:build !linux

package segment

const directIO = 0
