package hdfsconf

import "strings"

// SharedEdits is where the active writes its edits.
type SharedEdits struct {
	URI string // empty in a client's configuration
	// JournalID and JournalNodes are set for a qjournal:// URI.
	JournalID    string
	JournalNodes []Address
}

// SharedEdits returns a nameservice's shared edits, as its first NameNode sees
// them. It needs no other key, as a JournalNode's host may have none: with an
// empty id it reads the unsuffixed one.
func (c *Config) SharedEdits(nameservice string) (SharedEdits, error) {
	r := c.Reader()
	if nameservice != "" {
		first := ""
		if ids := r.ids(suffixed(KeyNameNodes, nameservice)); len(ids) > 0 {
			first = ids[0]
		}
		r = r.forNameNode(nameservice, first)
	}
	return r.sharedEdits(), r.Err()
}

func (r *Reader) sharedEdits() SharedEdits {
	v := r.Value(KeySharedEdits)
	edits := SharedEdits{URI: trim(v.Text)}
	rest, ok := strings.CutPrefix(edits.URI, "qjournal://")
	if !ok {
		return edits
	}
	hosts, id, _ := strings.Cut(rest, "/")
	members := splitTrimmed(hosts, ";")
	if len(members) == 0 || id == "" || strings.ContainsAny(rest, ", \t\n") || strings.Contains(id, "/") {
		r.reject(v, edits.URI, "of the form qjournal://host1:8485;host2:8485;host3:8485/journalId")
		return edits
	}
	edits.JournalID = id
	for _, member := range members {
		edits.JournalNodes = append(edits.JournalNodes, r.hostPort(v, member, defaultJournalPort))
	}
	return edits
}
