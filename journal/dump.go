package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"

	"understudy/internal/vfs"
	"understudy/journal/segment"
	"understudy/journal/store"
)

// errDamaged makes dump's exit status 2.
var errDamaged = errors.New("damage found")

// dump verifies the journals at paths: each an edits directory, a journal's
// root, or its current or previous directory.
func dump(w io.Writer, paths []string) error {
	var result error
	for _, path := range paths {
		dirs, err := findStorageDirs(path, 2)
		if err != nil {
			return err
		}
		if len(dirs) == 0 {
			return fmt.Errorf("%s holds no journal: give the directory in dfs.journalnode.edits.dir, or one below it", path)
		}
		for _, dir := range dirs {
			in, err := store.Inspect(vfs.OS, dir)
			if err != nil {
				return err
			}
			if printInspection(w, dir, in) > 0 {
				result = errDamaged
			}
		}
	}
	return result
}

func findStorageDirs(dir string, depth int) (found []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		_, _, isSegment := segment.ParseName(e.Name())
		return isSegment || e.Name() == "VERSION"
	}) {
		return []string{dir}, nil
	}
	for _, e := range entries {
		below := filepath.Join(dir, e.Name())
		if info, err := os.Stat(below); depth == 0 || err != nil || !info.IsDir() || slices.Contains([]string{"edits.sync", "join.tmp", "lost+found"}, e.Name()) {
			continue
		}
		dirs, err := findStorageDirs(below, depth-1)
		if err != nil {
			return nil, err
		}
		found = append(found, dirs...)
	}
	return found, nil
}

func printInspection(w io.Writer, dir string, in *store.Inspection) (problems int) {
	id, committed := in.Identity, "unknown"
	if in.Committed != store.NoTxid {
		committed = fmt.Sprint(in.Committed)
	}
	fmt.Fprintf(w, "%s\n  namespace %d, cluster %s, layout %d, cTime %d\n", dir, id.NamespaceID, id.ClusterID, id.Layout, id.CTime)
	fmt.Fprintf(w, "  promised epoch %d, writer epoch %d, committed txid %s\n", in.Promised, in.WriterEpoch, committed)
	for _, a := range in.Accepted {
		fmt.Fprintf(w, "  accepted recovery of %v in epoch %d\n", a.Segment, a.Epoch)
	}
	if in.Problem != nil {
		problems++
		fmt.Fprintf(w, "  DAMAGED: %v\n", in.Problem)
	}

	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  FIRST\tLAST\tBYTES\tLAYOUT\tSTATE")
	slices.SortStableFunc(in.Files, func(a, b store.InspectedFile) int { return cmp.Compare(a.Info.Start, b.Info.Start) })
	var segments, gaps int
	var next int64
	for _, f := range in.Files {
		if f.SetAside {
			fmt.Fprintf(table, "  \t\t%d\t\tset aside: %s\n", f.Size, f.Name)
			continue
		}
		if next > 0 && f.Info.Start > next {
			gaps++
			fmt.Fprintf(table, "  %d\t%d\t\t\tnot on this node\n", next, f.Info.Start-1)
		}
		state, last := "finalized", fmt.Sprint(f.Info.End)
		switch {
		case f.Info.InProgress && f.Info.Empty():
			state, last = "in progress, empty", "-"
		case f.Info.InProgress:
			state = "in progress"
		case f.Info.Start < next && f.Problem == nil:
			f.Problem = errors.New("overlaps the segment before")
		}
		if f.Problem != nil {
			problems++
			state += fmt.Sprintf("; DAMAGED: %s: %v", f.Name, f.Problem)
		}
		if !f.Info.InProgress {
			next = f.Info.End + 1
		}
		segments++
		fmt.Fprintf(table, "  %d\t%s\t%d\t%d\t%s\n", f.Info.Start, last, f.Size, f.Layout, state)
	}
	_ = table.Flush() // as for every other line
	fmt.Fprintf(w, "  segments: %d, gaps: %d, damaged: %d\n", segments, gaps, problems)
	return problems
}
