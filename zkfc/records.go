package zkfc

import (
	"cmp"

	"go.uber.org/zap"

	"understudy/internal/plain"
	"understudy/zkfc/core"
	"understudy/zkfc/history"
)

func (c *controller) say(s core.Say) {
	if s.Warn {
		c.log.Warn(plain.Line(s.Text))
	} else {
		c.log.Info(plain.Line(s.Text))
	}
}

// record logs every try of a blocked promotion, but keeps only the first, or a
// bad night would push all else out of the history.
func (c *controller) record(r core.Record) {
	if r.Repeat {
		c.logEntry(history.Of(r))
	} else {
		c.note(history.Of(r))
	}
}

// note sends an entry to the log, the history, the metrics and the hooks. It never blocks.
func (c *controller) note(e history.Entry) {
	e.Actor = cmp.Or(e.Actor, c.config.Local.ID+"'s controller")
	e.Summary, e.Evidence = plain.Line(e.Summary), plain.Line(e.Evidence)
	e = c.history.Add(e)
	c.logEntry(e)
	c.monitoring.observe(e)
}

func (c *controller) logEntry(e history.Entry) {
	level := zap.InfoLevel
	if e.Kind == core.Blocked || e.Drill != nil && e.Drill.Result == history.DrillFailed {
		level = zap.ErrorLevel
	}
	fields := []zap.Field{zap.String("event", string(e.Kind)), zap.String("cause", string(e.Cause))}
	if len(e.Phases) > 0 {
		fields = append(fields, zap.Strings("phases", core.Timeline(e.Phases)))
	}
	c.log.Log(level, plain.Line(e.Summary), fields...)
}
