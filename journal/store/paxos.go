package store

import (
	"bytes"
	"fmt"
	"strconv"

	"google.golang.org/protobuf/encoding/protodelim"

	"understudy/internal/qjournalpb"
	"understudy/internal/vfs"
	"understudy/journal/segment"
)

// Accepted is a recovery that this node has voted for: current/paxos/<start>.
type Accepted struct {
	Segment segment.Info
	Epoch   int64
}

// downloadName is where the segment waits between the vote and its rename.
func (a Accepted) downloadName() string {
	return fmt.Sprint(draftName(a.Segment.Start), suffixDownload, a.Epoch)
}

// SegmentToWire converts a segment for RPC and for the paxos file.
func SegmentToWire(s segment.Info) *qjournalpb.SegmentState {
	return &qjournalpb.SegmentState{StartTxid: new(uint64(s.Start)), EndTxid: new(uint64(s.End)), InProgress: &s.InProgress}
}

// SegmentFromWire reverses [SegmentToWire].
func SegmentFromWire(s *qjournalpb.SegmentState) segment.Info {
	return segment.Info{Start: int64(s.GetStartTxid()), End: int64(s.GetEndTxid()), InProgress: s.GetInProgress()}
}

func recordName(start int64) string { return strconv.FormatInt(start, 10) }

// readAccepted reads every record in a paxos directory.
func (d directory) readAccepted() ([]Accepted, error) {
	names, err := d.list()
	if err != nil {
		return nil, err
	}
	var all []Accepted
	for _, name := range names {
		start, err := strconv.ParseInt(name, 10, 64)
		if err != nil {
			continue // an unfinished write
		}
		data, err := vfs.ReadFile(d.fs, d.file(name))
		if err != nil {
			return nil, err
		}
		a, ok := parseAccepted(data)
		if !ok || a.Segment.Start != start {
			return nil, fmt.Errorf("%s is damaged: move the current directory away and run `journalnode join`", d.file(name))
		}
		all = append(all, a)
	}
	return all, nil
}

func parseAccepted(data []byte) (Accepted, bool) {
	var record qjournalpb.AcceptedRecovery
	err := protodelim.UnmarshalOptions{MaxSize: 1 << 10}.UnmarshalFrom(bytes.NewReader(data), &record)
	return Accepted{SegmentFromWire(record.GetSegment()), int64(record.GetEpoch())}, err == nil
}

func (d directory) writeAccepted(a Accepted) error {
	var b bytes.Buffer
	record := &qjournalpb.AcceptedRecovery{Segment: SegmentToWire(a.Segment), Epoch: new(uint64(a.Epoch))}
	if _, err := protodelim.MarshalTo(&b, record); err != nil {
		return err
	}
	fmt.Fprintf(&b, "\nsegment %v accepted in epoch %d\n", a.Segment, a.Epoch) // for people
	return vfs.WriteFile(d.fs, d.file(recordName(a.Segment.Start)), b.Bytes(), filePerm)
}

// forgetAccepted durably deletes the record for a segment, if there is one.
func (j *Journal) forgetAccepted(start int64) error {
	if _, found := j.accepted[start]; !found {
		return nil
	}
	delete(j.accepted, start)
	return j.current().sub(paxosDir).remove(recordName(start))
}
