// Package peer reads a journal from another JournalNode, Hadoop's or ours.
package peer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"understudy/internal/ipc"
	"understudy/internal/qjournalpb"
	"understudy/journal/pace"
	"understudy/journal/segment"
	"understudy/journal/store"
)

const (
	connectTimeout = 5 * time.Second
	callTimeout    = 20 * time.Second
)

// Options say which journal a [Peer] reads, and how.
type Options struct {
	JournalID   string
	Nameservice string // may be empty
	IPC         ipc.ClientOptions
	HTTP        *http.Client
	// Stall ends a download from a server that is silent for this long.
	Stall time.Duration
	Limit *pace.Limit
}

// Peer is one journal on one JournalNode. It keeps no connection, so each call
// resolves the host's name afresh. It is not safe for concurrent use.
type Peer struct {
	address string
	options Options
	// Where it serves segments, from the last answer that said.
	scheme string
	port   uint32
}

// New returns the journal on the JournalNode whose RPC address is host:port.
func New(address string, options Options) *Peer { return &Peer{address: address, options: options} }

func (p *Peer) String() string { return p.address }

func call[Req, Resp proto.Message](ctx context.Context, p *Peer, method ipc.Method[Req, Resp], request Req) (Resp, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	options := p.options.IPC
	options.ConnectTimeout = connectTimeout
	client := ipc.NewClient(p.address, method.Protocol, options)
	defer client.Close()
	return method.Call(ctx, client, request)
}

func (p *Peer) ref() *qjournalpb.JournalRef {
	ref := &qjournalpb.JournalRef{Jid: &qjournalpb.JournalId{Identifier: &p.options.JournalID}}
	if p.options.Nameservice != "" {
		ref.Nameservice = &p.options.Nameservice
	}
	return ref
}

// locate notes where the peer serves segments. The host stays the configured one, whatever the peer says.
func (p *Peer) locate(fromURL string, port uint32) {
	if p.scheme, p.port = "http", port; strings.HasPrefix(fromURL, "https:") {
		p.scheme = "https"
	}
}

// Promised returns the peer's promised epoch.
func (p *Peer) Promised(ctx context.Context) (int64, error) {
	state, err := call(ctx, p, qjournalpb.GetJournalState, p.ref())
	if denial := err; ipc.IsDenied(denial) { // Service authorization keeps that call for NameNodes.
		if state, err = call(ctx, p, qjournalpb.GetJournalStateFromJournal, p.ref()); ipc.IsClass(err, ipc.ClassNoSuchMethod) {
			err = fmt.Errorf("%w; Hadoop's JournalNode tells its epoch only to a NameNode, so kinit as this host's NameNode principal and use `journalnode join --kinit`", denial)
		}
	}
	if err != nil {
		return 0, err
	}
	p.locate(state.GetFromUrl(), state.GetHttpPort())
	return int64(state.GetPromisedEpoch()), nil
}

// Finalized lists the peer's finalized segments.
func (p *Peer) Finalized(ctx context.Context) (store.Manifest, error) {
	ref := p.ref()
	request := &qjournalpb.GetEditLogManifestRequest{Jid: ref.Jid, Nameservice: ref.Nameservice, SinceTxid: new(uint64)}
	response, err := call(ctx, p, qjournalpb.GetEditLogManifestFromJournal, request)
	if ipc.IsClass(err, ipc.ClassNoSuchProtocol) || ipc.IsDenied(err) { // Hadoop 2, or we have a NameNode's ticket
		first := err
		if response, err = call(ctx, p, qjournalpb.GetEditLogManifest, request); ipc.IsDenied(err) && ipc.IsDenied(first) {
			err = first
		}
	}
	if err != nil {
		return store.Manifest{}, err
	}
	p.locate(response.GetFromUrl(), response.GetHttpPort())
	entries := response.GetManifest().GetSegments()
	m := store.Manifest{Segments: make([]segment.Info, 0, len(entries)), Committed: int64(response.GetManifest().GetCommittedTxid())}
	for _, e := range entries {
		if s := (segment.Info{Start: int64(e.GetStartTxid()), End: int64(e.GetEndTxid())}); !e.GetInProgress() && s.Start > 0 && !s.Empty() {
			m.Segments = append(m.Segments, s)
		}
	}
	return m, nil
}

// Open reads a finalized segment. Promised or Finalized must have answered first.
func (p *Peer) Open(ctx context.Context, id store.Identity, start int64) (io.ReadCloser, error) {
	host, _, err := net.SplitHostPort(p.address)
	if err != nil {
		return nil, err
	}
	u := url.URL{Scheme: p.scheme, Host: net.JoinHostPort(host, fmt.Sprint(p.port)), Path: SegmentPath}
	u.RawQuery = url.Values{
		"jid":          {p.options.JournalID},
		"segmentTxId":  {fmt.Sprint(start)},
		"storageInfo":  {id.String()},
		"inProgressOk": {"false"},
	}.Encode()
	return Download(ctx, p.options.HTTP, u.String(), p.options.Stall, p.options.Limit)
}

// IdentityFromWire converts a StorageInfo, whose signed fields travel unsigned.
func IdentityFromWire(s *qjournalpb.StorageInfo) store.Identity {
	return store.Identity{
		Layout: int32(s.GetLayout()), NamespaceID: int32(s.GetNamespaceId()), ClusterID: s.GetClusterId(), CTime: int64(s.GetCtime()),
	}
}

// IdentityToWire reverses [IdentityFromWire].
func IdentityToWire(id store.Identity) *qjournalpb.StorageInfo {
	return &qjournalpb.StorageInfo{
		Layout: new(uint32(id.Layout)), NamespaceId: new(uint32(id.NamespaceID)), ClusterId: &id.ClusterID, Ctime: new(uint64(id.CTime)),
	}
}

// Identity returns the peer's VERSION. Promised or Finalized must have answered first.
func (p *Peer) Identity(ctx context.Context) (store.Identity, error) {
	info, err := call(ctx, p, qjournalpb.GetStorageInfo, p.ref())
	switch {
	case ipc.IsClass(err, ipc.ClassNoSuchMethod) || ipc.IsClass(err, ipc.ClassNoSuchProtocol) || ipc.IsDenied(err):
		return p.identityBefore35(ctx)
	case err == nil && info.GetNamespaceId() == 0:
		err = errors.New("not formatted")
	}
	return IdentityFromWire(info), err
}

var statedIdentity = regexp.MustCompile(`[Tt]his node has namespaceId '(-?\d+)'? and clusterId '(.*?)' but the requesting node`)

// identityBefore35 is for Hadoop before 3.5, which has no call for its ids but
// states them when a download names the wrong ones. Ours does too, for a caller
// with a NameNode's ticket.
func (p *Peer) identityBefore35(ctx context.Context) (store.Identity, error) {
	ctime, err := call(ctx, p, qjournalpb.GetJournalCTime, p.ref())
	if err != nil {
		return store.Identity{}, err
	}
	body, err := p.Open(ctx, store.Identity{ClusterID: "unknown"}, 0)
	if err == nil {
		err = errors.Join(errors.New("it serves any namespace"), body.Close())
	}
	if refused, ok := errors.AsType[*refusedError](err); ok {
		if match := statedIdentity.FindStringSubmatch(refused.text); match != nil {
			if id, err := strconv.ParseInt(match[1], 10, 32); err == nil && id != 0 {
				return store.Identity{NamespaceID: int32(id), ClusterID: match[2], CTime: ctime.GetCtime()}, nil
			}
		}
	}
	return store.Identity{}, fmt.Errorf("cannot learn its namespace and cluster ids: %w", err)
}
