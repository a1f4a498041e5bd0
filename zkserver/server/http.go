package server

import (
	"encoding/json"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
)

// Describe sends nothing, since the set of figures changes with the role.
func (s *Server) Describe(chan<- *prometheus.Desc) {}

// Collect makes the server a prometheus.Collector. The names are those of stock's provider.
func (s *Server) Collect(metrics chan<- prometheus.Metric) {
	for _, f := range s.figures() {
		kind := prometheus.GaugeValue
		if f.counter {
			kind = prometheus.CounterValue
		}
		metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc(f.name, f.help, nil, nil), kind, f.value)
	}
}

// ServeCommand answers those of the AdminServer's commands that probes and monitors use.
func (s *Server) ServeCommand(w http.ResponseWriter, command string) {
	fields := map[string]any{"command": command, "error": nil}
	st, code := s.status(), http.StatusOK
	switch command {
	case "ruok":
	case "mntr", "monitor":
		fields["version"], fields["server_state"] = version(), st.mode
		for _, f := range s.figures() {
			fields[f.name] = f.value
		}
	case "srvr", "server_stats", "stat", "stats":
		t, connections := s.totalTraffic()
		fields["version"], fields["read_only"], fields["node_count"] = version(), st.mode == readOnlyMode, st.nodes
		fields["server_stats"] = map[string]any{
			"server_state": st.mode, "last_processed_zxid": st.zxid, "packets_received": t.received, "packets_sent": t.sent,
			"min_latency": t.fastest.Milliseconds(), "avg_latency": t.meanMillis(), "max_latency": t.slowest.Milliseconds(),
			"outstanding_requests": s.outstanding.Load(), "num_alive_client_connections": connections, "uptime": s.now().Milliseconds(),
		}
	case "isro", "is_read_only":
		fields["read_only"] = st.mode == readOnlyMode
	case "leader", "lead":
		fields["is_leader"], fields["leader_id"] = st.role.Leading(), st.role.Leader
	default:
		fields["error"], code = "Unknown command: use ruok, mntr, srvr, isro or leader", http.StatusNotFound
	}
	if code == http.StatusOK && st.mode == "" && command != "ruok" {
		fields = map[string]any{"command": command, "error": notServing}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(fields)
}
