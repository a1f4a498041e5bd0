package control

import (
	"time"

	"understudy/hdfsconf/login"
	"understudy/zkfc/core"
	"understudy/zkfc/history"
)

// The calls. All are for administrators only.
const (
	// GetReport is answered from memory.
	GetReport Method[None, Report] = "report"
	// Rehearse repeats the fencing rehearsals and the tests of credentials, and then reports.
	Rehearse      Method[None, Report]                    = "rehearse"
	GetHistory    Method[HistoryRequest, history.Listing] = "history"
	Maintain      Method[MaintainRequest, MaintainReply]  = "maintain"
	ConfirmFenced Method[ConfirmFencedRequest, None]      = "confirmFenced"
)

// Report is a controller's own view.
type Report struct {
	NameNode string    `json:"namenode"`
	Version  string    `json:"version"`
	Started  time.Time `json:"started"`
	core.State
	// NameNodePID is 0 if the controller cannot see the process.
	NameNodePID int `json:"namenodePid,omitempty"`
	// Rehearsals has the latest for each method of fencing each peer, in the
	// configured order. RehearsedAt is zero until the first have ended.
	Rehearsals  []Rehearsal `json:"rehearsals"`
	RehearsedAt time.Time   `json:"rehearsedAt,omitzero"`
	// Credentials were tested with the rehearsals.
	Credentials []login.Finding `json:"credentials,omitempty"`
	Drills      Drills          `json:"drills"`
}

// HistoryRequest asks for the last entries: all, if Last is 0.
type HistoryRequest struct {
	Last int `json:"last"`
}

// ConfirmFencedRequest is an operator's word that the last active is down.
type ConfirmFencedRequest struct {
	NameNode string `json:"namenode"`
}
