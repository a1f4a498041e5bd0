package page_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"understudy/test/stock"
)

var screenshots = flag.String("screenshots", "", "keep screenshots of each state in this `folder`")

type browser struct {
	t   *testing.T
	ctx context.Context

	mu                   sync.Mutex
	requests, complaints []string
}

// openBrowser starts CHROMIUM, or else chromium from PATH.
func openBrowser(t *testing.T) *browser {
	path, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	stock.Check(t, err)
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.StartTimeout(stock.Patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	})
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	b := &browser{t: t}
	b.ctx, stop = chromedp.NewContext(allocator, chromedp.WithListener(b.hear))
	t.Cleanup(stop)
	b.resize(wide)
	return b
}

func (b *browser) hear(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		b.requests = append(b.requests, e.Request.URL)
	case *runtime.EventExceptionThrown:
		b.complaints = append(b.complaints, fmt.Sprintf("%+v %+v", e.ExceptionDetails, e.ExceptionDetails.Exception))
	case *runtime.EventConsoleAPICalled:
		b.complaints = append(b.complaints, "a call of console."+string(e.Type))
	case *log.EventEntryAdded:
		b.complaints = append(b.complaints, e.Entry.Text)
	}
}

// expectQuiet fails on a request to anywhere but origin, and on any message that lacks all the excuses.
func (b *browser) expectQuiet(origin string, excuses ...string) {
	b.t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.requests) == 0 {
		b.t.Error("no request was seen")
	}
	for _, url := range b.requests {
		if !strings.HasPrefix(url, origin) && url != "data:," {
			b.t.Errorf("the page asked for %s", url)
		}
	}
	for _, complaint := range b.complaints {
		if !slices.ContainsFunc(excuses, func(excuse string) bool { return strings.Contains(complaint, excuse) }) {
			b.t.Errorf("the console says: %s", complaint)
		}
	}
	b.requests, b.complaints = nil, nil
}

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, action)
	stock.Check(b.t, err)
	return result
}

func (b *browser) holds(script string) bool {
	b.t.Helper()
	return run(b, chromedp.Evaluate[bool]("Boolean("+script+")"))
}

// await waits until the element shows each of wants.
func (b *browser) await(selector string, wants ...string) {
	b.t.Helper()
	stock.Eventually(b.t, stock.Patience, fmt.Sprintf("%s to show %q", selector, wants), func() error {
		text := run(b, chromedp.Evaluate[string](fmt.Sprintf("document.querySelector(%q)?.innerText ?? ''", selector)))
		if slices.ContainsFunc(wants, func(want string) bool { return !strings.Contains(text, want) }) {
			return fmt.Errorf("the page shows:\n%s", run(b, chromedp.Evaluate[string]("document.body.innerText")))
		}
		return nil
	})
}

const wide, narrow = 1100, 360

func (b *browser) resize(width int64) { run(b, chromedp.EmulateViewport(width, 880)) }

func (b *browser) setScheme(scheme string) {
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	stock.Check(b.t, err)
}

// look requires the page to fit a narrow screen and a wide one, and keeps screenshots if asked.
func (b *browser) look(state string) {
	b.t.Helper()
	for _, view := range []struct {
		width  int64
		scheme string
	}{{narrow, "light"}, {wide, "dark"}, {wide, "light"}} {
		b.resize(view.width)
		b.setScheme(view.scheme)
		name := fmt.Sprintf("%s-%d-%s", state, view.width, view.scheme)
		if b.holds("document.documentElement.scrollWidth > innerWidth") {
			b.t.Errorf("%s scrolls sideways", name)
		}
		if *screenshots != "" {
			stock.WriteFile(b.t, filepath.Join(*screenshots, name+".png"), string(run(b, chromedp.FullScreenshot(100))))
		}
	}
}
