package hdfsconf

import (
	"slices"
	"strings"
	"time"
)

// Hadoop's default ports.
const (
	defaultRPCPort     = 8020
	defaultHTTPPort    = 9870
	defaultHTTPSPort   = 9871
	defaultJournalPort = 8485
	defaultZKPort      = 2181
)

const (
	maxNameservices = 1024
	maxNameNodes    = 32 // in one nameservice
)

// Nameservice is one namespace and the NameNodes that can serve it.
type Nameservice struct {
	ID        string
	NameNodes []*NameNode // in configured order
}

// NameNode returns the NameNode with this id, or nil.
func (ns *Nameservice) NameNode(id string) *NameNode {
	for _, nn := range ns.NameNodes {
		if nn.ID == id {
			return nn
		}
	}
	return nil
}

// NameNode describes one NameNode and the controller beside it.
type NameNode struct {
	Nameservice, ID string

	RPC Address // for clients
	// Service is the service RPC address, else RPC. Transitions, fencing and
	// the znodes use it.
	Service  Address
	Lifeline Address // zero unless configured
	// HTTP and HTTPS are zero unless dfs.http.policy serves them. A wildcard
	// host is replaced by RPC's.
	HTTP, HTTPS Address
	// ZKFC is where peers reach the controller, and ZKFCBindHost where it listens.
	ZKFC         Address
	ZKFCBindHost string

	AutomaticFailover bool
	// Fencing is how to fence this NameNode.
	Fencing     Fencing
	SharedEdits SharedEdits
	// Config is the configuration with this NameNode's suffixes resolved.
	Config *Config
}

// Health returns the address for health checks.
func (nn *NameNode) Health() Address {
	if nn.Lifeline.IsZero() {
		return nn.Service
	}
	return nn.Lifeline
}

// Fencing holds the settings for fencing one NameNode.
type Fencing struct {
	// Methods is the expanded, unparsed list; empty if none is configured. A
	// command in it may hold a password.
	Methods           string
	SSHKeyFiles       []string
	SSHConnectTimeout time.Duration
}

// NameserviceIDs returns the configured nameservices, in order.
func (c *Config) NameserviceIDs() ([]string, error) {
	r := c.Reader()
	return r.ids(KeyNameservices), r.Err()
}

// ids reads a list in which a repeated item counts once.
func (r *Reader) ids(key string) []string {
	seen := map[string]bool{}
	ids := slices.DeleteFunc(r.List(key), func(id string) bool {
		repeated := seen[id]
		seen[id] = true
		return repeated
	})
	limit := maxNameNodes
	if key == KeyNameservices {
		limit = maxNameservices
	}
	if len(ids) > limit {
		r.Failf(key, "lists more ids than the limit of %d", limit)
		return ids[:1]
	}
	return ids
}

// Nameservice describes an HA nameservice; with an empty id, the only one. A
// mistake in another nameservice does not affect it.
func (c *Config) Nameservice(id string) (*Nameservice, error) {
	r := c.Reader()
	ns := r.nameservice(id)
	if err := r.Err(); err != nil {
		return nil, err
	}
	return ns, nil
}

func (r *Reader) onlyNameservice() string {
	switch ids := r.ids(KeyNameservices); len(ids) {
	case 0:
		r.noNameservices()
	case 1:
		return ids[0]
	default:
		r.Failf(KeyNameservices, "there are several nameservices (%s); choose one with -ns", strings.Join(ids, ", "))
	}
	return ""
}

func (r *Reader) noNameservices() {
	if len(r.conf.files) == 0 {
		r.Failf(KeyNameservices, "not set, and %s has no hdfs-site.xml; set HADOOP_CONF_DIR", r.conf.dir)
		return
	}
	r.Failf(KeyNameservices, "not set in %s, so this is not an HA cluster", strings.Join(r.conf.files, " or "))
}

func (r *Reader) nameservice(id string) *Nameservice {
	id, nameNodes := r.nameNodeIDs(id)
	ns := &Nameservice{ID: id}
	for _, nn := range nameNodes {
		ns.NameNodes = append(ns.NameNodes, r.forNameNode(id, nn).nameNode(id, nn))
	}
	return ns
}

