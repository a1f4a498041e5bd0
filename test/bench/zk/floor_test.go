//go:build bench

package zk

import (
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"understudy/internal/vfs"
	"understudy/test/stock"
)

// echoVariable makes this test binary an echo server on the address that it holds.
const echoVariable = "ZK_BENCH_ECHO"

const messageSize = 160 // about that of a 100-byte write

func echo(addr string) {
	listener, err := net.Listen("tcp", addr)
	for err == nil {
		var socket net.Conn
		if socket, err = listener.Accept(); err == nil {
			message := make([]byte, messageSize)
			for _, err := io.ReadFull(socket, message); err == nil; _, err = io.ReadFull(socket, message) {
				_, _ = socket.Write(message)
			}
		}
	}
}

// measureFloor times what no server can avoid: a round trip to another process,
// and a write and fdatasync on blocks that are already allocated.
func measureFloor(r *run, calls int) (roundTrip, flush time.Duration) {
	dir, addr, message := r.TempDir(), stock.Loopback(stock.Port(r)), make([]byte, messageSize)
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), echoVariable+"="+addr, "GOMAXPROCS=1")
	server := stock.Start(r, "echo", filepath.Join(dir, "echo.log"), cmd)
	defer server.Kill()
	server.AwaitPort(addr)
	socket, err := net.Dial("tcp", addr)
	stock.Check(r, err)
	defer socket.Close()
	roundTrip = medianTime(calls, func() {
		_, _ = socket.Write(message)
		_, err := io.ReadFull(socket, message)
		stock.Check(r, err)
	})

	file, err := vfs.Create(vfs.OS, filepath.Join(dir, "log"), 0o600)
	stock.Check(r, err)
	defer file.Close()
	_, err = file.WriteAt(make([]byte, calls*messageSize), 0)
	stock.Check(r, err)
	stock.Check(r, file.Sync())
	var offset int64
	flush = medianTime(calls, func() {
		_, err := file.WriteAt(message, offset)
		stock.Check(r, err)
		stock.Check(r, file.Sync())
		offset += messageSize
	})
	return roundTrip, flush
}
