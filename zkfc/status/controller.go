package status

import (
	"context"

	"understudy/hdfsconf"
	"understudy/internal/ha"
	"understudy/zkfc/control"
)

type controllerLines struct {
	id     string
	client *ha.ZKFCClient
	report *line[control.Report]
}

func (w *wiring) controller(nn *hdfsconf.NameNode) *controllerLines {
	client := ha.NewZKFCClient(nn.ZKFC.String(), w.ipcOptions())
	report := func(ctx context.Context) (control.Report, error) {
		return control.GetReport.Call(ctx, client, control.None{})
	}
	return &controllerLines{id: nn.ID, client: client, report: newLine(w, client.Client, report)}
}

func (l *controllerLines) survey(ctx context.Context, r *round) Controller {
	report, err := l.report.ask(ctx)
	c := Controller{NameNode: l.id, Contact: contact(l.client.Addr(), err)}
	switch {
	case control.IsUnsupported(err):
		c.Contact, c.Maker = contact(c.Address, nil), Java
	case err == nil:
		c.Maker, c.Version, c.Report = Ours, report.Version, &report
		r.delegation.offer(l)
	}
	return c
}
