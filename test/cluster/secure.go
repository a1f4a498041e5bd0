package cluster

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"understudy/internal/ha"
	"understudy/internal/ipc"
	"understudy/internal/kerberos"
	"understudy/test/certs"
	"understudy/test/ensemble"
	"understudy/test/kdc"
	"understudy/test/stock"
)

// The users of a secure cluster. The daemons all map to hdfs.
const (
	// Operator is a superuser and an administrator. The tools and the harness run as it.
	Operator = "operator"
	// Visitor has a ticket, and no rights.
	Visitor = "visitor"
)

// Security turns on Kerberos, service authorization, SPNEGO and HTTPS_ONLY.
type Security struct {
	// Protection is hadoop.rpc.protection: privacy unless set.
	Protection string
	// PlainHTTP leaves dfs.http.policy at HTTP_ONLY, which rules out a DataNode.
	PlainHTTP bool
	// ZooKeeper makes the ensemble require Kerberos, and has the controllers and tools reach it over TLS.
	ZooKeeper bool
	KDC       kdc.Options
}

// Realm is a secure cluster's KDC, keys and certificates.
type Realm struct {
	*kdc.KDC
	// Keytabs has a path for each of nn, jn, dn and HTTP, with the keys of all hosts.
	Keytabs map[string]string
	CA      *certs.Cert
	// Policy, SSLServer and SSLClient are hadoop-policy.xml, ssl-server.xml and
	// ssl-client.xml. Like Conf, they are written whenever a ConfDir is asked for.
	Policy, SSLServer, SSLClient map[string]string

	t        stock.T
	security Security
	krb5     *kerberos.Config
	caches   map[string]string
	operator ipc.ClientOptions
	tap      *kdcTap
	// zooKeeperFlags are the -D flags of the ensemble's clients.
	zooKeeperFlags []string
}

// ServicePrincipal returns the full name of a service, such as nn or HTTP, on a host.
func (r *Realm) ServicePrincipal(service string, host stock.Host) string {
	return r.Principal(service + "/" + host.Name())
}

func (c *Cluster) newRealm(security Security) *Realm {
	c.t.Helper()
	security.Protection = cmp.Or(security.Protection, "privacy")
	r := &Realm{
		KDC: kdc.Start(c.t, security.KDC), Keytabs: map[string]string{}, CA: certs.NewCA("Stage CA"),
		t: c.t, security: security, caches: map[string]string{},
		Policy: map[string]string{
			"security.zkfc.protocol.acl":                  "hdfs," + Operator,
			"security.ha.service.protocol.acl":            "hdfs," + Operator,
			"security.qjournal.service.protocol.acl":      "hdfs",
			"security.interqjournal.service.protocol.acl": "hdfs",
		},
	}
	var nodes, hosts []string
	for kind, n := range map[string]int{"nn": c.options.NameNodes, "jn": len(c.options.JournalNodes), "dn": 1} {
		for i := range n {
			nodes = append(nodes, kind+strconv.Itoa(i+1))
		}
	}
	for _, node := range nodes {
		hosts = append(hosts, c.options.Place(node).Name(), c.options.Place(node).IP())
	}
	hosts = slices.Compact(slices.Sorted(slices.Values(hosts)))
	for _, service := range []string{"nn", "jn", "dn", "HTTP"} {
		var names []string
		for _, host := range hosts {
			names = append(names, service+"/"+host)
		}
		r.Keytabs[service] = r.Keytab(c.t, names...)
	}
	var err error
	r.krb5, err = kerberos.LoadConfig(r.Conf)
	stock.Check(c.t, err)
	r.operator = r.ClientAs(Operator)
	r.tap = tapKDC(c.t, r.KDC)

	keys := r.CA.Issue("stage", hosts...).WriteKeyStore(filepath.Join(c.Dir, "keystore.jks"), certs.JKS)
	trust := r.CA.WriteTrustStore(filepath.Join(c.Dir, "truststore.jks"), certs.JKS)
	r.SSLClient = map[string]string{"ssl.client.truststore.location": trust.Path, "ssl.client.truststore.password": certs.Password}
	r.SSLServer = map[string]string{
		"ssl.server.truststore.location": trust.Path, "ssl.server.truststore.password": certs.Password,
		"ssl.server.keystore.location": keys.Path, "ssl.server.keystore.password": certs.Password, "ssl.server.keystore.keypassword": certs.Password,
	}
	return r
}

// secureZooKeeper completes an ensemble's options, if it is to be secure.
func (r *Realm) secureZooKeeper(s *ensemble.Security) {
	if r == nil || !r.security.ZooKeeper {
		return
	}
	s.KDC, s.CA, s.Required = r.KDC, r.CA, true
	flags := slices.Concat(s.SASLFlags(r.t, zooKeeperUser), s.TLSFlags(r.t, r.CA.Issue(zooKeeperUser, "localhost", "127.0.0.1")))
	// Which krb5.conf applies depends on the node.
	r.zooKeeperFlags = slices.DeleteFunc(flags, func(flag string) bool { return flag == r.JavaFlag() })
}

const zooKeeperUser = "zkfc"

