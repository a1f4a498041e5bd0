package journal

import (
	"context"
	"io"
	"math"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"google.golang.org/protobuf/proto"

	"understudy/internal/hadooppb"
	"understudy/internal/ipc"
	pb "understudy/internal/qjournalpb"
	"understudy/journal/peer"
	"understudy/journal/store"
)

// defaultLayout is Hadoop 3.4's, for a writer that names none.
const defaultLayout = -67

type empty = *hadooppb.Empty

var done = new(hadooppb.Empty)

// A request names its journal directly, or in the RequestInfo of a writer.
type (
	journalRequest interface {
		proto.Message
		GetJid() *pb.JournalId
	}
	writerRequest interface {
		proto.Message
		GetInfo() *pb.RequestInfo
	}
)

// handleJournal serves a call on a goroutine of its own: a NameNode's reads share a
// connection with its writes, and must not hold them up.
func handleJournal[Req journalRequest, Resp proto.Message](n *Node, s *ipc.Server, m ipc.Method[Req, Resp], f func(*served, Req) (Resp, error)) {
	ipc.Handle(s, m, func(_ context.Context, req Req) (resp Resp, err error) {
		var nameservice string
		if named, ok := journalRequest(req).(interface{ GetNameservice() string }); ok {
			nameservice = named.GetNameservice()
		}
		j, err := n.journal(req.GetJid().GetIdentifier(), nameservice, m.Name == pb.Format.Name)
		if err != nil {
			return resp, err
		}
		return f(j, req)
	})
}

// writerHandler adapts f to the calls that carry an epoch.
func writerHandler[Req writerRequest, Resp proto.Message](
	n *Node, f func(context.Context, *served, store.Request, Req) (Resp, error),
) func(context.Context, Req) (Resp, error) {
	return func(ctx context.Context, req Req) (resp Resp, err error) {
		info := req.GetInfo()
		j, err := n.journal(info.GetJid().GetIdentifier(), info.GetNameservice(), false)
		if err != nil {
			return resp, err
		}
		r := store.Request{Epoch: int64(info.GetEpoch()), Serial: int64(info.GetSerial()), Committed: store.NoTxid}
		if info.CommittedTxid != nil {
			r.Committed = int64(info.GetCommittedTxid())
		}
		return f(ctx, j, r, req)
	}
}

func (n *Node) newRPCServer() *ipc.Server {
	// A writer that is refused asks again every second.
	failures := n.log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, time.Minute, 3, 0)
	}))
	observe := func(method string, took time.Duration, err error) {
		n.calls.add(method, took, err)
		if err != nil && method != pb.GetJournaledEdits.Name { // whose misses are routine
			failures.Warn("refused "+method, zap.Error(err))
		}
	}
	s := ipc.NewServer(n.config.Credentials.IPCServer(ipc.ServerOptions{Logger: n.log, MaxFrameBytes: n.config.MaxRequestBytes, Observe: observe}))
	n.handleWrites(s)
	n.handleRecovery(s)
	n.handleReads(s)
	n.handleAdministration(s)
	return s
}

func (n *Node) handleWrites(s *ipc.Server) {
	ipc.HandleWire(s, pb.Journal, func(_ context.Context, wire []byte) (empty, error) {
		call, err := decodeJournalCall(wire)
		if err != nil {
			return nil, err
		}
		j := n.known(call.journalID)
		if j == nil {
			if j, err = n.journal(string(call.journalID), string(call.nameservice), false); err != nil {
				return nil, err
			}
		}
		return done, j.Append(call.request, call.batch)
	})
	ipc.HandleInline(s, pb.Heartbeat, writerHandler(n,
		func(_ context.Context, j *served, r store.Request, _ *pb.HeartbeatRequest) (empty, error) {
			return done, j.Heartbeat(r)
		}))
	ipc.HandleInline(s, pb.StartLogSegment, writerHandler(n,
		func(_ context.Context, j *served, r store.Request, req *pb.StartLogSegmentRequest) (empty, error) {
			layout := int32(defaultLayout)
			if req.Layout != nil {
				layout = req.GetLayout()
			}
			return done, j.StartSegment(r, int64(req.GetTxid()), layout)
		}))
	ipc.HandleInline(s, pb.FinalizeLogSegment, writerHandler(n,
		func(_ context.Context, j *served, r store.Request, req *pb.FinalizeLogSegmentRequest) (empty, error) {
			return done, j.FinalizeSegment(r, int64(req.GetStartTxid()), int64(req.GetEndTxid()))
		}))
	ipc.HandleInline(s, pb.PurgeLogs, writerHandler(n,
		func(_ context.Context, j *served, r store.Request, req *pb.PurgeLogsRequest) (empty, error) {
			return done, j.Purge(r, int64(req.GetMinTxidToKeep()))
		}))
}

