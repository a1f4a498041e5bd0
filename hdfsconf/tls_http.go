package hdfsconf

import (
	"cmp"
	"slices"
	"strings"
)

const (
	keyHTTPFilters        = "hadoop.http.filter.initializers"
	keyHTTPAuthentication = "hadoop.http.authentication.type"
	keyHTTPAnonymous      = "hadoop.http.authentication.simple.anonymous.allowed"
	keyHTTPPrincipal      = "hadoop.http.authentication.kerberos.principal"
	keyHTTPKeytab         = "hadoop.http.authentication.kerberos.keytab"
	keyHTTPOpenPaths      = "hadoop.http.authentication.kerberos.endpoint.whitelist"
	keyHTTPNameRules      = "hadoop.http.authentication.kerberos.name.rules"
	keyHTTPNameRulesStyle = keyHTTPNameRules + ".mechanism"
	keyHTTPAdminsOnly     = "hadoop.security.instrumentation.requires.admin"
	keyWebPrincipal       = "dfs.web.authentication.kerberos.principal"
	keyWebKeytab          = "dfs.web.authentication.kerberos.keytab"
	keyJournalSPNEGO      = "dfs.journalnode.kerberos.internal.spnego.principal"
	staticUserFilter      = "org.apache.hadoop.http.lib.StaticUserWebFilter"
)

// Web is what the clients of the cluster's web servers need to know of them.
type Web struct {
	// HTTP and HTTPS say which dfs.http.policy serves.
	HTTP, HTTPS bool
	// SPNEGO is whether pages take Kerberos. If not, a user is whoever ?user.name= says.
	SPNEGO bool
}

// Web reads dfs.http.policy and hadoop.http.authentication.type.
func (c *Config) Web() (Web, error) {
	r := c.Reader()
	return r.web(), r.Err()
}

func (r *Reader) web() Web {
	policy := r.httpPolicy()
	return Web{HTTP: policy != httpsOnly, HTTPS: policy != httpOnly, SPNEGO: !strings.EqualFold(r.String(keyHTTPAuthentication), "simple")}
}

// WebAccess says whom one of our own web servers admits.
type WebAccess struct {
	Web
	// Anonymous lets in a user who gives no name, when there is no SPNEGO.
	Anonymous bool
	// OpenPaths need no SPNEGO.
	OpenPaths []string
	// Administrators, unless nil, are the only users who may read pages.
	Administrators *AccessList
	// Principal, which may hold _HOST, and Keytab are the server's for SPNEGO. Settings names their keys.
	Principal, Keytab, Settings string
}

// WebAccess reads hadoop.http.authentication.* and its neighbours.
func (c *Config) WebAccess() (WebAccess, error) {
	r := c.Reader()
	return r.webAccess(), r.Err()
}

func (r *Reader) checkHTTPSecurity() { r.webAccess() }

func (r *Reader) webAccess() WebAccess {
	a := WebAccess{Web: r.web(), Anonymous: strings.EqualFold(r.String(keyHTTPAnonymous), "true"), OpenPaths: r.List(keyHTTPOpenPaths)}
	if kind := r.String(keyHTTPAuthentication); a.SPNEGO && !strings.EqualFold(kind, "kerberos") {
		r.Failf(keyHTTPAuthentication, "%q is not supported, and our pages will not be served without it: only simple and kerberos are", kind)
	} else if a.SPNEGO && !r.kerberos() {
		r.Failf(keyHTTPAuthentication, "kerberos is supported only if %s is kerberos too", KeyAuthentication)
	}
	if a.SPNEGO {
		r.checkHTTPNameRules()
	}
	for _, filter := range r.List(keyHTTPFilters) {
		switch filter {
		case staticUserFilter, "org.apache.hadoop.security.HttpCrossOriginFilterInitializer":
			// Neither keeps anyone out.
		case "org.apache.hadoop.security.AuthenticationFilterInitializer", "org.apache.hadoop.hdfs.web.AuthFilterInitializer",
			"org.apache.hadoop.security.authentication.server.ProxyUserAuthenticationFilterInitializer":
			// HDFS authenticates whether or not one of these is listed.
		default:
			r.Failf(keyHTTPFilters, "the filter %s is not supported, and our pages will not be served without it", filter)
		}
	}
	if r.securityFlag(keyHTTPAdminsOnly) && r.securityFlag(keyAuthorization) {
		a.Administrators = new(r.AccessList(KeyAdministrators))
	}

	// Hadoop 3 takes the first pair of keys when pages take Kerberos, and Hadoop 2 the others for its transfers.
	principals, keytabs := []string{keyWebPrincipal, keyHTTPPrincipal}, []string{keyWebKeytab, keyHTTPKeytab}
	if r.conf.program == JournalNode {
		principals, keytabs = append([]string{keyJournalSPNEGO}, principals...), append(keytabs, KeyJournalKeytab)
	}
	if a.SPNEGO {
		principals, keytabs = append([]string{keyHTTPPrincipal}, principals...), append([]string{keyHTTPKeytab}, keytabs...)
	}
	principal, keytab := r.firstSet(principals), r.firstSet(keytabs)
	a.Principal, a.Keytab, a.Settings = cmp.Or(r.String(principal), "*"), r.String(keytab), principal+" and "+keytab
	if a.Principal == "*" {
		a.Principal = "HTTP/*"
	}
	return a
}

// checkHTTPNameRules refuses a second set of rules. Hadoop's SPNEGO filter installs
// them for its whole process, so they decide who is admitted, over RPC too.
func (r *Reader) checkHTTPNameRules() {
	const differs = "it differs from %s, which alone is applied here, so other users could be admitted than by Hadoop: make the two agree, or remove this one"
	rules, general := strings.Fields(r.String(keyHTTPNameRules)), strings.Fields(cmp.Or(r.String(KeyAuthToLocal), "DEFAULT"))
	if len(rules) > 0 && !slices.Equal(rules, general) {
		r.Failf(keyHTTPNameRules, differs, KeyAuthToLocal)
	}
	if style := r.String(keyHTTPNameRulesStyle); style != "" && !strings.EqualFold(style, cmp.Or(r.String(KeyAuthToLocalStyle), "hadoop")) {
		r.Failf(keyHTTPNameRulesStyle, differs, KeyAuthToLocalStyle)
	}
}

// firstSet returns the first of the keys that has a value, or else the first.
func (r *Reader) firstSet(keys []string) string {
	for _, key := range keys {
		if r.String(key) != "" {
			return key
		}
	}
	return keys[0]
}

// A JournalReader is a server that may download edit logs: Principal, with Host for its _HOST.
type JournalReader struct{ Principal, Host string }

// JournalReaders lists the NameNodes of every nameservice, and the SecondaryNameNode.
func (c *Config) JournalReaders() ([]JournalReader, error) {
	r := c.Reader()
	if !r.kerberos() {
		return nil, r.Err()
	}
	var readers []JournalReader
	add := func(r *Reader, principal, address string) {
		if name := r.String(principal); name != "" {
			readers = append(readers, JournalReader{name, r.Address(address, 0).Host})
		}
	}
	orNone := func(ids []string) []string {
		if len(ids) == 0 {
			return []string{""}
		}
		return ids
	}
	for _, ns := range orNone(r.ids(KeyNameservices)) {
		for _, id := range orNone(r.ids(suffixed(KeyNameNodes, ns))) {
			add(r.forNameNode(ns, id), KeyNameNodePrincipal, KeyRPCAddress)
		}
	}
	add(r, "dfs.secondary.namenode.kerberos.principal", "dfs.namenode.secondary.http-address")
	return readers, r.Err()
}
