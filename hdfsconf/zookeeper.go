package hdfsconf

import (
	"path"
	"slices"
	"strings"
	"time"
)

// ZooKeeper says where and how a controller holds its election.
type ZooKeeper struct {
	Servers        []Address
	SessionTimeout time.Duration
	// Chroot is the path that ends the quorum string, if any.
	Chroot      string
	ParentZnode string
	// Znode is the nameservice's full path: Chroot, ParentZnode and its id.
	Znode    string
	ACL      []ZKACL // never empty
	Auth     []ZKAuth
	Security ZKSecurity
}

// ZKACL is one entry of a znode's ACL. It converts to go-zookeeper's zk.ACL.
type ZKACL struct {
	Perms  int32
	Scheme string
	ID     string
}

// anonymous reports whether the entry can match a client with no identity.
func (a ZKACL) anonymous() bool { return a.Scheme == "world" || a.Scheme == "ip" }

// ZKAuth is one identity to add to a session.
type ZKAuth struct {
	Scheme string
	Secret Secret
}

// permissionLetters is in the order of ZooKeeper's permission bits.
const permissionLetters = "rwcda"

func (r *Reader) zooKeeper(nameservice string) ZooKeeper {
	zk := ZooKeeper{
		SessionTimeout: r.Millis(KeyZKSessionTimeout),
		ParentZnode:    r.String(KeyZKParentZnode),
		ACL:            r.zkACL(),
	}
	r.Int(KeyZKRetries) // checked, though ZooKeeper is retried for ever
	if r.String(KeyZKSessionTimeout) == "0" {
		r.Failf(KeyZKSessionTimeout, "must be more than 0")
	}
	// An operator may not read the controllers' secrets, and haadmin then asks the controllers.
	identity := r
	if r.conf.program == HAAdmin {
		identity = r.conf.Reader()
	}
	zk.Auth, zk.Security = identity.zkAuth(), identity.zkSecurity()
	if zk.Auth == nil && !zk.Security.SASL && !zk.Security.TLS && identity.Err() == nil && zk.ACL != nil && !slices.ContainsFunc(zk.ACL, ZKACL.anonymous) {
		identity.Failf(KeyZKACL, "admits only identified clients, but %s is not set, TLS is off, and HDFS_ZKFC_OPTS names no JAAS file with -Djava.security.auth.login.config", KeyZKAuth)
	}
	if identity != r {
		zk.Security.Unusable = identity.Err()
	}
	quorum := r.Value(KeyZKQuorum)
	servers, chroot, _ := strings.Cut(trim(quorum.Text), "/")
	for _, server := range splitTrimmed(servers, ",") {
		zk.Servers = append(zk.Servers, r.hostPort(quorum, server, defaultZKPort))
	}
	if len(zk.Servers) == 0 {
		r.Failf(KeyZKQuorum, "not set; automatic failover needs the ZooKeeper servers, as in zk1:2181,zk2:2181,zk3:2181")
	}
	if chroot != "" {
		zk.Chroot = "/" + chroot
		r.checkZnodePath(quorum, zk.Chroot)
	}
	r.checkZnodePath(r.Value(KeyZKParentZnode), zk.ParentZnode)
	zk.Znode = path.Join(zk.Chroot, zk.ParentZnode, nameservice)
	return zk
}

func (r *Reader) checkZnodePath(v Value, znode string) {
	if unbound, _ := findReference(znode); unbound >= 0 || !path.IsAbs(znode) || path.Clean(znode) != znode {
		r.reject(v, znode, "a znode path such as /hadoop-ha, with no / at its end")
	}
}

// indirectList reads a comma list, from the named file if the value is @file.
func (r *Reader) indirectList(key, text string) (entries []string, ok bool) {
	v := r.Value(key)
	text = trim(text)
	if strings.Contains(text, unboundVariable) {
		r.fail(v.errorf("it refers to an environment variable that is not set"))
		return nil, false
	}
	if file, ok := strings.CutPrefix(text, "@"); ok {
		data, _, err := readAtMost(trim(file), maxValueBytes)
		if err == nil {
			data, err = decode(data)
		}
		if err != nil {
			r.fail(v.errorf("cannot read %s: %v", trim(file), err))
			return nil, false
		}
		text = string(data)
	}
	return splitTrimmed(text, ","), true
}

// zkACL and zkAuth name a bad entry by its number, as its text may be a secret.
func (r *Reader) zkACL() []ZKACL {
	entries, ok := r.indirectList(KeyZKACL, r.Value(KeyZKACL).Text)
	if !ok {
		return nil
	}
	var acl []ZKACL
	for i, entry := range entries {
		first, last := strings.Index(entry, ":"), strings.LastIndex(entry, ":")
		if first == last || strings.Trim(entry[last+1:], permissionLetters) != "" {
			r.Failf(KeyZKACL, "entry %d is not scheme:id:permissions, with permissions out of %s", i+1, permissionLetters)
			return nil
		}
		parsed := ZKACL{Scheme: entry[:first], ID: entry[first+1 : last]}
		for _, letter := range entry[last+1:] {
			parsed.Perms |= 1 << strings.IndexRune(permissionLetters, letter)
		}
		acl = append(acl, parsed)
	}
	if len(acl) == 0 {
		// Everything for whoever creates the znode.
		return []ZKACL{{Perms: 1<<len(permissionLetters) - 1, Scheme: "auth"}}
	}
	return acl
}

func (r *Reader) zkAuth() []ZKAuth {
	var auth []ZKAuth
	stored, _ := r.Password(KeyZKAuth)
	entries, _ := r.indirectList(KeyZKAuth, string(stored.Reveal()))
	for i, entry := range entries {
		scheme, secret, ok := strings.Cut(entry, ":")
		if !ok {
			r.Failf(KeyZKAuth, "entry %d is not scheme:secret, as in digest:user:password", i+1)
			continue
		}
		auth = append(auth, ZKAuth{Scheme: scheme, Secret: Secret{&secret}})
	}
	return auth
}
