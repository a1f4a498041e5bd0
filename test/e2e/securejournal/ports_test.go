package securejournal_test

import (
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"understudy/internal/ipc"
	pb "understudy/internal/qjournalpb"
	"understudy/test/certs"
	"understudy/test/cluster"
	"understudy/test/stock"
)

const (
	nameNode    = "nn/localhost"
	journalNode = "jn/localhost"
	segmentPath = "/getJournal?jid=" + cluster.Nameservice + "&segmentTxId=1"
)

var (
	jid = &pb.JournalId{Identifier: new(cluster.Nameservice)}
	ref = &pb.JournalRef{Jid: jid}
)

// lone is one JournalNode of ours with no NameNode, and a client with a NameNode's ticket.
type lone struct {
	*cluster.JournalNode
	c      *cluster.Cluster
	writer *ipc.Client
	serial uint64
}

func call[Req, Resp proto.Message](t *testing.T, client *ipc.Client, method ipc.Method[Req, Resp], request Req) Resp {
	t.Helper()
	response, err := method.Call(t.Context(), client, request)
	stock.Check(t, err)
	return response
}

// with restarts the node with KEY=VALUE settings that last until t ends.
func (jn *lone) with(t *testing.T, settings ...string) *browser {
	jn.configure(t, settings...)
	jn.Start()
	return newBrowser(t, jn.c)
}

func (jn *lone) configure(t *testing.T, settings ...string) {
	if jn.Process != nil {
		jn.Stop()
	}
	jn.writer.Disconnect()
	before := maps.Clone(jn.Conf)
	t.Cleanup(func() { jn.Conf = before })
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		jn.Conf[key] = value
	}
}

// recoverFrom has the node download segment 1 from url, and returns why it could not.
func (jn *lone) recoverFrom(t *testing.T, url string) string {
	jn.serial++
	_, err := pb.AcceptRecovery.Call(t.Context(), jn.writer, &pb.AcceptRecoveryRequest{
		Info:    &pb.RequestInfo{Jid: jid, Epoch: new(uint64(1)), Serial: &jn.serial},
		Segment: &pb.SegmentState{StartTxid: new(uint64(1)), EndTxid: new(uint64(5)), InProgress: new(true)},
		FromUrl: new(url + segmentPath),
	})
	return fmt.Sprint(err)
}

func contains(t *testing.T, text, fragment string) {
	t.Helper()
	if !strings.Contains(text, fragment) {
		t.Errorf("no %q in: %.2000s", fragment, text)
	}
}

