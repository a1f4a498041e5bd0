package tree

import (
	"fmt"
	"strconv"
	"strings"
)

// A quota on /p is two plain nodes under /zookeeper/quota/p. Clients write the
// limits; the server keeps the stats current, without versions or events.
const (
	limitsName = "/zookeeper_limits"
	statsName  = "/zookeeper_stats"
)

// quotaSubject returns the path that a limits or stats node is about.
func quotaSubject(path, name string) (string, bool) {
	rest, ok := strings.CutPrefix(path, quotaPath)
	if !ok {
		return "", false
	}
	subject, ok := strings.CutSuffix(rest, name)
	return subject, ok && strings.HasPrefix(subject, "/")
}

// quotaFigures is the content of either node. -1 means no limit.
type quotaFigures struct {
	count, bytes         int64
	hardCount, hardBytes int64
}

// parseQuota reads "count=N,bytes=N=;byteHardLimit=N;countHardLimit=N". Anyone
// may write these nodes, so what it cannot read counts as no limit.
func parseQuota(data []byte) quotaFigures {
	q := quotaFigures{-1, -1, -1, -1}
	for pair := range strings.FieldsFuncSeq(string(data), func(r rune) bool { return r == ',' || r == ';' }) {
		key, text, _ := strings.Cut(strings.TrimSuffix(pair, "="), "=")
		value, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			continue
		}
		switch key {
		case "count":
			q.count = value
		case "bytes":
			q.bytes = value
		case "countHardLimit":
			q.hardCount = value
		case "byteHardLimit":
			q.hardBytes = value
		}
	}
	return q
}

// quotaOver returns the nearest path at or above path that has a quota, and its stats node.
func (t *Tree) quotaOver(path string) (subject string, stats nodeID) {
	if len(t.quotas) == 0 {
		return "", 0
	}
	for ; len(path) > 1; path = parentOf(path) {
		if t.quotas[path] {
			return path, t.findText(quotaPath + path + statsName)
		}
	}
	return "", 0
}

// charge adds a change at path to the stats of the quota over it.
func (t *Tree) charge(path string, count, bytes int) {
	if count == 0 && bytes == 0 {
		return
	}
	if _, stats := t.quotaOver(path); stats != 0 {
		used := parseQuota(t.node(stats).data)
		t.setUsage(stats, used.count+int64(count), used.bytes+int64(bytes))
	}
}

func (t *Tree) recount(subject string) {
	stats := t.findText(quotaPath + subject + statsName)
	if stats == 0 {
		return
	}
	var count, bytes int64
	if id := t.findText(subject); id != 0 {
		count, bytes = t.usage(id)
	}
	t.setUsage(stats, count, bytes)
}

func (t *Tree) setUsage(stats nodeID, count, bytes int64) {
	t.replaceData(t.node(stats), fmt.Appendf(nil, "count=%d,bytes=%d", count, bytes))
}

// exceedsQuota says which limits a change at path would pass. Like stock, it
// looks at committed usage only.
func (t *Tree) exceedsQuota(path string, count, bytes int) (subject string, soft, hard bool) {
	subject, stats := t.quotaOver(path)
	if stats == 0 {
		return "", false, false
	}
	limits, used := parseQuota(t.node(t.findText(quotaPath+subject+limitsName)).data), parseQuota(t.node(stats).data)
	passes := func(countLimit, byteLimit int64) bool {
		return count != 0 && countLimit >= 0 && used.count+int64(count) > countLimit ||
			bytes != 0 && byteLimit >= 0 && used.bytes+int64(bytes) > byteLimit
	}
	return subject, passes(limits.count, limits.bytes), passes(limits.hardCount, limits.hardBytes)
}
