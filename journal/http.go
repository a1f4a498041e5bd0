package journal

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"understudy/internal/daemon"
	"understudy/journal/pace"
	"understudy/journal/store"
)

// A standby applies edits while it downloads them, and may pause to checkpoint.
const readerStall = 10 * time.Minute

// serveSegment answers /getJournal with Hadoop's status codes.
func (n *Node) serveSegment(w http.ResponseWriter, r *http.Request) {
	f, status, err := n.openSegment(r)
	if err != nil {
		http.Error(w, err.Error(), status)
		return
	}
	defer f.Close()
	header := w.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Length", strconv.FormatInt(f.Size, 10))
	header.Set("Content-Disposition", "attachment; filename="+f.Info.Name())
	header.Set("X-Image-Edits-Name", f.Info.Name())
	if r.Method == http.MethodHead {
		return
	}
	body := pace.New(n.config.ServeBandwidth).Reader(r.Context(), io.NewSectionReader(f, 0, f.Size))
	buffer := make([]byte, min(128<<10, f.Size+1))
	if _, err := io.CopyBuffer(deadlineWriter{w}, body, buffer); err != nil {
		n.log.Debug("a download ended early", zap.String("file", f.Info.Name()), zap.String("client", r.RemoteAddr), zap.Error(err))
	}
}

type deadlineWriter struct{ w http.ResponseWriter }

func (d deadlineWriter) Write(p []byte) (int, error) {
	if err := http.NewResponseController(d.w).SetWriteDeadline(time.Now().Add(readerStall)); err != nil {
		return 0, err
	}
	return d.w.Write(p)
}

func (n *Node) openSegment(r *http.Request) (f store.SegmentFile, status int, err error) {
	query := r.URL.Query()
	var id store.Identity
	j, err := n.journal(query.Get("jid"), "", false)
	if err == nil {
		id, err = j.Identity()
	}
	if store.IsNotFormatted(err) {
		return f, http.StatusNotFound, err
	} else if err != nil {
		return f, http.StatusInternalServerError, err
	}
	if query.Has("storageInfo") {
		theirs := strings.SplitN(query.Get("storageInfo"), ":", 4)
		if len(theirs) < 4 {
			return f, http.StatusInternalServerError, errors.New("storageInfo must be layout:namespaceID:cTime:clusterID")
		}
		if theirs[1] != fmt.Sprint(id.NamespaceID) || theirs[3] != id.ClusterID {
			return f, http.StatusForbidden, fmt.Errorf("this node has namespaceId '%d' and clusterId '%s' but the requesting node expected '%s' and '%s'",
				id.NamespaceID, id.ClusterID, theirs[1], theirs[3])
		}
	}
	start, err := strconv.ParseInt(query.Get("segmentTxId"), 10, 64)
	if err != nil {
		return f, http.StatusInternalServerError, errors.New("segmentTxId must be the txid at which a segment starts")
	}
	f, err = j.OpenSegment(start, !strings.EqualFold(query.Get("inProgressOk"), "false"))
	if errors.Is(err, store.ErrNoSegment) {
		return f, http.StatusNotFound, fmt.Errorf("no edit log found starting at txid %d", start)
	}
	return f, http.StatusInternalServerError, err
}

// serveSummary says in a line for each journal whether it is taking edits.
func (n *Node) serveSummary(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	fmt.Fprintf(w, "Understudy JournalNode %s, up since %s. See also /metrics and /jmx.\n\n", daemon.Version, n.started.Format(time.RFC3339))
	for _, j := range n.all() {
		fmt.Fprintf(w, "%s: %s\n", j.ID(), summarize(j.Status()))
	}
}

func summarize(s store.Status) string {
	switch {
	case s.Fault != nil:
		return "out of service: " + s.Fault.Error()
	case !s.Formatted:
		return "not formatted"
	}
	state := "writing"
	if !s.Writing {
		state = "waiting for the next roll"
	}
	return fmt.Sprintf("%s; txid %d, %d behind; epoch %d; %d segments, %d damaged", state, s.Highest, s.Lag(), s.Promised, s.Segments, s.Damaged)
}