func TestPorts(t *testing.T) {
	c := cluster.New(t, cluster.Options{JournalNodes: cluster.Ours.Times(1), Secure: &cluster.Security{}})
	realm := c.Realm
	jn := &lone{JournalNode: c.JournalNodes[0], c: c}
	jn.writer = ipc.NewClient(jn.RPC, pb.Protocol, realm.ClientAs(nameNode))
	defer jn.writer.Close()
	https, plainAddress := "https://"+jn.HTTP, fmt.Sprint("localhost:", stock.Port(t))
	jn.Conf["dfs.journalnode.http-address"] = plainAddress
	jn.Start()
	call(t, jn.writer, pb.Format, &pb.FormatRequest{Jid: jid, Namespace: &pb.NamespaceInfo{
		BuildVersion: new(""), Unused: new(uint32), BlockPoolId: new(""), SoftwareVersion: new(""),
		Storage: &pb.StorageInfo{Layout: new(uint32(1<<32 - 67)), NamespaceId: new(uint32(1)), ClusterId: new("c"), Ctime: new(uint64)},
	}})
	const admitted = "no edit log found" // which only a caller who was let in is told

	t.Run("RPC", func(t *testing.T) {
		realm.ExpectRefusals(cluster.Door{Addr: jn.RPC, Protocol: pb.Protocol, Admitted: realm.ClientAs(nameNode), Method: pb.IsFormatted.Name, Request: ref})
		realm.ExpectRefusals(cluster.Door{Addr: jn.RPC, Protocol: pb.InterProtocol, Admitted: realm.ClientAs(journalNode), Method: pb.GetStorageInfo.Name, Request: ref})
		// Both are hdfs, whom the ACLs admit, but neither may speak the other's protocol, even over its own.
		for _, protocol := range []string{pb.Protocol, pb.InterProtocol} {
			client := ipc.NewClient(jn.RPC, protocol, realm.ClientAs(journalNode))
			_, err := pb.IsFormatted.Call(t.Context(), client, ref)
			contains(t, fmt.Sprint(err), "only accessible by "+realm.Principal(nameNode))
			client.Close()
			client = ipc.NewClient(jn.RPC, protocol, realm.ClientAs(nameNode))
			_, err = pb.GetStorageInfo.Call(t.Context(), client, ref)
			contains(t, fmt.Sprint(err), "only accessible by "+realm.Principal(journalNode))
			client.Close()
		}
	})

	refusals := func(t *testing.T, web *browser, url string) {
		t.Helper()
		web.want(401, "kinit", "", url)
		web.want(401, "kinit", "", url+"&user.name=hdfs")
		web.want(401, "kinit", "", url, fmt.Sprintf(`Cookie: hadoop.auth="u=hdfs&p=%s&t=kerberos&e=99999999999999&s=forged"`, realm.Principal(nameNode)))
		web.want(403, realm.Principal(cluster.Visitor), cluster.Visitor, url)
		web.want(403, realm.Principal(cluster.Operator), cluster.Operator, url+"&doas=hdfs&user.name=hdfs")
		web.want(404, admitted, journalNode, url)
		web.want(404, admitted, nameNode, url)
		web.want(403, "replay", "", url, "Authorization: "+web.last.Header.Get("Authorization"))
		web.service = realm.Principal("dn/localhost")
		web.want(403, web.service, nameNode, url)
		web.service = ""
	}
	t.Run("HTTPS_ONLY", func(t *testing.T) {
		web := newBrowser(t, c)
		refusals(t, web, https+segmentPath)
		for _, path := range []string{"/", "/jmx", "/metrics"} {
			web.want(401, "kinit", "", https+path+"?user.name=hdfs")
			web.want(200, "stage", cluster.Visitor, https+path)
		}
		web.want(400, "HTTPS", "", "http://"+jn.HTTP+segmentPath)
		web.want(0, "connection refused", "", "http://"+plainAddress+segmentPath)
		web.tls.MinVersion, web.tls.MaxVersion = tls.VersionTLS10, tls.VersionTLS11
		web.want(0, "protocol version", "", https)
		contains(t, call(t, jn.writer, pb.GetJournalState, ref).GetFromUrl(), "https://")
		contains(t, jn.Log(), "only a NameNode or another JournalNode")
	})
	t.Run("HTTP_AND_HTTPS with pages open", func(t *testing.T) {
		web := jn.with(t, "dfs.http.policy=HTTP_AND_HTTPS", "hadoop.http.authentication.type=simple")
		for _, base := range []string{https, "http://" + plainAddress} {
			refusals(t, web, base+segmentPath)
			web.want(200, "DiskFreeBytes", "", base+"/jmx")
		}
		contains(t, call(t, jn.writer, pb.GetJournalState, ref).GetFromUrl(), "http://"+plainAddress)
	})
	t.Run("a NameNode with another short name", func(t *testing.T) {
		web := jn.with(t, "hadoop.security.auth_to_local=RULE:[2:$1]")
		web.want(404, admitted, nameNode, https+segmentPath)
		web.want(403, "is no NameNode's", "nn/elsewhere", https+segmentPath)
	})
	t.Run("pages for administrators", func(t *testing.T) {
		web := jn.with(t, "hadoop.security.instrumentation.requires.admin=true")
		for _, path := range []string{"/", "/jmx", "/metrics"} {
			web.want(403, "dfs.cluster.administrators", cluster.Visitor, https+path)
			web.want(200, "stage", cluster.Operator, https+path)
		}
	})
	t.Run("open paths", func(t *testing.T) {
		web := jn.with(t, "hadoop.http.authentication.kerberos.endpoint.whitelist=/metrics,/getJournal")
		web.want(200, "journalnode_certificate_expiry_timestamp_seconds", "", https+"/metrics")
		web.want(401, "kinit", "", https+"/jmx")
		web.want(401, "kinit", "", https+segmentPath)
	})
	t.Run("client certificates", func(t *testing.T) {
		web := jn.with(t, "dfs.client.https.need-auth=true")
		web.want(0, "", nameNode, https+segmentPath)
		web.tls.Certificates = []tls.Certificate{certs.NewCA("other").Issue("stranger").TLS()}
		web.want(0, "", nameNode, https+segmentPath)
		awaitLog(t, jn.Process, "CN=stranger")
		web.tls.Certificates = []tls.Certificate{realm.CA.Issue("friend").TLS()}
		web.want(404, admitted, nameNode, https+segmentPath)
	})

	t.Run("downloads", func(t *testing.T) {
		jn.with(t)
		var visits atomic.Int64
		serve := func(ip string, ca *certs.Cert, handler http.Handler) string {
			listener, err := net.Listen("tcp", ip+":0")
			stock.Check(t, err)
			server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}, TLS: &tls.Config{Certificates: []tls.Certificate{ca.Issue("mock", ip).TLS()}}}
			server.StartTLS()
			t.Cleanup(server.Close)
			return server.URL
		}
		count := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) })
		outsider := serve("127.0.0.2", realm.CA, count)
		contains(t, jn.recoverFrom(t, outsider), "no JournalNode in this node's dfs.namenode.shared.edits.dir")
		contains(t, jn.recoverFrom(t, serve("127.0.0.1", realm.CA, http.RedirectHandler(outsider+segmentPath, http.StatusFound))), "302 Found")
		contains(t, jn.recoverFrom(t, serve("127.0.0.1", certs.NewCA("other"), count)), `its issuer "CN=other" is not vouched for`)
		plain := httptest.NewServer(count)
		defer plain.Close()
		contains(t, jn.recoverFrom(t, plain.URL), "HTTPS_ONLY")
		if visits.Load() != 0 {
			t.Errorf("%d requests went where they must not", visits.Load())
		}
	})

	t.Run("without the KDC", func(t *testing.T) {
		jn.configure(t)
		before := len(realm.Requests())
		jn.Start()
		jn.Await("to fetch a ticket for downloads unasked", func() error {
			if since := strings.Join(realm.Requests()[before:], "\n"); !strings.Contains(since, realm.Principal(journalNode)+" for HTTP/localhost") {
				return fmt.Errorf("it has asked for: %s", since)
			}
			return nil
		})
		contains(t, jn.recoverFrom(t, https), admitted) // so the KDC's answer has arrived
		realm.Kill()
		contains(t, jn.recoverFrom(t, https), admitted)
	})

	realm.Restart(t)

	t.Run("start-up", func(t *testing.T) {
		for setting, want := range map[string]string{
			"hadoop.ssl.enabled.protocols=TLSv1":                     "hadoop.ssl.enabled.protocols",
			"dfs.https.server.keystore.resource=none.xml":            "HTTPS needs none.xml",
			"hadoop.http.authentication.type=ldap":                   "hadoop.http.authentication.type",
			"hadoop.http.authentication.kerberos.principal=HTTP/odd": "HTTP/odd",
			"dfs.journalnode.keytab.file=" + realm.Keytabs["dn"]:     realm.Keytabs["dn"],
			"dfs.namenode.shared.edits.dir=file:///shared":           "must list the JournalNodes",
		} {
			jn.configure(t)
			result := stock.Run(t, jn.Program("journalnode", "start", "-D", setting))
			contains(t, fmt.Sprint("exit ", result.ExitCode), "exit 1")
			contains(t, result.Stderr, want)
		}
	})

	t.Run("a new certificate", func(t *testing.T) {
		web, path, next := jn.with(t), realm.SSLServer["ssl.server.keystore.location"], certs.NewCA("next")
		stock.Check(t, os.WriteFile(path, []byte("half a file"), 0o600))
		web.want(200, "stage", cluster.Operator, https)
		awaitLog(t, jn.Process, "Keeping the certificates in use")
		ends := time.Now().Add(time.Hour)
		next.IssueFor(certs.Request{Name: "localhost", Hosts: []string{"localhost"}, NotAfter: ends}).WriteKeyStore(path, certs.PKCS12)
		web.want(0, "unknown authority", cluster.Operator, https)
		web.tls.RootCAs = next.Pool()
		web.want(200, fmt.Sprint("expiry_timestamp_seconds ", float64(ends.Unix())), cluster.Operator, https+"/metrics")
		// As a client of itself, it refuses the new certificate until its trust store changes too.
		contains(t, jn.recoverFrom(t, https), `"CN=next" is not vouched for`)
		next.WriteTrustStore(realm.SSLClient["ssl.client.truststore.location"], certs.JKS)
		contains(t, jn.recoverFrom(t, https), admitted)
	})
}
