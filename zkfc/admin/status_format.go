package admin

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"

	"understudy/internal/plain"
	"understudy/zkfc/status"
)

// screen builds text for a terminal out of words that other hosts may have chosen.
type screen struct{ strings.Builder }

func (s *screen) line(parts ...string) { s.WriteString(plain.Line(strings.Join(parts, "")) + "\n") }

// table writes aligned rows and an empty line, or nothing if there is only a heading.
func (s *screen) table(rows [][]string) {
	if len(rows) < 2 {
		return
	}
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(w, plain.Line(cell), "\t")
		}
		fmt.Fprintln(w)
	}
	_ = w.Flush() // into memory
	for row := range strings.Lines(text.String()) {
		s.WriteString(strings.TrimRight(row, " \n") + "\n")
	}
	s.line()
}

// formatOverview ends with the verdict, since the end is what stays on the screen.
func formatOverview(o overview) string {
	var out screen
	for i, s := range o.Nameservices {
		if i > 0 {
			out.line()
		}
		out.members(s)
		out.judgement(s)
	}
	out.summary(o.Nameservices)
	return out.String()
}

func (s *screen) summary(all []*status.Status) {
	if len(all) < 2 {
		return
	}
	rows := [][]string{{"NAMESERVICE", "ACTIVE", "CAN FAIL OVER", "FINDINGS"}}
	for _, ns := range all {
		active := "-"
		if nn := ns.Active(); nn != nil {
			active = nn.ID
		}
		var codes []string
		for _, f := range ns.Findings {
			if f.Severity != status.Advice && (len(codes) == 0 || codes[len(codes)-1] != string(f.Code)) {
				codes = append(codes, string(f.Code))
			}
		}
		rows = append(rows, []string{ns.Nameservice, active, answerWord(ns.Verdict.CanFailOver), strings.Join(codes, ", ")})
	}
	s.line()
	s.table(rows)
}

func answerWord(a status.Answer) string {
	switch a {
	case status.Yes:
		return "YES"
	case status.No:
		return "NO"
	}
	return "CANNOT TELL"
}

func (s *screen) members(ns *status.Status) {
	via := ""
	if ns.Via != "" {
		via = ", as " + ns.Via + "'s controller sees it"
	}
	s.line("Nameservice ", ns.Nameservice, " at ", ns.At.Local().Format("2006-01-02 15:04:05 MST"), via)
	s.line()

	rows := [][]string{{"NAMENODE", "ADDRESS", "ROLE", "TXID", "LAG", "CONTROLLER", "NOTES"}}
	for _, nn := range ns.NameNodes {
		rows = append(rows, []string{
			nn.ID, nn.Address, state(nn.Contact, string(nn.Role)), number(nn.TxID), number(nn.Lag),
			controllerCell(ns.Controller(nn.ID)), strings.Join(nameNodeNotes(ns, nn), ", "),
		})
	}
	s.table(rows)

	rows = [][]string{{"JOURNALNODE", "STATE", "EPOCH", "LAG", "PROGRAM"}}
	for _, jn := range ns.JournalNodes {
		word, epoch := "UNFORMATTED", "-"
		if jn.Formatted {
			word = map[status.Answer]string{status.Yes: "writing", status.No: "NOT WRITING", status.Unknown: "up"}[jn.Writing]
			epoch = number(&jn.Epoch)
		}
		rows = append(rows, []string{jn.Address, state(jn.Contact, word), epoch, number(jn.Lag), program(jn.Maker, jn.Version)})
	}
	s.table(rows)

	rows = [][]string{{"ZOOKEEPER", "MODE", "ZXID", "LAG", "PROGRAM"}}
	for _, m := range ns.Ensemble {
		mode, zxid := strings.ToUpper(m.Mode), "-"
		if m.Serving() {
			mode, zxid = m.Mode, fmt.Sprintf("%#x", m.Zxid)
		}
		rows = append(rows, []string{m.Address, state(m.Contact, mode), zxid, number(m.Lag), program(m.Maker, m.Version)})
	}
	s.table(rows)

	if e := ns.Election; e != nil && e.Reach == status.Up && !e.Unformatted {
		s.line("Lock: ", cmp.Or(e.Holder, "nobody"), ". Breadcrumb: ", cmp.Or(e.Breadcrumb, "none"), ".")
		for _, hold := range e.Maintenance {
			s.line("Maintenance: ", hold.String())
		}
		s.line()
	}
}

// state shouts what is wrong.
func state(c status.Contact, ifUp string) string {
	if c.Reach == status.Up {
		return ifUp
	}
	return strings.ToUpper(string(c.Reach))
}

func number(n *int64) string {
	if n == nil {
		return "-"
	}
	return strconv.FormatInt(*n, 10)
}

func program(maker status.Maker, version string) string {
	return cmp.Or(strings.TrimSpace(string(maker)+" "+version), "-")
}

func controllerCell(c *status.Controller) string {
	switch {
	case c == nil:
		return "-"
	case c.Reach == status.Denied:
		return "up"
	}
	return state(c.Contact, program(c.Maker, c.Version))
}

func nameNodeNotes(ns *status.Status, nn status.NameNode) (notes []string) {
	if nn.SafeMode != "" {
		notes = append(notes, "SAFE MODE")
	} else if nn.Role == status.Standby && nn.Ready {
		notes = append(notes, "ready")
	}
	if nn.Unhealthy != "" {
		notes = append(notes, "UNHEALTHY")
	}
	if ns.Election != nil && ns.Election.Holder == nn.ID {
		notes = append(notes, "holds the lock")
	}
	if c := ns.Controller(nn.ID); c != nil && c.Report != nil && c.Report.Doing != "" {
		notes = append(notes, c.Report.Doing)
	}
	return notes
}

func (s *screen) findings(findings []status.Finding) {
	for _, f := range findings {
		s.line(strings.ToUpper(string(f.Severity)), " [", string(f.Code), "] ", f.Cause)
		if f.Remedy != "" {
			s.line("    -> ", f.Remedy)
		}
	}
	if len(findings) > 0 {
		s.line()
	}
}

// judgement gives the root cause once, as the verdict.
func (s *screen) judgement(ns *status.Status) {
	findings := ns.Findings
	if ns.Verdict.Code != "" {
		findings = findings[1:]
	}
	s.findings(findings)
	s.verdict(ns)
}

func (s *screen) verdict(ns *status.Status) {
	v, code := ns.Verdict, ""
	if v.Code != "" {
		code = " [" + string(v.Code) + "]"
	}
	s.line("Could ", ns.Nameservice, " fail over now? ", answerWord(v.CanFailOver), code)
	s.line(v.Summary)
	if v.Remedy != "" {
		s.line("    -> ", v.Remedy)
	}
}
