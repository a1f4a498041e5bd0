package journal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"time"

	"understudy/internal/daemon"
)

const beanPrefix = "Hadoop:service=JournalNode,name="

// A bean is an MBean's attributes as Hadoop's /jmx shows them.
type bean struct {
	name       string
	attributes map[string]json.RawMessage
}

func newBean(name, modelerType string) bean {
	b := bean{beanPrefix + name, map[string]json.RawMessage{}}
	set(b, "name", b.name)
	set(b, "modelerType", modelerType)
	return b
}

// newMetricsBean returns a bean of Hadoop's metrics system.
func newMetricsBean(name, context string) bean {
	b := newBean(name, name)
	host, _ := os.Hostname()
	set(b, "tag.Context", context)
	set(b, "tag.Hostname", host)
	return b
}

func set[T string | []string | int | int64 | uint64 | float64](b bean, attribute string, value T) {
	b.attributes[attribute], _ = json.Marshal(value) // these types always encode
}

// serveJMX answers /jmx, /jmx?qry=PATTERN and /jmx?get=BEAN::ATTRIBUTE.
func (n *Node) serveJMX(w http.ResponseWriter, r *http.Request) {
	pattern, attribute := cmp.Or(r.FormValue("qry"), "*:*"), ""
	if get := r.FormValue("get"); get != "" {
		if pattern, attribute, _ = strings.Cut(get, "::"); attribute == "" {
			pattern = ""
		}
	}
	if !strings.Contains(pattern, ":") {
		http.Error(w, "use qry=DOMAIN:KEY=VALUE,... or get=BEAN::ATTRIBUTE", http.StatusBadRequest)
		return
	}
	var answer struct {
		Beans []map[string]json.RawMessage `json:"beans"`
	}
	answer.Beans = []map[string]json.RawMessage{}
	for _, b := range n.beans(pattern) {
		shown := b.attributes
		if attribute != "" {
			if shown[attribute] == nil {
				http.Error(w, fmt.Sprintf("%s has no attribute %q", b.name, attribute), http.StatusNotFound)
				return
			}
			shown = map[string]json.RawMessage{"name": shown["name"], "modelerType": shown["modelerType"], attribute: shown[attribute]}
		}
		answer.Beans = append(answer.Beans, shown)
	}
	w.Header().Set("Content-Type", "application/json; charset=utf8")
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(answer) // the client has gone
}