// conf returns the keys that secure a cluster whose files are in dir.
func (r *Realm) conf(dir string, zk *ensemble.Ensemble) map[string]string {
	secret := filepath.Join(dir, "http-signature-secret")
	stock.WriteFile(r.t, secret, "a secret for this cluster's cookies")
	http := r.Principal("HTTP/_HOST")
	conf := map[string]string{
		"hadoop.security.authentication":             "kerberos",
		"hadoop.security.authorization":              "true",
		"hadoop.rpc.protection":                      r.security.Protection,
		"hadoop.security.auth_to_local":              "RULE:[2:$1@$0]([ndj]n@" + r.Realm + ")s/.*/hdfs/\nDEFAULT",
		"hadoop.user.group.static.mapping.overrides": "hdfs=supergroup;" + Operator + "=supergroup;" + Visitor + "=",
		"dfs.cluster.administrators":                 "hdfs," + Operator,
		"dfs.block.access.token.enable":              "true",

		"hadoop.http.filter.initializers":                  "org.apache.hadoop.security.AuthenticationFilterInitializer",
		"hadoop.http.authentication.type":                  "kerberos",
		"hadoop.http.authentication.kerberos.principal":    http,
		"hadoop.http.authentication.kerberos.keytab":       r.Keytabs["HTTP"],
		"hadoop.http.authentication.signature.secret.file": secret,
		"dfs.web.authentication.kerberos.principal":        http,
		"dfs.web.authentication.kerberos.keytab":           r.Keytabs["HTTP"],

		"dfs.namenode.kerberos.internal.spnego.principal":    http,
		"dfs.journalnode.kerberos.internal.spnego.principal": http,
	}
	for daemon, service := range map[string]string{"namenode": "nn", "journalnode": "jn", "datanode": "dn"} {
		conf["dfs."+daemon+".kerberos.principal"] = r.Principal(service + "/_HOST")
		conf["dfs."+daemon+".keytab.file"] = r.Keytabs[service]
	}
	if r.security.ZooKeeper {
		conf["ha.zookeeper.quorum"] = zk.SecureConnectString()
		conf["ha.zookeeper.acl"] = "sasl:" + r.Principal(zooKeeperUser) + ":rwcda"
	}
	if !r.security.PlainHTTP {
		conf["dfs.http.policy"] = "HTTPS_ONLY"
		conf["dfs.data.transfer.protection"] = dataTransferProtection
	}
	return conf
}

// No program of ours stands between a client and a DataNode.
const dataTransferProtection = "authentication"

// files returns the further XML files of a HADOOP_CONF_DIR.
func (r *Realm) files() map[string]map[string]string {
	if r == nil {
		return map[string]map[string]string{}
	}
	return map[string]map[string]string{"hadoop-policy.xml": r.Policy, "ssl-server.xml": r.SSLServer, "ssl-client.xml": r.SSLClient}
}

// Cache returns the ticket cache of a principal, for KRB5CCNAME. It logs in on first use.
func (r *Realm) Cache(name string) string {
	r.t.Helper()
	if r.caches[name] == "" {
		r.caches[name] = r.Kinit(r.t, name)
	}
	return r.caches[name]
}

// ClientAs returns options for calling as a principal, such as Visitor or
// nn/localhost, with any protection. It believes whichever server answers.
func (r *Realm) ClientAs(name string) ipc.ClientOptions {
	r.t.Helper()
	credentials, err := kerberos.FromCache(r.krb5, r.Cache(name))
	stock.Check(r.t, err)
	r.t.Cleanup(credentials.Close)
	return ipc.ClientOptions{User: name, Kerberos: &ipc.ClientKerberos{
		Credentials: credentials,
		Protections: []kerberos.Protection{kerberos.Privacy, kerberos.Integrity, kerberos.Authentication},
		Trust: func(_ context.Context, claim ipc.Claim) (string, error) {
			return r.Principal(claim.Service + "/" + claim.Host), nil
		},
	}}
}

// IPCClient returns options for calling as a superuser.
func (c *Cluster) IPCClient() ipc.ClientOptions {
	if c.Realm != nil {
		return c.Realm.operator
	}
	user, err := ha.UserName()
	stock.Check(c.t, err)
	return ipc.ClientOptions{User: user}
}

// environment is that of the cluster's processes. Later entries win, so a test can append its own.
func (c *Cluster) environment() []string {
	if c.Realm == nil {
		return os.Environ()
	}
	return slices.Concat(os.Environ(), c.Realm.Env(), []string{
		"KRB5CCNAME=" + c.Realm.Cache(Operator), "HADOOP_OPTS=" + strings.Join(c.Realm.zooKeeperFlags, " "),
	})
}

// Scheme returns http or https: what the nodes' HTTP addresses speak.
func (c *Cluster) Scheme() string {
	if c.options.Secure != nil && !c.options.Secure.PlainHTTP {
		return "https"
	}
	return "http"
}

// webAddress returns a free address, by the name that SPNEGO needs.
func (n *Node) webAddress() string {
	if n.c.Realm == nil {
		return n.freeAddress()
	}
	return strings.Replace(n.freeAddress(), n.Host.IP(), n.Host.Name(), 1)
}
