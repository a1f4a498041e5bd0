package page

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"understudy/zkfc/history"
)

// listingSizes are the lengths at which the history is read and shared. What has been
// read stays in memory, so the first is what the document asks for.
var listingSizes = [...]int{150, history.DefaultSize, history.MaxSize}

func (p *Page) serveHistory(w http.ResponseWriter, r *http.Request) {
	last := history.DefaultSize
	if query := r.URL.Query(); query.Has("last") {
		var err error
		if last, err = strconv.Atoi(query.Get("last")); err != nil || last < 1 || last > history.MaxSize {
			http.Error(w, fmt.Sprintf("last must be a number from 1 to %d", history.MaxSize), http.StatusBadRequest)
			return
		}
	}
	size, _ := slices.BinarySearch(listingSizes[:], last)
	listing := p.listings[size].get()
	listing.Entries = listing.Entries[max(0, len(listing.Entries)-last):]
	// Entries never change, so their IDs tell an open page that it has them already.
	version := fnv.New64a()
	fmt.Fprintln(version, listing.Incomplete)
	for i := range listing.Entries {
		_, _ = io.WriteString(version, listing.Entries[i].ID)
	}
	tag := fmt.Sprintf(`"%x"`, version.Sum64())
	w.Header().Set("ETag", tag)
	if r.Header.Get("If-None-Match") == tag {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = writeListing(w, listing) // the client has gone, or finds the JSON cut short
}

// writeListing encodes one entry at a time, so that a slow reader holds no copy of them all.
func writeListing(w io.Writer, listing history.Listing) error {
	rest, err := json.Marshal(history.Listing{Entries: []history.Entry{}, Incomplete: listing.Incomplete})
	if err != nil {
		return err
	}
	head, tail, _ := strings.Cut(string(rest), "[]")
	fmt.Fprintln(w, head+"[")
	encoder := json.NewEncoder(w)
	for i := range listing.Entries {
		if i > 0 {
			fmt.Fprint(w, ",")
		}
		if err := encoder.Encode(&listing.Entries[i]); err != nil {
			return err
		}
	}
	_, err = fmt.Fprintln(w, "]"+tail)
	return err
}
