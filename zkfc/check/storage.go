package check

import (
	"fmt"
	"time"

	"understudy/hdfsconf"
	"understudy/zkfc/status"
)

const (
	keyCheckpointPeriod = "dfs.namenode.checkpoint.period"
	keyCheckpointTxns   = "dfs.namenode.checkpoint.txns"

	gib = 1 << 30
	// A journal's disk is low below minFree, or below a twentieth unless that is still ample.
	minFree, ampleFree = 1 * gib, 50 * gib
)

// Checkpoint reports whether the active has gone twice as long without a
// checkpoint as conf intends, in time or in transactions. It needs a deep survey.
func Checkpoint(conf *hdfsconf.Config, s *status.Status) (finding status.Finding, stale bool) {
	active := s.Active()
	if active == nil || active.Detail == nil {
		return finding, false
	}
	r, period, txns := conf.Reader(), time.Hour, int64(1_000_000)
	if configured := r.Duration(keyCheckpointPeriod, time.Second); configured > 0 {
		period = configured
	}
	if configured := r.Int64(keyCheckpointTxns); configured > 0 {
		txns = configured
	}
	d := active.Detail
	return status.Finding{
		Code: CheckpointStale, Severity: status.Warning, Subject: active.ID,
		Cause: fmt.Sprintf("%s, though one is due every %v or %d transactions; a restart must replay all of those",
			describeCheckpoint(s, active), period, txns),
		Remedy: "Look in the standby's log for why it does not checkpoint, or cannot upload the image",
	}, s.At.Sub(d.Checkpoint)/2 > period || d.SinceCheckpoint/2 > txns
}

func describeCheckpoint(s *status.Status, nn *status.NameNode) string {
	return fmt.Sprintf("%s's last checkpoint was %v and %d transactions ago",
		nn.ID, max(0, s.At.Sub(nn.Detail.Checkpoint)).Round(time.Second), nn.Detail.SinceCheckpoint)
}

func (n *notes) nameNodes(conf *hdfsconf.Config, s *status.Status) {
	for _, nn := range s.NameNodes {
		if nn.DetailError != "" {
			n.find(NotChecked, status.Doubt, nn.ID, nn.ID+"'s checkpoint and DataNodes are not known: "+nn.DetailError,
				"Check "+hdfsconf.KeyHTTPAddress+" or "+hdfsconf.KeyHTTPSAddress+", and that this host may reach it")
		}
	}
	active := s.Active()
	if active == nil || active.Detail == nil {
		return
	}
	if f, stale := Checkpoint(conf, s); stale {
		n.findings = append(n.findings, f)
	} else {
		n.pass("checkpoint", describeCheckpoint(s, active))
	}
	if d := active.Detail; d.RollingUpgrade {
		n.find(UpgradeUnderWay, status.Advice, s.Nameservice, "a rolling upgrade has not been finalized, and drills wait for that",
			"When you are content with it, run `hdfs dfsadmin -rollingUpgrade finalize`")
	} else if d.Upgrade {
		n.find(UpgradeUnderWay, status.Advice, s.Nameservice, "an upgrade has not been finalized, and drills wait for that",
			"When you are content with it, run `hdfs dfsadmin -finalizeUpgrade`")
	}
	for _, nn := range s.NameNodes {
		if nn.Role != status.Standby || nn.Detail == nil {
			continue
		}
		seen := fmt.Sprintf("%s has %d live DataNodes and %s has %d", nn.ID, nn.Detail.LiveDataNodes, active.ID, active.Detail.LiveDataNodes)
		if nn.Detail.LiveDataNodes < active.Detail.LiveDataNodes {
			n.find(DataNodesDiffer, status.Warning, nn.ID, seen+", so blocks could go missing in a failover",
				"Compare their lists of DataNodes, and look at the configuration and logs of those that are lacking")
		} else {
			n.pass("datanodes", seen)
		}
	}
}

func (n *notes) journalDisks(s *status.Status) {
	for _, jn := range s.JournalNodes {
		if jn.Disk == nil {
			if jn.Maker == status.Java {
				n.skip("disk", "the JournalNode "+jn.Address+" is Java's, which does not tell its free space")
			} else if jn.Formatted {
				n.skip("disk", "the JournalNode "+jn.Address+" did not tell its free space")
			}
			continue
		}
		free, total := jn.Disk.FreeBytes, jn.Disk.TotalBytes
		seen := fmt.Sprintf("the JournalNode %s has %.1f of %.1f GiB free", jn.Address, float64(free)/gib, float64(total)/gib)
		if free < minFree || free < min(total/20, ampleFree) {
			n.find(JournalDiskLow, status.Warning, jn.Address, seen, "Free some space. Edits are purged only after a checkpoint; never delete them by hand")
		} else {
			n.pass("disk", seen)
		}
	}
}
