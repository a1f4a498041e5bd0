package peer

import (
	"context"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"understudy/journal/pace"
)

// SegmentPath is where every JournalNode serves its segments.
const SegmentPath = "/getJournal"

// refusedError is an answer other than 200.
type refusedError struct {
	status string
	text   string
}

func (e *refusedError) Error() string { return fmt.Sprintf("%s: %.300s", e.status, e.text) }

var markup = regexp.MustCompile(`<[^>]*>`)

// Download opens a /getJournal URL. The transfer fails once the server has been
// silent for stall; zero means never.
func Download(ctx context.Context, client *http.Client, address string, stall time.Duration, limit *pace.Limit) (io.ReadCloser, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Path != SegmentPath {
		return nil, fmt.Errorf("%.200q is not an HTTP URL for %s", address, SegmentPath)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	t := &transfer{cancel: cancel, stall: stall, host: u.Host}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		cancel(nil)
		return nil, err
	}
	stop := t.watch()
	response, err := client.Transport.RoundTrip(request) // whose errors leave out the query
	stop()
	if err != nil {
		cancel(nil)
		return nil, fmt.Errorf("GET from %s: %w", u.Host, err)
	}
	t.body = response.Body
	if response.StatusCode != http.StatusOK {
		defer t.Close()
		page, _ := io.ReadAll(io.LimitReader(t, 8<<10))
		text := html.UnescapeString(markup.ReplaceAllString(string(page), "\n"))
		return nil, fmt.Errorf("GET from %s: %w", u.Host, &refusedError{response.Status, strings.TrimSpace(text)})
	}
	return struct {
		io.Reader
		io.Closer
	}{limit.Reader(ctx, t), t}, nil
}

// transfer is a response's body, with a deadline on each read.
type transfer struct {
	body   io.ReadCloser
	cancel context.CancelCauseFunc
	stall  time.Duration
	host   string
}

func (t *transfer) watch() (stop func() bool) {
	if t.stall <= 0 {
		return func() bool { return true }
	}
	return time.AfterFunc(t.stall, func() { t.cancel(fmt.Errorf("%s sent nothing for %v", t.host, t.stall)) }).Stop
}

func (t *transfer) Read(p []byte) (int, error) {
	defer t.watch()()
	return t.body.Read(p)
}

func (t *transfer) Close() error {
	defer t.cancel(nil)
	return t.body.Close()
}
