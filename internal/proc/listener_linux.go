package proc

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// FindListener returns the process that listens on one of addrs (the addresses
// of one name), or failing that on the wildcard address and the same port.
// Where a child has inherited the socket, it returns the oldest holder.
//
// It reads every visible process's descriptors, so keep the result.
func FindListener(addrs ...netip.AddrPort) (*Process, error) {
	sockets, err := listeningSockets(addrs)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCannotSee, err)
	}
	if len(sockets) == 0 {
		return nil, ErrNoListener
	}
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCannotSee, err)
	}
	var oldest *Process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		p, err := Open(pid)
		if err != nil {
			continue
		}
		if (oldest == nil || p.StartTime < oldest.StartTime) && p.holds(sockets) {
			oldest, p = p, oldest
		}
		if p != nil {
			p.Close()
		}
	}
	if oldest == nil {
		return nil, fmt.Errorf("%w that listens on %v: it is another user's, or in another PID namespace", ErrCannotSee, addrs)
	}
	return oldest, nil
}

func (p *Process) holds(sockets []string) bool {
	fds, _ := p.list("fd") // unreadable means not ours to see
	return slices.ContainsFunc(fds, func(fd string) bool {
		link, _ := p.dir.Readlink("fd/" + fd)
		return slices.Contains(sockets, link)
	})
}

// listeningSockets returns names as they appear in /proc/PID/fd.
func listeningSockets(addrs []netip.AddrPort) ([]string, error) {
	var exact, wildcard []string
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		err := eachListener(table, func(local netip.AddrPort, inode string) {
			for _, addr := range addrs {
				switch {
				case addr.Port() != local.Port():
				case addr.Addr().Unmap().WithZone("") == local.Addr():
					exact = append(exact, "socket:["+inode+"]")
				case local.Addr().IsUnspecified():
					wildcard = append(wildcard, "socket:["+inode+"]")
				}
			}
		})
		noIPv6 := strings.HasSuffix(table, "6") && errors.Is(err, fs.ErrNotExist)
		if err != nil && !noIPv6 {
			return nil, err
		}
	}
	if len(exact) > 0 {
		return exact, nil
	}
	return wildcard, nil
}

func eachListener(table string, visit func(local netip.AddrPort, inode string)) error {
	const localField, stateField, inodeField, listen = 1, 3, 9, "0A"
	file, err := os.Open(table)
	if err != nil {
		return err
	}
	defer file.Close()
	rows := bufio.NewScanner(file)
	rows.Scan() // the heading
	for rows.Scan() {
		fields := strings.Fields(rows.Text())
		if len(fields) <= inodeField || fields[stateField] != listen {
			break // listeners come first, and a busy NameNode has many connections
		}
		local, err := parseSocketAddr(fields[localField])
		if err != nil {
			return fmt.Errorf("%s: %w", table, err)
		}
		visit(local, fields[inodeField])
	}
	return rows.Err()
}

// parseSocketAddr reads ADDRESS:PORT in hex, the address as native 32-bit words.
func parseSocketAddr(text string) (netip.AddrPort, error) {
	addrText, portText, _ := strings.Cut(text, ":")
	raw, addrErr := hex.DecodeString(addrText)
	port, portErr := strconv.ParseUint(portText, 16, 16)
	for word := raw; len(word) >= 4; word = word[4:] {
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	addr, ok := netip.AddrFromSlice(raw)
	if !ok || addrErr != nil || portErr != nil {
		return netip.AddrPort{}, fmt.Errorf("bad socket address %q", text)
	}
	return netip.AddrPortFrom(addr.Unmap(), uint16(port)), nil
}
