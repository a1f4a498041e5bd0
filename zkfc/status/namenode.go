package status

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"understudy/hdfsconf"
	"understudy/internal/ha"
	"understudy/internal/ipc"
)

const (
	nameNodeBeans = "Hadoop:service=NameNode,name="
	nameNodeInfo  = nameNodeBeans + "NameNodeInfo"
	// safeModeReason opens a standby's reason for not being ready.
	safeModeReason = "The NameNode is in safemode."
)

type nameNodeLines struct {
	id      string
	service *ha.ServiceClient
	jmx     jmx

	status *line[ha.Status]
	health *line[struct{}]
	txID   *line[int64]

	role      Role // at the last survey
	writer    memo[writerView]
	safeMode  memo[string]
	txIDByWeb memo[int64]
}

func (w *wiring) nameNode(nn *hdfsconf.NameNode) *nameNodeLines {
	service := ha.NewServiceClient(nn.Service.String(), w.ipcOptions())
	namenode := ha.NewNamenodeClient(nn.Service.String(), w.ipcOptions())
	origin := url.URL{Scheme: "http", Host: nn.HTTP.String()}
	if nn.HTTP.IsZero() {
		origin = url.URL{Scheme: "https", Host: nn.HTTPS.String()}
	}
	return &nameNodeLines{
		id: nn.ID, service: service, jmx: jmx{w.web, origin},
		status: newLine(w, service.Client, service.Status),
		health: newLine(w, service.Client, func(ctx context.Context) (struct{}, error) { return struct{}{}, service.MonitorHealth(ctx) }),
		txID:   newLine(w, namenode.Client, namenode.TransactionID),
	}
}

// survey also returns an active's view of its JournalNodes, if it has any.
func (l *nameNodeLines) survey(ctx context.Context, r *round, hasJournalNodes bool) (nn NameNode, writer reading[writerView]) {
	status, err := l.status.ask(ctx)
	nn = NameNode{ID: l.id, Contact: contact(l.service.Addr(), err)}
	if ipc.IsClass(err, ipc.ClassRetriable) {
		nn.Contact, nn.Role = contact(nn.Address, nil), Initializing
	}
	r.delegation.note(err)
	if err != nil {
		l.role = ""
		return nn, writer
	}
	nn.Role, nn.Ready = Role(status.State.String()), status.Ready
	if tip, ok := strings.CutPrefix(status.NotReadyReason, safeModeReason); ok {
		nn.SafeMode = cmp.Or(strings.TrimSpace(tip), safeModeReason)
	}
	maxAge := r.maxAge
	if nn.Role != l.role {
		l.role, maxAge = nn.Role, 0
	}

	var wg sync.WaitGroup
	wg.Go(func() {
		if _, err := l.health.ask(ctx); ipc.IsClass(err, ha.ClassHealthCheckFailed) {
			nn.Unhealthy = err.Error()
		}
	})
	wg.Go(func() { nn.TxID = l.transactionID(ctx, r) })
	if nn.Role == Active {
		wg.Go(func() {
			nn.SafeMode = l.safeMode.get(maxAge, l.service.Client, func() (string, error) {
				return attribute[string](ctx, l.jmx, nameNodeInfo, "Safemode")
			}).value
		})
	}
	if nn.Role == Active && hasJournalNodes {
		wg.Go(func() {
			writer = l.writer.get(maxAge, l.service.Client, func() (writerView, error) {
				text, err := attribute[string](ctx, l.jmx, nameNodeInfo, "NameJournalStatus")
				if err != nil {
					return writerView{}, err
				}
				return parseWriterView(text)
			})
			r.delegation.note(writer.err)
		})
	}
	if r.depth == deep {
		wg.Go(func() {
			detail, err := l.detail(ctx)
			if nn.Detail = detail; err != nil {
				nn.DetailError = err.Error()
			}
			r.delegation.note(err)
		})
	}
	wg.Wait()
	return nn, writer
}

