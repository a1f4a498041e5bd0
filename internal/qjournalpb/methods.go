package qjournalpb

import (
	"google.golang.org/protobuf/proto"

	"understudy/internal/hadooppb"
	"understudy/internal/ipc"
)

// The two protocols share a JournalNode's RPC port.
const (
	// Protocol is what NameNodes speak.
	Protocol = "org.apache.hadoop.hdfs.qjournal.protocol.QJournalProtocol"
	// InterProtocol is what JournalNodes speak among themselves.
	InterProtocol = "org.apache.hadoop.hdfs.qjournal.protocol.InterQJournalProtocol"
)

// The methods of Protocol.
var (
	IsFormatted        = method[*JournalRef, *IsFormattedResponse]("isFormatted")
	GetJournalState    = method[*JournalRef, *GetJournalStateResponse]("getJournalState")
	Format             = method[*FormatRequest, *hadooppb.Empty]("format")
	NewEpoch           = method[*NewEpochRequest, *NewEpochResponse]("newEpoch")
	StartLogSegment    = method[*StartLogSegmentRequest, *hadooppb.Empty]("startLogSegment")
	Journal            = method[*JournalRequest, *hadooppb.Empty]("journal")
	Heartbeat          = method[*HeartbeatRequest, *hadooppb.Empty]("heartbeat")
	FinalizeLogSegment = method[*FinalizeLogSegmentRequest, *hadooppb.Empty]("finalizeLogSegment")
	PurgeLogs          = method[*PurgeLogsRequest, *hadooppb.Empty]("purgeLogs")
	GetEditLogManifest = method[*GetEditLogManifestRequest, *GetEditLogManifestResponse]("getEditLogManifest")
	GetJournaledEdits  = method[*GetJournaledEditsRequest, *GetJournaledEditsResponse]("getJournaledEdits")
	PrepareRecovery    = method[*PrepareRecoveryRequest, *PrepareRecoveryResponse]("prepareRecovery")
	AcceptRecovery     = method[*AcceptRecoveryRequest, *hadooppb.Empty]("acceptRecovery")
	GetJournalCTime    = method[*JournalRef, *GetJournalCTimeResponse]("getJournalCTime")
	DoPreUpgrade       = method[*DoPreUpgradeRequest, *hadooppb.Empty]("doPreUpgrade")
	DoUpgrade          = method[*DoUpgradeRequest, *hadooppb.Empty]("doUpgrade")
	DoFinalize         = method[*JournalRef, *hadooppb.Empty]("doFinalize")
	CanRollBack        = method[*CanRollBackRequest, *CanRollBackResponse]("canRollBack")
	DoRollback         = method[*JournalRef, *hadooppb.Empty]("doRollback")
	DiscardSegments    = method[*DiscardSegmentsRequest, *hadooppb.Empty]("discardSegments")
)

// The methods of InterProtocol. Hadoop has GetStorageInfo from 3.5 on.
var (
	GetEditLogManifestFromJournal = ipc.Method[*GetEditLogManifestRequest, *GetEditLogManifestResponse]{
		Protocol: InterProtocol, Name: "getEditLogManifestFromJournal"}
	GetStorageInfo = ipc.Method[*JournalRef, *StorageInfo]{Protocol: InterProtocol, Name: "getStorageInfo"}
	// GetJournalStateFromJournal is ours alone. It lets a joining member learn the promised epoch where
	// service authorization keeps GetJournalState for NameNodes.
	GetJournalStateFromJournal = ipc.Method[*JournalRef, *GetJournalStateResponse]{Protocol: InterProtocol, Name: "getJournalStateFromJournal"}
)

func method[Req, Resp proto.Message](name string) ipc.Method[Req, Resp] {
	return ipc.Method[Req, Resp]{Protocol: Protocol, Name: name}
}