func (n *Node) handleRecovery(s *ipc.Server) {
	state := func(j *served, _ *pb.JournalRef) (*pb.GetJournalStateResponse, error) {
		promised, err := j.Promised()
		port, url := n.advertised()
		return &pb.GetJournalStateResponse{PromisedEpoch: new(uint64(promised)), HttpPort: port, FromUrl: url}, err
	}
	handleJournal(n, s, pb.GetJournalState, state)
	handleJournal(n, s, pb.GetJournalStateFromJournal, state)
	handleJournal(n, s, pb.NewEpoch, func(j *served, req *pb.NewEpochRequest) (*pb.NewEpochResponse, error) {
		last, err := j.NewEpoch(peer.IdentityFromWire(req.GetNamespace().GetStorage()), int64(req.GetEpoch()))
		return &pb.NewEpochResponse{LastSegmentTxid: optional(last, store.NoTxid)}, err
	})
	ipc.HandleInline(s, pb.PrepareRecovery, writerHandler(n,
		func(_ context.Context, j *served, r store.Request, req *pb.PrepareRecoveryRequest) (*pb.PrepareRecoveryResponse, error) {
			p, err := j.PrepareRecovery(r, int64(req.GetSegmentTxid()))
			resp := &pb.PrepareRecoveryResponse{
				AcceptedInEpoch: optional(p.AcceptedInEpoch, 0),
				WriterEpoch:     new(uint64(p.WriterEpoch)),
				CommittedTxid:   optional(p.Committed, store.NoTxid),
			}
			if p.Segment.Start > 0 {
				resp.Segment = store.SegmentToWire(p.Segment)
			}
			return resp, err
		}))
	ipc.Handle(s, pb.AcceptRecovery, writerHandler(n,
		func(ctx context.Context, j *served, r store.Request, req *pb.AcceptRecoveryRequest) (empty, error) {
			return done, j.AcceptRecovery(r, store.SegmentFromWire(req.GetSegment()), func() (io.ReadCloser, error) {
				if err := n.config.vouch(ctx, req.GetFromUrl()); err != nil {
					return nil, err
				}
				return peer.Download(ctx, n.config.Credentials.http, req.GetFromUrl(), n.config.RecoveryTimeout, nil)
			})
		}))
}

func (n *Node) handleReads(s *ipc.Server) {
	manifest := func(j *served, req *pb.GetEditLogManifestRequest) (*pb.GetEditLogManifestResponse, error) {
		m, err := j.Manifest(int64(req.GetSinceTxid()), req.GetInProgressOk())
		port, url := n.advertised()
		return &pb.GetEditLogManifestResponse{Manifest: encodeManifest(m), HttpPort: port, FromUrl: url}, err
	}
	handleJournal(n, s, pb.GetEditLogManifest, manifest)
	handleJournal(n, s, pb.GetEditLogManifestFromJournal, manifest)
	handleJournal(n, s, pb.GetJournaledEdits, func(j *served, req *pb.GetJournaledEditsRequest) (*pb.GetJournaledEditsResponse, error) {
		count, editLog, err := j.JournaledEdits(int64(req.GetSinceTxid()), int(min(req.GetMaxCount(), math.MaxInt32)))
		return &pb.GetJournaledEditsResponse{Count: new(uint32(count)), EditLog: editLog}, err
	})
	handleJournal(n, s, pb.GetJournalCTime, func(j *served, _ *pb.JournalRef) (*pb.GetJournalCTimeResponse, error) {
		id, err := j.Identity()
		return &pb.GetJournalCTimeResponse{Ctime: &id.CTime}, err
	})
	ipc.Handle(s, pb.IsFormatted, func(_ context.Context, req *pb.JournalRef) (*pb.IsFormattedResponse, error) {
		id, err := n.identity(req)
		return &pb.IsFormattedResponse{Formatted: new(id != store.Identity{})}, err
	})
	ipc.Handle(s, pb.GetStorageInfo, func(_ context.Context, req *pb.JournalRef) (*pb.StorageInfo, error) {
		id, err := n.identity(req)
		return peer.IdentityToWire(id), err
	})
}

// identity is zero for a journal that is not formatted.
func (n *Node) identity(ref *pb.JournalRef) (id store.Identity, err error) {
	j, err := n.journal(ref.GetJid().GetIdentifier(), ref.GetNameservice(), false)
	if err == nil {
		id, err = j.Identity()
	}
	if store.IsNotFormatted(err) {
		err = nil
	}
	return id, err
}

func (n *Node) handleAdministration(s *ipc.Server) {
	handleJournal(n, s, pb.Format, func(j *served, req *pb.FormatRequest) (empty, error) {
		return done, j.Format(peer.IdentityFromWire(req.GetNamespace().GetStorage()), req.GetForce())
	})
	handleJournal(n, s, pb.DoPreUpgrade, func(j *served, _ *pb.DoPreUpgradeRequest) (empty, error) {
		return done, j.PreUpgrade()
	})
	handleJournal(n, s, pb.DoUpgrade, func(j *served, req *pb.DoUpgradeRequest) (empty, error) {
		to := peer.IdentityFromWire(req.GetStorage())
		return done, j.Upgrade(to.Layout, to.CTime)
	})
	handleJournal(n, s, pb.DoFinalize, func(j *served, _ *pb.JournalRef) (empty, error) {
		return done, j.FinalizeUpgrade()
	})
	handleJournal(n, s, pb.CanRollBack, func(j *served, req *pb.CanRollBackRequest) (*pb.CanRollBackResponse, error) {
		can, err := j.CanRollBack(req.GetTargetLayout())
		return &pb.CanRollBackResponse{CanRollBack: &can}, err
	})
	handleJournal(n, s, pb.DoRollback, func(j *served, _ *pb.JournalRef) (empty, error) {
		return done, j.Rollback()
	})
	handleJournal(n, s, pb.DiscardSegments, func(j *served, req *pb.DiscardSegmentsRequest) (empty, error) {
		return done, j.DiscardSegments(int64(req.GetStartTxid()))
	})
}

// advertised returns where segments are served. Clients take the scheme and the
// port from it, and the host from their qjournal:// URI.
func (n *Node) advertised() (port *uint32, url *string) {
	_, address := n.config.advertisedWeb()
	return new(uint32(address.Port)), new(n.WebURL())
}

func optional(value, absent int64) *uint64 {
	if value == absent {
		return nil
	}
	return new(uint64(value))
}