func (r *Reader) nameNodeIDs(id string) (nameservice string, nameNodes []string) {
	if id == "" {
		if id = r.onlyNameservice(); id == "" {
			return "", nil
		}
	}
	key := suffixed(KeyNameNodes, id)
	if nameNodes = r.ids(key); len(nameNodes) > 0 {
		return id, nameNodes
	}
	if known := r.ids(KeyNameservices); len(known) == 0 {
		r.noNameservices()
	} else if !slices.Contains(known, id) {
		r.Failf(KeyNameservices, "there is no nameservice %q, only %s", id, strings.Join(known, ", "))
	} else {
		r.Failf(key, "not set, so %+q is not an HA nameservice; list its NameNodes' ids there", id)
	}
	return id, nil
}

// NameNodeIDs returns the NameNodes of an HA nameservice, in order, and the
// nameservice's own id, which may be left empty if there is only one.
func (c *Config) NameNodeIDs(nameservice string) (id string, nameNodes []string, err error) {
	r := c.Reader()
	id, nameNodes = r.nameNodeIDs(nameservice)
	return id, nameNodes, r.Err()
}

// Contact describes one NameNode only as far as calling and fencing it needs:
// without HTTP, HTTPS and SharedEdits. A mistake elsewhere does not affect it.
func (c *Config) Contact(nameservice, id string) (*NameNode, error) {
	r := c.ForNameNode(nameservice, id).Reader()
	return r.contact(nameservice, id), r.Err()
}

// contact and nameNode read from that NameNode's view.
func (r *Reader) contact(nameservice, id string) *NameNode {
	own := func(key string) string { return suffixed(key, nameservice, id) }
	nn := &NameNode{
		Nameservice:       nameservice,
		ID:                id,
		RPC:               r.Address(own(KeyRPCAddress), defaultRPCPort),
		Service:           r.Address(own(KeyServiceAddress), defaultRPCPort),
		Lifeline:          r.Address(own(KeyLifelineAddress), NoDefaultPort),
		AutomaticFailover: r.Bool(KeyAutomaticFailover),
		Fencing: Fencing{
			Methods:           r.Value(KeyFencingMethods).Text,
			SSHKeyFiles:       r.List(KeySSHKeyFiles),
			SSHConnectTimeout: r.Millis(KeySSHConnectTimeout),
		},
		Config: r.conf,
	}
	if !r.conf.Has(own(KeyRPCAddress)) && !r.conf.Has(own(KeyServiceAddress)) {
		key := suffixed(KeyNameNodes, nameservice)
		if listed := r.ids(key); slices.Contains(listed, id) {
			r.Failf(key, "lists %+q, but %s is not set", id, own(KeyRPCAddress))
		} else {
			r.Failf(key, "there is no NameNode %+q, only %s", id, strings.Join(listed, ", "))
		}
	}
	if nn.Service.IsZero() {
		nn.Service = nn.RPC
	} else if nn.RPC.IsZero() {
		nn.RPC = nn.Service
	}
	nn.ZKFC = Address{Host: nn.Service.Host, Port: int(r.integer(KeyZKFCPort, 0, 65535, "a port number"))}
	nn.ZKFCBindHost = nn.Service.Host
	for _, key := range []string{KeyRPCBindHost, KeyServiceBindHost} {
		if host := r.String(key); host != "" {
			nn.ZKFCBindHost = strings.Trim(host, "[]")
		}
	}
	return nn
}

func (r *Reader) nameNode(nameservice, id string) *NameNode {
	nn := r.contact(nameservice, id)
	nn.SharedEdits = r.sharedEdits()
	web := func(key string, defaultPort int) Address {
		a := r.Address(key, defaultPort)
		if a.IsWildcard() {
			a.Host = nn.RPC.Host
		}
		return a
	}
	policy := r.httpPolicy()
	if policy != httpsOnly {
		nn.HTTP = web(KeyHTTPAddress, defaultHTTPPort)
	}
	if policy != httpOnly {
		nn.HTTPS = web(KeyHTTPSAddress, defaultHTTPSPort)
	}
	return nn
}

// The values of dfs.http.policy.
const (
	httpOnly     = "HTTP_ONLY"
	httpsOnly    = "HTTPS_ONLY"
	httpAndHTTPS = "HTTP_AND_HTTPS"
)

func (r *Reader) httpPolicy() string {
	v := r.Value(KeyHTTPPolicy)
	policy := strings.ToUpper(trim(v.Text))
	if policy != httpOnly && policy != httpsOnly && policy != httpAndHTTPS {
		r.reject(v, trim(v.Text), "HTTP_ONLY, HTTPS_ONLY or HTTP_AND_HTTPS")
		return httpOnly
	}
	return policy
}
