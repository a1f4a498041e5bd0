package status

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"understudy/hdfsconf"
	"understudy/internal/ipc"
	"understudy/internal/qjournalpb"
)

const journalBeans = "Hadoop:service=JournalNode,name="

// journalLines ask nothing that makes a Java JournalNode read its disk. A
// manifest with the open segment would have it scan that segment.
type journalLines struct {
	*wiring
	address   hdfsconf.Address
	journalID string
	// state is nil if the journal is not formatted.
	state *line[*qjournalpb.GetJournalStateResponse]
	bean  memo[journalBean]
	// endpoints are the names by which a NameNode may know it.
	endpoints []netip.AddrPort
}

func (w *wiring) journalNode(address hdfsconf.Address, nameservice, journalID string) *journalLines {
	client := ipc.NewClient(address.String(), qjournalpb.Protocol, w.ipcOptions())
	journal := &qjournalpb.JournalRef{Jid: &qjournalpb.JournalId{Identifier: &journalID}, Nameservice: &nameservice}
	state := func(ctx context.Context) (*qjournalpb.GetJournalStateResponse, error) {
		// Any other call to an unformatted journal is an error, which Java logs.
		reply, err := qjournalpb.IsFormatted.Call(ctx, client, journal)
		if err != nil || !reply.GetFormatted() {
			return nil, err
		}
		return qjournalpb.GetJournalState.Call(ctx, client, journal)
	}
	return &journalLines{wiring: w, address: address, journalID: journalID, state: newLine(w, client, state)}
}

// journalBean is a JournalNode's own account. Java's may be 10 s old, but is never from before a restart.
type journalBean struct {
	Name                                            string
	Version                                         string
	LastWrittenTxID, CurrentLagTxns, BatchesWritten int64
	LastPromisedEpoch                               int64
	// Only ours have these.
	SegmentOpen                   *int64
	DiskFreeBytes, DiskTotalBytes int64
}

func (l *journalLines) survey(ctx context.Context, r *round) (JournalNode, reading[journalBean]) {
	state, err := l.state.ask(ctx)
	jn := JournalNode{Contact: contact(l.address.String(), err), Formatted: state != nil && err == nil, Epoch: int64(state.GetPromisedEpoch())}
	r.delegation.note(err)
	if !jn.Formatted {
		return jn, reading[journalBean]{}
	}
	bean := l.bean.get(r.maxAge, l.state.client, func() (journalBean, error) {
		l.endpoints = nil
		ips, _ := l.address.IPs(ctx) // without them, the active's view of it is not found
		for _, ip := range ips {
			l.endpoints = append(l.endpoints, netip.AddrPortFrom(ip, uint16(l.address.Port)))
		}
		return l.readBean(ctx, state)
	})
	r.delegation.note(bean.err)
	if bean.err == nil {
		version, ours := strings.CutPrefix(bean.value.Version, "Understudy ")
		jn.Version, _, _ = strings.Cut(version, ",")
		if jn.Maker = Java; ours {
			jn.Maker = Ours
		}
		if r.depth == deep && bean.value.DiskTotalBytes > 0 {
			jn.Disk = &Disk{bean.value.DiskFreeBytes, bean.value.DiskTotalBytes}
		}
	}
	return jn, bean
}

func (l *journalLines) readBean(ctx context.Context, state *qjournalpb.GetJournalStateResponse) (bean journalBean, err error) {
	// Like a NameNode, we take only the scheme and the port from its word.
	scheme, port := "http", strconv.Itoa(int(state.GetHttpPort()))
	if from, err := url.Parse(state.GetFromUrl()); err == nil && from.Port() != "" {
		scheme, port = from.Scheme, from.Port()
	}
	web := jmx{l.web, url.URL{Scheme: scheme, Host: net.JoinHostPort(l.address.Host, port)}}
	found, err := beans[journalBean](ctx, web, "qry", journalBeans+"Journal*")
	var version string
	for _, b := range found {
		switch strings.TrimPrefix(b.Name, journalBeans) {
		case "JournalNodeInfo":
			version = b.Version
		case "Journal-" + l.journalID:
			bean = b
		}
	}
	if bean.Version = version; err == nil && bean.Name == "" {
		err = fmt.Errorf("%s/jmx has no bean for the journal %s", &web.origin, l.journalID)
	}
	return bean, err
}

