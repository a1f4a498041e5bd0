package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"sync"
)

// denyAll is the policy of every response. The document's adds just its own style, script and requests.
const denyAll = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

var (
	//go:embed assets/page.html
	skeleton string
	//go:embed assets/page.css
	style string
	//go:embed assets/text.js
	textScript string
	//go:embed assets/cluster.js
	clusterScript string
	//go:embed assets/history.js
	historyScript string
	//go:embed assets/live.js
	liveScript string
)

// document is the same for every cluster: all that comes from elsewhere arrives as JSON.
var document = sync.OnceValues(func() (html, policy string) {
	script := textScript + clusterScript + historyScript + liveScript
	hash := func(source string) string {
		sum := sha256.Sum256([]byte(source))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	// Trusted Types with no policy make the browser refuse to parse any string as markup.
	return strings.NewReplacer("/*style*/", style, "/*script*/", script).Replace(skeleton),
		denyAll + "; style-src " + hash(style) + "; script-src " + hash(script) +
			"; connect-src 'self'; img-src data:; require-trusted-types-for 'script'; trusted-types 'none'"
})

func serveDocument(w http.ResponseWriter, _ *http.Request) {
	html, policy := document()
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", policy)
	_, _ = io.WriteString(w, html)
}
