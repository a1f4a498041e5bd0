package journal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"understudy/internal/daemon"
	"understudy/internal/daemon/web"
	"understudy/internal/ipc"
	"understudy/internal/keystore"
	"understudy/internal/vfs"
	"understudy/journal/store"
)

const maxJournals = 1000

// Node is a JournalNode: any number of journals behind one RPC port and a web server.
type Node struct {
	config  Config
	log     *zap.Logger
	fs      vfs.FS
	started time.Time

	rpcListener  net.Listener
	rpc          *ipc.Server
	calls        callStats
	webPorts     []webPort
	web          http.Handler
	certificates *keystore.TLS // nil without HTTPS

	// upkeep runs each journal's background work until ctx ends.
	ctx    context.Context
	upkeep sync.WaitGroup

	mu       sync.RWMutex
	journals map[string]*served
}

// served is a journal with what the node keeps beside it.
type served struct {
	*store.Journal
	quorum   Quorum
	root     string
	log      *zap.Logger
	syncs    latencies
	scrubbed atomic.Int64 // when the last full scrub ended, in Unix seconds
	// Each holds at most one wake-up.
	choresDue, syncDue chan struct{}
}

// diskSpace returns the bytes that a user other than root may still write beside the journal, and all there are.
func (j *served) diskSpace() (free, total int64, err error) {
	var s syscall.Statfs_t
	if err = syscall.Statfs(j.root, &s); errors.Is(err, os.ErrNotExist) { // not formatted
		err = syscall.Statfs(filepath.Dir(j.root), &s)
	}
	return int64(s.Bavail * uint64(s.Bsize)), int64(s.Blocks * uint64(s.Bsize)), err
}

// Serve runs the node until ctx ends, and leaves its journals durable and unlocked.
func (n *Node) Serve(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	group, ctx := errgroup.WithContext(ctx)
	n.ctx = ctx
	defer func() {
		cancel()
		err = errors.Join(err, n.close())
	}()
	if err := n.openJournals(); err != nil {
		return err
	}

	for _, port := range n.webPorts {
		group.Go(func() error { return web.ServeTLS(ctx, port.Listener, port.tls, n.web, n.log) })
	}
	group.Go(func() error { return n.rpc.Serve(ctx, n.rpcListener) })
	n.log.Info("the JournalNode is serving", zap.String("rpc", n.RPCAddr()), zap.String("web", n.WebURL()))
	daemon.Ready(ctx, n.log, n.alive)
	return group.Wait()
}

// alive returns once no journal is stuck in a call. One that is unformatted or out of service is not stuck.
func (n *Node) alive(context.Context) error {
	for _, j := range n.all() {
		j.Touch()
	}
	return nil
}

func (n *Node) close() (err error) {
	n.closePorts()
	journals := n.all() // no journal is added once ctx has ended
	n.upkeep.Wait()
	for _, j := range journals {
		err = errors.Join(err, j.Close())
	}
	return err
}

// openJournals loads the journals whose place is certain, so that the first
// recovery does not have to scan them. One that is damaged does not stop the others.
func (n *Node) openJournals() error {
	dirs := maps.Clone(n.config.NameserviceDirs)
	if len(dirs) == 0 {
		dirs = map[string]string{"": n.config.EditsDir}
		if err := vfs.MkdirAll(n.fs, n.config.EditsDir, 0o755); err != nil {
			return fmt.Errorf("dfs.journalnode.edits.dir: %w", err)
		}
	}
	// In a federation, a configured journal may belong to other JournalNodes, and
	// two nameservices may use one id. Then only a NameNode's call can tell.
	uses := map[string]int{}
	for _, q := range n.config.Quorums {
		uses[q.JournalID]++
	}
	for _, q := range n.config.Quorums {
		if _, err := n.fs.Stat(n.config.root(q)); len(n.config.Quorums) == 1 || err == nil && uses[q.JournalID] == 1 {
			_, _ = n.journal(q.JournalID, q.Nameservice, false) // a bad id fails its callers
		}
	}
	for nameservice, dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if uses[entry.Name()] == 0 && entry.Name() != "lost+found" {
				_, _ = n.journal(entry.Name(), nameservice, false)
			}
		}
	}
	for _, j := range n.all() {
		if _, err := j.Identity(); errors.Is(err, vfs.ErrLocked) || errors.Is(err, os.ErrPermission) {
			return fmt.Errorf("journal %s: %w", j.ID(), err)
		} else if store.IsNotFormatted(err) {
			j.log.Info("the journal is not formatted: it waits for `hdfs namenode -format`, -initializeSharedEdits or `journalnode join`")
		}
	}
	return nil
}

func (n *Node) all() []*served {
	n.mu.RLock()
	defer n.mu.RUnlock()
	return slices.SortedFunc(maps.Values(n.journals), func(a, b *served) int { return strings.Compare(a.ID(), b.ID()) })
}

func (n *Node) known(id []byte) *served {
	n.mu.RLock()
	defer n.mu.RUnlock()
	return n.journals[string(id)]
}

func checkJournalID(id string) error {
	if id == "" || len(id) > 255 || strings.HasPrefix(id, ".") || strings.ContainsAny(id, "/\x00") {
		return ipc.Errorf(store.ClassIllegalArgument, "bad journal id: %.300q", id)
	}
	return nil
}

// journal returns the journal with this id. Merely asking about one that does
// not exist leaves nothing behind, on disk or in memory.
func (n *Node) journal(id, nameservice string, create bool) (*served, error) {
	if j := n.known([]byte(id)); j != nil {
		return j, nil
	}
	if err := checkJournalID(id); err != nil {
		return nil, err
	}
	q, configured := n.config.quorum(id, nameservice)
	root := n.config.root(q)
	if info, err := n.fs.Stat(root); !create && !configured && (err != nil || !info.IsDir()) {
		return nil, &store.Refusal{Class: store.ClassNotFormatted, Message: fmt.Sprintf("Journal %s not formatted ; journal id: %s", root, id)}
	}

	n.mu.Lock()
	defer n.mu.Unlock()
	if n.ctx.Err() != nil {
		return nil, errors.New("the JournalNode is stopping")
	}
	if j := n.journals[id]; j != nil {
		return j, nil
	}
	if len(n.journals) >= maxJournals {
		return nil, fmt.Errorf("this JournalNode serves its limit of %d journals: delete the directories of unused ones, and restart it", maxJournals)
	}
	j := &served{quorum: q, root: root, log: n.log.With(zap.String("journal", id)), choresDue: make(chan struct{}, 1), syncDue: make(chan struct{}, 1)}
	j.Journal = store.New(n.fs, id, root, store.Options{
		Log:        n.log,
		Perm:       n.config.Perm,
		CacheBytes: n.config.CacheBytes,
		OnChores:   func() { wake(j.choresDue) },
		OnGap:      func() { wake(j.syncDue) },
		OnSync:     j.syncs.add,
	})
	n.journals[id] = j
	n.startUpkeep(j)
	return j, nil
}