// writerView is what the active knows of its JournalNodes.
type writerView struct {
	// segment is the first transaction of the current one, and newest the last that any has acknowledged.
	segment, newest int64
	channels        map[netip.AddrPort]channel
}

type channel struct {
	acknowledged int64
	// dropped is a JournalNode that gets no more writes in this segment.
	dropped bool
}

// parseWriterView reads NameJournalStatus, which is JSON around a report for people:
//
//	Writing segment beginning at txid 7.
//	10.0.0.1:8485 (Written txid 9), 10.0.0.2:8485 (Written txid 7 (2 txns/5ms behind) (will try to re-sync on next segment))
func parseWriterView(text string) (writerView, error) {
	var journals []struct{ Stream string }
	if err := json.Unmarshal([]byte(text), &journals); err != nil {
		return writerView{}, fmt.Errorf("the active's NameJournalStatus: %w", err)
	}
	for _, journal := range journals {
		view := writerView{channels: map[netip.AddrPort]channel{}}
		head, list, _ := strings.Cut(journal.Stream, "\n")
		if _, err := fmt.Sscanf(head, "Writing segment beginning at txid %d", &view.segment); err != nil {
			continue
		}
		entry := regexp.MustCompile(`^(\S+):(\d+) \(Written txid (\d+)`)
		for item := range strings.SplitSeq(list, ", ") {
			match := entry.FindStringSubmatch(item)
			if match == nil {
				continue
			}
			endpoint, badAddress := netip.ParseAddrPort(net.JoinHostPort(match[1], match[2]))
			acknowledged, badNumber := strconv.ParseInt(match[3], 10, 64)
			if badAddress == nil && badNumber == nil {
				view.channels[endpoint] = channel{acknowledged, strings.Contains(item, "will try to re-sync")}
				view.newest = max(view.newest, acknowledged)
			}
		}
		return view, nil
	}
	return writerView{}, errors.New("the active has no segment open on its JournalNodes")
}

// relate sets Writing and Lag. It takes both sides' word: the active learns of
// a restart only at its next write, and a JournalNode may never learn that it
// has been dropped. writer is nil if there is no one active.
func (jn *JournalNode) relate(endpoints []netip.AddrPort, own reading[journalBean], writer *reading[writerView]) {
	jn.Writing = Unknown
	if !jn.Formatted {
		if jn.Reach != Denied {
			jn.Writing = No
		}
		return
	}
	bean := own.value
	if own.err == nil {
		jn.Lag = &bean.CurrentLagTxns
	}
	if writer == nil {
		return
	}
	var ch channel
	var listed bool
	for _, endpoint := range endpoints {
		if ch, listed = writer.value.channels[endpoint]; listed {
			break
		}
	}
	if listed {
		jn.Lag = new(max(0, writer.value.newest-max(ch.acknowledged, bean.LastWrittenTxID)))
	}
	hasSegment := bean.hasSegment(jn.Epoch, ch.acknowledged)
	switch err := cmp.Or(writer.err, own.err); {
	case listed && (ch.dropped || ch.acknowledged < writer.value.segment), own.err == nil && hasSegment == No:
		jn.Writing = No
	case err != nil:
		jn.WritingError = err.Error()
	case !listed:
		jn.WritingError = "the active does not know it by this address"
	case hasSegment == Unknown:
		jn.WritingError = "it has just started, and Hadoop's tells no more for 10 s"
	default:
		jn.Writing = Yes
	}
}

// hasSegment says whether this process has been given a segment, as no restarted one is before the next roll.
func (b journalBean) hasSegment(epoch, acknowledged int64) Answer {
	switch {
	case b.SegmentOpen != nil && *b.SegmentOpen == 0:
		return No
	case b.SegmentOpen != nil, b.BatchesWritten > 0:
		return Yes
	// Java's figures may be old. It has one if it has since met a new writer, or taken more edits.
	case b.LastPromisedEpoch < epoch:
		return Yes
	case b.LastWrittenTxID == 0:
		return Unknown // its first figures date from before it read its disk
	case b.LastWrittenTxID < acknowledged:
		return Yes
	}
	return No
}
