package store

import "go.uber.org/zap"

// Request accompanies every call that a writer makes within its epoch.
type Request struct {
	Epoch  int64
	Serial int64
	// Committed is the last txid that the writer has on a majority, or NoTxid.
	Committed int64
}

// Promised returns the epoch below which writers are refused.
func (j *Journal) Promised() (epoch int64, err error) {
	err = j.call(func() error {
		epoch = j.promised
		return nil
	})
	return epoch, err
}

// NewEpoch fences all earlier writers. It returns the start of the newest
// segment that holds an op, or NoTxid.
func (j *Journal) NewEpoch(writer Identity, epoch int64) (lastSegment int64, err error) {
	lastSegment = NoTxid
	err = j.call(func() error {
		switch {
		case writer.NamespaceID != j.identity.NamespaceID:
			return j.refuse(ClassIO, "Incompatible namespaceID for journal %s: the NameNode has %d, the journal %d",
				j.dir.path, writer.NamespaceID, j.identity.NamespaceID)
		case writer.ClusterID != j.identity.ClusterID:
			return j.refuse(ClassIO, "Incompatible clusterID for journal %s: the NameNode has %.200q, the journal %q",
				j.dir.path, writer.ClusterID, j.identity.ClusterID)
		case epoch <= j.promised:
			return j.refuse(ClassIO, "Proposed epoch %d <= last promise %d", epoch, j.promised)
		}
		if err := j.promise(epoch); err != nil {
			return err
		}
		for j.newest().InProgress {
			if d, err := j.settledDraft(j.newest().Start); err != nil {
				return err
			} else if d != nil {
				break
			}
		}
		if s := j.newest(); s.Start > 0 {
			lastSegment = s.Start
		}
		return nil
	})
	return lastSegment, err
}

// Heartbeat only passes on the writer's epoch and committed txid.
func (j *Journal) Heartbeat(r Request) error {
	return j.serve(r, func() error {
		j.following = false // a writer sends these in place of edits
		return nil
	})
}

// serve runs f for a writer whose request is neither fenced nor out of order.
func (j *Journal) serve(r Request, f func() error) error {
	return j.call(func() error {
		if err := j.checkEpoch(r.Epoch); err != nil {
			return err
		}
		if r.Epoch > j.promised {
			if err := j.promise(r.Epoch); err != nil {
				return err
			}
		}
		if r.Serial <= j.serial {
			return j.refuse(ClassOutOfSync, "IPC serial %d was not higher than prior highest IPC serial %d", r.Serial, j.serial)
		}
		j.serial = r.Serial
		if r.Committed != NoTxid {
			if r.Committed < j.committed {
				return j.refuse(ClassIllegalArgument, "Client trying to move committed txid backward from %d to %d", j.committed, r.Committed)
			}
			j.committed = r.Committed
		}
		return f()
	})
}

func (j *Journal) checkEpoch(epoch int64) error {
	if epoch < j.promised {
		return j.refuse(ClassIO, "IPC's epoch %d is less than the last promised epoch %d", epoch, j.promised)
	}
	return nil
}

func (j *Journal) promise(epoch int64) error {
	if err := j.current().writeEpoch(promisedFile, epoch); err != nil {
		return err
	}
	j.log.Info("promised a new epoch", zap.Int64("epoch", epoch), zap.Int64("was", j.promised))
	j.promised, j.serial, j.following = epoch, -1, false
	return j.closeOpen()
}