// transactionID needs the superuser, so for others it is read from /jmx.
func (l *nameNodeLines) transactionID(ctx context.Context, r *round) *int64 {
	txID, err := l.txID.ask(ctx)
	if denied(err) {
		r.delegation.note(err)
		byWeb := l.txIDByWeb.get(r.maxAge, l.service.Client, func() (int64, error) {
			text, err := attribute[string](ctx, l.jmx, nameNodeInfo, "JournalTransactionInfo")
			if err != nil {
				return 0, err
			}
			var info struct{ LastAppliedOrWrittenTxID string }
			if err := json.Unmarshal([]byte(text), &info); err != nil {
				return 0, err
			}
			return strconv.ParseInt(info.LastAppliedOrWrittenTxID, 10, 64)
		})
		txID, err = byWeb.value, byWeb.err
	}
	if err != nil {
		return nil
	}
	return &txID
}

func (l *nameNodeLines) detail(ctx context.Context) (*NameNodeDetail, error) {
	var (
		d    NameNodeDetail
		errs [5]error
		wg   sync.WaitGroup
	)
	wg.Go(func() { d.Version, errs[1] = attribute[string](ctx, l.jmx, nameNodeInfo, "SoftwareVersion") })
	wg.Go(func() {
		var finalized bool
		finalized, errs[2] = attribute[bool](ctx, l.jmx, nameNodeInfo, "UpgradeFinalized")
		d.Upgrade = !finalized
	})
	wg.Go(func() {
		upgrade, err := attribute[*struct{ FinalizeTime int64 }](ctx, l.jmx, nameNodeInfo, "RollingUpgradeStatus")
		if d.RollingUpgrade = upgrade != nil && upgrade.FinalizeTime == 0; !errors.Is(err, errNoValue) {
			errs[3] = err
		}
	})
	wg.Go(func() {
		var flags []string // which may hold passwords
		flags, errs[4] = attribute[[]string](ctx, l.jmx, "java.lang:type=Runtime", "InputArguments")
		d.KeepsTickets = slices.Contains(flags, KeepTicketsFlag)
	})
	wg.Go(func() { errs[0] = l.counts(ctx, &d) })
	wg.Wait()
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	return &d, nil
}

func (l *nameNodeLines) counts(ctx context.Context, d *NameNodeDetail) error {
	found, err := beans[struct {
		Name                                                string
		NumLiveDataNodes, NumDeadDataNodes                  int64
		BlocksTotal, MissingBlocks                          int64
		LastCheckpointTime, TransactionsSinceLastCheckpoint int64
	}](ctx, l.jmx, "qry", nameNodeBeans+"FSNamesystem*")
	seen := 0
	for _, bean := range found {
		switch strings.TrimPrefix(bean.Name, nameNodeBeans) {
		case "FSNamesystemState": // which is never cached, as the other is for 10 s
			d.LiveDataNodes, d.DeadDataNodes, d.Blocks = bean.NumLiveDataNodes, bean.NumDeadDataNodes, bean.BlocksTotal
			seen++
		case "FSNamesystem":
			d.MissingBlocks, d.SinceCheckpoint = bean.MissingBlocks, bean.TransactionsSinceLastCheckpoint
			d.Checkpoint = time.UnixMilli(bean.LastCheckpointTime).UTC()
			seen++
		}
	}
	if err == nil && seen != 2 {
		return errors.New(l.jmx.origin.String() + "/jmx lacks FSNamesystem or FSNamesystemState")
	}
	return err
}

func setNameNodeLag(nameNodes []NameNode) {
	var foremost int64
	for _, nn := range nameNodes {
		if nn.TxID != nil {
			foremost = max(foremost, *nn.TxID)
		} else if nn.Role == Active {
			return
		}
	}
	for i, nn := range nameNodes {
		if nn.TxID != nil {
			nameNodes[i].Lag = new(foremost - *nn.TxID)
		}
	}
}
