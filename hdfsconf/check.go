package hdfsconf

import (
	"errors"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// FencingCheck judges a NameNode's fencing methods, whose grammar this package
// does not know. It returns them without secrets, and advice on them.
type FencingCheck func(*NameNode) (summary string, advice []string, err error)

// checker looks for mistakes that no single value shows.
type checker struct {
	*Reader
	fencing  FencingCheck
	report   *Report
	listens  map[Address]string // who listens there
	journals map[string]string  // the nameservice that writes to a shared edits URI
	programs map[Program]bool   // those that the cluster would run
}

// Check describes every HA nameservice, or only the one named, and finds the
// mistakes in the configuration. It uses neither the network nor DNS.
func (c *Config) Check(only string, fencing FencingCheck) *Report {
	k := &checker{
		Reader: c.Reader(), fencing: fencing, report: NewReport(),
		listens: map[Address]string{}, journals: map[string]string{}, programs: map[Program]bool{HAAdmin: true},
	}
	for _, w := range c.warnings {
		k.warn(w)
	}
	ids := k.ids(KeyNameservices)
	if only != "" {
		ids = []string{only}
	}
	isHA := func(id string) bool { return c.Has(suffixed(KeyNameNodes, id)) }
	if len(ids) == 0 {
		k.noNameservices()
	}
	anyHA := slices.ContainsFunc(ids, isHA)
	for _, id := range ids {
		if anyHA && !isHA(id) {
			k.warnf(suffixed(KeyNameNodes, id), "not set, so the nameservice %s has no failover", id)
			continue
		}
		k.checkNameservice(k.nameservice(id))
	}
	k.checkLocalIDs()
	k.checkDefaultFS()
	k.checkKeyNames()
	if k.programs[JournalNode] {
		k.checkJournalNode(ids)
	}
	k.describeSecurity()
	k.report.Files = append(k.report.Files, c.files...)
	k.report.Errors = append(k.report.Errors, k.errs...)
	k.report.Warnings = append(k.report.Warnings, k.warnings...)
	return k.report
}

func (k *checker) checkNameservice(ns *Nameservice) {
	if len(ns.NameNodes) == 0 {
		return
	}
	// A client's files, and those that name another cluster, give addresses only.
	internal := k.List(keyInternalNameservices)
	foreign := len(internal) > 0 && !slices.Contains(internal, ns.ID)
	served := !foreign && slices.ContainsFunc(ns.NameNodes, func(nn *NameNode) bool {
		return nn.SharedEdits.URI != "" || nn.Fencing.Methods != ""
	})
	if !served && !foreign {
		k.warnf(suffixed(KeyNameNodes, ns.ID), "%s has neither %s nor %s, so these look like a client's files: enough for haadmin, not for the daemons", ns.ID, KeySharedEdits, KeyFencingMethods)
	}
	if key := suffixed(keyProxyProvider, ns.ID); !k.conf.Has(key) {
		k.warnf(key, "not set, so Java clients with these files cannot follow a failover of %s", ns.ID)
	}
	report := NameserviceReport{ID: ns.ID}
	for _, nn := range ns.NameNodes {
		r := &Reader{conf: nn.Config, findings: k.findings}
		k.checkAddresses(r, nn, served)
		fencing := hidden
		if served {
			fencing = k.checkFencing(r, nn)
			k.checkSharedEdits(r, nn)
			k.checkController(r, ns, nn)
		}
		report.NameNodes = append(report.NameNodes, r.describe(nn, fencing))
	}
	k.report.Nameservices = append(k.report.Nameservices, report)
}

func (k *checker) checkAddresses(r *Reader, nn *NameNode, served bool) {
	name := nn.Nameservice + "." + nn.ID
	listen := func(key string, a Address, who string) {
		if a.IsZero() || a.Port == 0 {
			return
		}
		a.Host = strings.ToLower(a.Host)
		if other, taken := k.listens[a]; taken {
			r.Failf(key, "%s and %s would both listen on %s; give each its own host or port", other, who, a)
		}
		k.listens[a] = who
	}
	for i, a := range []Address{nn.RPC, nn.Service, nn.Lifeline} {
		key := suffixed(addressKeys[i], name)
		if !r.conf.Has(key) {
			continue
		}
		listen(key, a, name+"'s "+strings.TrimPrefix(addressKeys[i], "dfs.namenode."))
		if a.IsWildcard() {
			r.warnf(key, "other hosts cannot reach %s; name the host here, and put the wildcard in %s", a.Host, KeyRPCBindHost)
		}
		if strings.Contains(a.Host, "_") {
			r.Failf(key, "Hadoop refuses a host name with _ in it; use another name or the IP address")
		}
	}
	if served {
		listen(KeyHTTPAddress, nn.HTTP, name+"'s HTTP server")
		if nn.AutomaticFailover {
			listen(KeyZKFCPort, nn.ZKFC, name+"'s controller")
		}
	}
}

func (k *checker) checkFencing(r *Reader, nn *NameNode) (summary string) {
	if trim(nn.Fencing.Methods) == "" {
		if nn.AutomaticFailover {
			r.Failf(KeyFencingMethods, "not set for %s.%s; automatic failover needs a method such as sshfence or shell(COMMAND)", nn.Nameservice, nn.ID)
		} else {
			r.warnf(KeyFencingMethods, "not set for %s.%s, so haadmin -failover will refuse to leave it", nn.Nameservice, nn.ID)
		}
		return ""
	}
	summary, advice, err := k.fencing(nn)
	if e, ok := errors.AsType[*Error](err); ok {
		r.fail(e)
	} else if err != nil {
		r.Failf(KeyFencingMethods, "%v", err)
	}
	if strings.Contains(nn.Fencing.Methods, unboundVariable) {
		advice = append(advice, "a ${env.NAME} in it is not expanded here; make sure that the controllers' environment sets it")
	}
	for _, sentence := range advice {
		r.warnf(KeyFencingMethods, "%s", sentence)
	}
	if err != nil || r.Value(KeyFencingMethods).secret {
		return hidden
	}
	return summary
}

func (k *checker) checkSharedEdits(r *Reader, nn *NameNode) {
	edits := nn.SharedEdits
	if edits.URI == "" {
		r.warnf(KeySharedEdits, "not set for %s, whose NameNodes will not start unless they get it from elsewhere", nn.Nameservice)
		return
	}
	if other, ok := k.journals[edits.URI]; ok && other != nn.Nameservice {
		r.warnf(KeySharedEdits, "%s and %s would write to the same journal; unless their hosts have different files, set %s", other, nn.Nameservice, suffixed(KeySharedEdits, nn.Nameservice))
	} else {
		k.journals[edits.URI] = nn.Nameservice
	}
	if edits.JournalID != "" {
		k.programs[JournalNode] = true
		r.checkQuorum(KeySharedEdits, edits.JournalNodes, "JournalNode")
		if strings.Contains(edits.JournalID, ";") {
			r.warnf(KeySharedEdits, "the ; after the last / is part of the journal's id; if the journal is formatted already, leave it")
		}
	}
}

func (r *Reader) checkQuorum(key string, members []Address, kind string) {
	seen := map[Address]bool{}
	for _, member := range members {
		if member.IsZero() {
			return
		}
		if seen[member] {
			r.warnf(key, "lists the %s %s twice", kind, member)
		}
		seen[member] = true
	}
	if n := len(seen); n == 1 || n == 2 {
		r.warnf(key, "names fewer than three %ss, so unless there are more behind these names, none of them may fail", kind)
	} else if n > 0 && n%2 == 0 {
		r.warnf(key, "%d %ss survive no more failures than %d", n, kind, n-1)
	}
}

func (k *checker) checkController(r *Reader, ns *Nameservice, nn *NameNode) {
	ctl := r.controller(ns, nn)
	if r.kerberos() {
		r.ServerPrincipal(KeyNameNodePrincipal, KeyServicePattern)
	}
	first := &Reader{conf: ns.NameNodes[0].Config, findings: k.findings}
	mustAgree := func(key string) {
		if r.String(key) != first.String(key) {
			r.Failf(key, "differs between %s and %s, which must share it", ns.NameNodes[0].ID, nn.ID)
		}
	}
	if nn.SharedEdits.JournalID != ns.NameNodes[0].SharedEdits.JournalID {
		mustAgree(KeySharedEdits)
	}
	if nn.AutomaticFailover {
		k.programs[ZKFC] = true
		if r.kerberos() {
			r.identity(ZKFC)
		}
		mustAgree(KeyZKParentZnode)
		r.checkQuorum(KeyZKQuorum, ctl.ZooKeeper.Servers, "ZooKeeper server")
	}
}

func (k *checker) checkLocalIDs() {
	nameservices := k.ids(KeyNameservices)
	if ns := k.String(KeyNameserviceID); ns != "" && len(nameservices) > 0 {
		if !slices.Contains(nameservices, ns) {
			k.Failf(KeyNameserviceID, "%q is not listed in %s", ns, KeyNameservices)
			return
		}
		nameservices = []string{ns}
	}
	id := k.String(KeyNameNodeID)
	lists := func(ns string) bool { return slices.Contains(k.ids(suffixed(KeyNameNodes, ns)), id) }
	if id != "" && len(nameservices) > 0 && !slices.ContainsFunc(nameservices, lists) {
		k.Failf(KeyNameNodeID, "%q is not listed in %s", id, suffixed(KeyNameNodes, nameservices[0]))
	}
}

func (k *checker) checkDefaultFS() {
	u, err := url.Parse(k.String(KeyDefaultFS))
	if err != nil || u.Scheme != "hdfs" {
		return
	}
	if k.conf.Has(suffixed(KeyNameNodes, u.Hostname())) {
		if u.Port() != "" && u.Port() != "8020" {
			k.warnf(KeyDefaultFS, "Java clients refuse a port on a nameservice; write hdfs://%s", u.Hostname())
		}
	} else if a, ok := parseAddress(strings.ToLower(u.Host), defaultRPCPort); ok && k.listens[a] != "" {
		k.warnf(KeyDefaultFS, "names one NameNode, so clients will not follow a failover; name its nameservice instead")
	}
}

func (k *checker) checkJournalNode(nameservices []string) {
	k.Address(KeyJournalRPCAddress, NoDefaultPort)
	k.Address(KeyJournalHTTPAddress, NoDefaultPort)
	k.Bool(keyJournalSync)
	k.Bool(keyTailInProgress)
	dirKeys := []string{KeyJournalEditsDir}
	for _, key := range journalKeys {
		k.report.JournalNode = k.appendSetting(k.report.JournalNode, key, key)
	}
	for _, id := range nameservices {
		key := suffixed(KeyJournalEditsDir, id)
		dirKeys = append(dirKeys, key)
		k.report.JournalNode = k.appendSetting(k.report.JournalNode, KeyJournalEditsDir, key)
	}
	for _, key := range dirKeys {
		if v := k.Value(key); v.Set && !filepath.IsAbs(trim(v.Text)) {
			k.reject(v, trim(v.Text), "an absolute path on this system")
		} else if strings.HasPrefix(trim(v.Text), "/tmp/") {
			k.warnf(key, "the JournalNodes keep their edits under /tmp, which a reboot may empty")
		}
	}
}
