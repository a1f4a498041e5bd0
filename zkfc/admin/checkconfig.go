package admin

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"understudy/fencing"
	"understudy/hdfsconf"
)

func (s *session) checkConfig(context.Context) error {
	report := hdfsconf.NewReport()
	conf, err := hdfsconf.Load(s.options)
	if mistake, ok := errors.AsType[*hdfsconf.Error](err); ok {
		report.Errors = append(report.Errors, mistake)
	} else if err != nil {
		return err
	} else {
		report = conf.Check(s.nameservice, checkFencing)
	}

	if s.has(asJSON) {
		err = printJSON(s, report)
	} else {
		err = s.printf("%s", formatReport(report))
	}
	if err == nil && len(report.Errors) > 0 {
		return &failure{code: exitBadConfig}
	}
	return err
}

// checkFencing implements hdfsconf.FencingCheck.
func checkFencing(nn *hdfsconf.NameNode) (summary string, advice []string, err error) {
	methods, err := fencing.Describe(nn.Fencing.Methods)
	if err != nil {
		return "", nil, err
	}
	isSSH := func(method string) bool { return strings.HasPrefix(method, "sshfence") }
	isNoOp := func(method string) bool {
		return slices.Contains([]string{"shell(/bin/true)", "shell(/usr/bin/true)", "shell(true)"}, method)
	}
	if !slices.ContainsFunc(methods, func(method string) bool { return !isSSH(method) }) {
		advice = append(advice, "sshfence cannot fence a host that is down or cut off, so then nobody is promoted; add a second method")
	}
	if slices.ContainsFunc(methods, isSSH) && len(nn.Fencing.SSHKeyFiles) == 0 {
		advice = append(advice, "sshfence has no key unless an SSH agent holds one; set "+hdfsconf.KeySSHKeyFiles)
	}
	if i := slices.IndexFunc(methods, isNoOp); i >= 0 {
		if i < len(methods)-1 {
			advice = append(advice, methods[i]+" always succeeds, so the methods after it never run; put it last")
		}
		if edits := nn.SharedEdits.URI; strings.HasPrefix(edits, "file:") || filepath.IsAbs(edits) {
			advice = append(advice, methods[i]+" fences nobody, and shared edits in a directory have no other guard against two writers")
		}
	}
	return strings.Join(methods, ", then "), advice, nil
}

// formatReport shows once, under its nameservice, a setting that all NameNodes share.
func formatReport(report *hdfsconf.Report) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	dir := ""
	if len(report.Files) > 0 {
		dir = filepath.Dir(report.Files[0]) + string(filepath.Separator)
		fmt.Fprintf(table, "Read %s\n\n", strings.Join(report.Files, "\n     "))
	}
	section := func(title string, settings []hdfsconf.Setting) {
		if len(settings) == 0 {
			return
		}
		fmt.Fprintln(table, title)
		for _, setting := range settings {
			value := strings.Join(strings.Fields(setting.Value), " ")
			fmt.Fprintf(table, "  %s\t%s = %s\n", strings.TrimPrefix(fmt.Sprint(setting.Origin), dir), setting.Key, value)
		}
		fmt.Fprintln(table)
	}
	for _, ns := range report.Nameservices {
		differs := func(setting hdfsconf.Setting) bool {
			return slices.ContainsFunc(ns.NameNodes, func(nn hdfsconf.NameNodeReport) bool { return !slices.Contains(nn.Settings, setting) })
		}
		shared := slices.DeleteFunc(slices.Clone(ns.NameNodes[0].Settings), differs)
		failover := "automatic"
		if ns.NameNodes[0].Controller == "" {
			failover = "manual"
		}
		section(fmt.Sprintf("Nameservice %s: %s, %s failover", ns.ID, count(len(ns.NameNodes), "NameNode"), failover), shared)
		for _, nn := range ns.NameNodes {
			title := "NameNode " + ns.ID + "." + nn.ID + " at " + nn.Service
			if nn.Controller != "" {
				title += ", controller at " + nn.Controller
			}
			section(title, slices.DeleteFunc(slices.Clone(nn.Settings), func(s hdfsconf.Setting) bool { return slices.Contains(shared, s) }))
		}
	}
	section("JournalNodes", report.JournalNode)
	section("Security", report.Security)
	_ = table.Flush()

	for _, warning := range report.Warnings {
		fmt.Fprintln(&text, "warning:", warning)
	}
	for _, mistake := range report.Errors {
		fmt.Fprintln(&text, "error:", mistake)
	}
	fmt.Fprintf(&text, "%s, %s\n", count(len(report.Errors), "error"), count(len(report.Warnings), "warning"))
	return text.String()
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
