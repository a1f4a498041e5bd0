// Package workload is a drill's HDFS client: it writes through a failover,
// finds every acknowledged write again, and removes what it wrote.
package workload

import (
	"context"
	"fmt"
	"net"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"understudy/internal/pause"
)

// callTimeout bounds a call. One that meets a promotion waits for it, and if that takes longer is repeated.
const callTimeout = 30 * time.Second

// Workload is one drill's directory.
type Workload struct {
	// Dir is made by Create, below a parent that must exist.
	Dir string
	// Options hold the user and the dial functions, both of which must be set.
	Options hdfs.ClientOptions
}

// with runs use on a fresh client for one NameNode, since a client shuns its
// NameNode for 5 s after any failure. The end of ctx interrupts it.
func (w Workload) with(ctx context.Context, nameNode string, use func(*hdfs.Client) error) error {
	ctx, hangUp := context.WithCancel(ctx)
	options := w.Options
	options.Addresses = []string{nameNode}
	options.NamenodeReadTimeout, options.NamenodeWriteTimeout = callTimeout, callTimeout
	options.NamenodeDialFunc, options.DatanodeDialFunc = bind(ctx, options.NamenodeDialFunc), bind(ctx, options.DatanodeDialFunc)
	client, err := hdfs.NewClient(options)
	if err == nil {
		defer client.Close()
		err = use(client)
	}
	hangUp()
	return err
}

type dialFunc = func(ctx context.Context, network, addr string) (net.Conn, error)

// bind closes dial's connections when ctx ends: the library's calls take no context.
func bind(ctx context.Context, dial dialFunc) dialFunc {
	return func(_ context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr)
		if err == nil {
			context.AfterFunc(ctx, func() { _ = conn.Close() })
		}
		return conn, err
	}
}

// Create makes the directory, for our user alone. It fails if that exists.
func (w Workload) Create(ctx context.Context, nameNode string) error {
	return w.with(ctx, nameNode, func(client *hdfs.Client) error { return client.Mkdir(w.Dir, 0o700) })
}

// entry is one write: an empty directory, which is one edit, or a file of one small block.
type entry struct {
	serial int64
	isFile bool
}

var entryName = regexp.MustCompile(`^(dir|file)-\d+$`)

func (e entry) name() string {
	if e.isFile {
		return "file-" + strconv.FormatInt(e.serial, 10)
	}
	return "dir-" + strconv.FormatInt(e.serial, 10)
}

func (w Workload) path(e entry) string { return path.Join(w.Dir, e.name()) }

func (w Workload) content(e entry) []byte { return []byte(strings.Repeat(w.path(e)+"\n", 64)) }

func (w Workload) write(ctx context.Context, client *hdfs.Client, e entry) error {
	if !e.isFile {
		return client.Mkdir(w.path(e), 0o700)
	}
	file, err := client.Create(w.path(e))
	if err != nil {
		return err
	}
	if err := file.SetDeadline(time.Now().Add(callTimeout)); err != nil {
		return err
	}
	if _, err := file.Write(w.content(e)); err != nil {
		return fmt.Errorf("write %s: %w", w.path(e), err)
	}
	// The DataNodes' word to the NameNode trails their acknowledgement to us.
	for wait := 5 * time.Millisecond; ; wait *= 2 {
		if err = file.Close(); !hdfs.IsErrReplicating(err) || wait > callTimeout || !pause.For(ctx, wait) {
			return err
		}
	}
}