// matchesObjectName follows JMX: * and ? match within the domain and the values,
// properties come in any order, and a lone * allows more of them.
func matchesObjectName(pattern, name string) bool {
	glob := func(pattern, text string) bool {
		ok, _ := path.Match(strings.NewReplacer(`[`, `\[`, `\`, `\\`).Replace(pattern), text)
		return ok
	}
	wantDomain, wantList, _ := strings.Cut(pattern, ":")
	domain, list, _ := strings.Cut(name, ":")
	wanted, properties := strings.Split(wantList, ","), strings.Split(list, ",")
	for _, want := range wanted {
		if !slices.ContainsFunc(properties, func(p string) bool { return glob(want, p) }) {
			return false
		}
	}
	return glob(wantDomain, domain) && (slices.Contains(wanted, "*") || len(wanted) == len(properties))
}

// beans returns those that pattern matches.
func (n *Node) beans(pattern string) []bean {
	journals := n.all()
	activity, detail := n.rpcBeans()
	beans := []bean{n.infoBean(journals), activity, detail}
	if matchesObjectName(pattern, beanPrefix+"JvmMetrics") { // which stops the world
		beans = append(beans, runtimeBean())
	}
	for _, j := range journals {
		beans = append(beans, journalBean(j))
	}
	return slices.DeleteFunc(beans, func(b bean) bool { return !matchesObjectName(pattern, b.name) })
}

func (n *Node) infoBean(journals []*served) bean {
	formatted := map[string]map[string]string{}
	clusters, storage := []string{}, []string{}
	for _, j := range journals {
		s := j.Status()
		formatted[j.ID()] = map[string]string{"Formatted": fmt.Sprint(s.Formatted)}
		if id := s.Identity; s.Formatted {
			clusters = append(clusters, id.ClusterID)
			storage = append(storage, fmt.Sprintf("{LayoutVersion=%d, ClusterId=%s, NamespaceId=%d, CreationTime=%d}",
				id.Layout, id.ClusterID, id.NamespaceID, id.CTime))
		}
	}
	slices.Sort(clusters)
	status, _ := json.Marshal(formatted)
	b := newBean("JournalNodeInfo", "org.apache.hadoop.hdfs.qjournal.server.JournalNode")
	set(b, "JournalsStatus", string(status))
	set(b, "HostAndPort", n.RPCAddr())
	set(b, "ClusterIds", slices.Compact(clusters))
	set(b, "Version", "Understudy "+daemon.Version)
	set(b, "JNStartedTimeInMillis", n.started.UnixMilli())
	set(b, "StorageInfos", storage)
	return b
}

func journalBean(j *served) bean {
	s := j.Status()
	b := newMetricsBean("Journal-"+j.ID(), "dfs")
	set(b, "tag.JournalId", j.ID())
	for attribute, value := range map[string]int64{
		"LastPromisedEpoch":                  s.Promised,
		"LastWriterEpoch":                    s.WriterEpoch,
		"LastWrittenTxId":                    s.Highest,
		"CurrentLagTxns":                     s.Lag(),
		"LastJournalTimestamp":               max(0, s.LastWrite.UnixMilli()),
		"BatchesWritten":                     s.Batches,
		"BatchesWrittenWhileLagging":         s.LaggingBatches,
		"TxnsWritten":                        s.Txns,
		"BytesWritten":                       s.Bytes,
		"TxnsServedViaRpc":                   s.TxnsServed,
		"BytesServedViaRpc":                  s.BytesServed,
		"RpcEmptyResponses":                  s.EmptyResponses,
		"RpcRequestCacheMissAmountNumMisses": s.CacheMisses,
		"NumEditLogsSynced":                  s.SegmentsSynced,
	} {
		set(b, attribute, value)
	}
	set(b, "SegmentOpen", zeroOrOne(s.Writing))
	if free, total, err := j.diskSpace(); err == nil {
		set(b, "DiskFreeBytes", free)
		set(b, "DiskTotalBytes", total)
	}
	set(b, "RpcRequestCacheMissAmountAvgTxns", float64(s.CacheMissTxns)/float64(max(s.CacheMisses, 1)))
	syncs := j.syncs.snapshot()
	for w, length := range windows {
		prefix := fmt.Sprintf("Syncs%ds", length/time.Second)
		set(b, prefix+"NumOps", syncs.last[w].count())
		for _, p := range []uint64{50, 75, 90, 95, 99} {
			set(b, fmt.Sprintf("%s%dthPercentileLatencyMicros", prefix, p), syncs.last[w].percentile(p))
		}
	}
	return b
}

func (n *Node) rpcBeans() (activity, detail bean) {
	port := fmt.Sprint(n.config.RPC.Port)
	activity, detail = newMetricsBean("RpcActivityForPort"+port, "rpc"), newMetricsBean("RpcDetailedActivityForPort"+port, "rpcdetailed")
	set(activity, "tag.port", port)
	set(detail, "tag.port", port)
	var all callCount
	for method, c := range n.calls.snapshot() {
		all.calls += c.calls
		all.took += c.took
		method = strings.ToUpper(method[:1]) + method[1:]
		set(detail, method+"NumOps", c.calls)
		set(detail, method+"AvgTime", c.meanMillis())
	}
	set(activity, "RpcProcessingTimeNumOps", all.calls)
	set(activity, "RpcProcessingTimeAvgTime", all.meanMillis())
	set(activity, "NumOpenConnections", n.rpc.Connections())
	// Calls are run as they are read: there is no queue.
	set(activity, "RpcQueueTimeNumOps", all.calls)
	set(activity, "RpcQueueTimeAvgTime", 0.0)
	set(activity, "CallQueueLength", 0)
	return activity, detail
}

// runtimeBean has those of Hadoop's JVM figures that Go has too.
func runtimeBean() bean {
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	b := newMetricsBean("JvmMetrics", "jvm")
	set(b, "tag.ProcessName", "JournalNode")
	set(b, "MemHeapUsedM", float64(m.HeapAlloc)/(1<<20))
	set(b, "MemHeapCommittedM", float64(m.HeapSys-m.HeapReleased)/(1<<20))
	set(b, "GcCount", uint64(m.NumGC))
	set(b, "GcTimeMillis", m.PauseTotalNs/1e6)
	return b
}
