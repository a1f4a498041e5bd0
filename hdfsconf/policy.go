package hdfsconf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// The keys of hadoop-policy.xml for the protocols that we serve.
const (
	KeyZKFCACL         = "security.zkfc.protocol.acl"
	KeyJournalACL      = "security.qjournal.service.protocol.acl"
	KeyInterJournalACL = "security.interqjournal.service.protocol.acl"

	keyDefaultACL = "security.service.authorization.default.acl"

	defaultPolicyFile = "hadoop-policy.xml"
	policyVariable    = "HADOOP_POLICYFILE"
)

var servedACLs = map[Program][]string{ZKFC: {KeyZKFCACL}, JournalNode: {KeyJournalACL, KeyInterJournalACL}}

// Policy says who may use the protocols that one program serves.
type Policy struct {
	// Path is hadoop-policy.xml. Unless it was Found, the site files alone decide.
	Path  string
	Found bool
	// Files are all that were read.
	Files []string

	services map[string]*serviceRules
	settings []Setting
}

type serviceRules struct {
	users, blockedUsers rule[AccessList]
	hosts, blockedHosts rule[hostList]
}

// rule is a list with the setting that it came from, which is unset for a default.
type rule[List AccessList | hostList] struct {
	list   List
	source Value
}

func (r rule[List]) String() string { return fmt.Sprintf("%s (%s)", r.source.Key, r.source.Origin) }

// Policy reads hadoop-policy.xml over the other files, all as they are now.
func (c *Config) Policy() (*Policy, error) {
	r := c.Reader()
	return r.policy(c.program), r.Err()
}

func (r *Reader) policy(program Program) *Policy {
	name := r.policyName()
	p := &Policy{Path: name, services: map[string]*serviceRules{}}
	if !filepath.IsAbs(name) {
		p.Path = filepath.Join(r.conf.dir, name)
	}
	options := r.conf.options
	if _, err := os.Lstat(p.Path); !errors.Is(err, fs.ErrNotExist) {
		p.Found, options.Files = true, append(slices.Clip(options.Files), p.Path)
	} else if name != defaultPolicyFile {
		r.fail(&Error{Origin: Origin{File: p.Path}, Message: "is named as the policy file, but does not exist; without it everyone would be admitted"})
	}
	conf, err := Load(options)
	if err != nil {
		mistake, _ := errors.AsType[*Error](err)
		r.fail(cmp.Or(mistake, &Error{Message: err.Error()}))
		return p
	}
	p.Files = conf.files
	r = &Reader{conf: conf, findings: r.findings}
	for _, key := range servedACLs[program] {
		source := func(suffix string) Value {
			own, fallback := strings.TrimSuffix(key, ".acl")+suffix, strings.TrimSuffix(keyDefaultACL, ".acl")+suffix
			if !conf.Has(own) {
				own = fallback
			}
			p.settings = r.appendSetting(p.settings, own, own)
			v := r.Value(own)
			// Taken as a name, a variable that only Hadoop's environment binds would block nobody.
			if start, _ := findReference(v.Text); start >= 0 && strings.HasSuffix(suffix, ".blocked") {
				r.reject(v, trim(v.Text), "a list of names")
			}
			return v
		}
		users := func(v Value) rule[AccessList] { return rule[AccessList]{r.AccessList(v.Key), v} }
		hosts := func(v Value) rule[hostList] { return rule[hostList]{r.hostList(v), v} }
		p.services[key] = &serviceRules{users(source(".acl")), users(source(".acl.blocked")), hosts(source(".hosts")), hosts(source(".hosts.blocked"))}
	}
	return p
}

// policyName follows Hadoop's scripts. hadoop-env.sh is not run, but to miss another file that it names would admit everyone.
func (r *Reader) policyName() string {
	if name := cmp.Or(r.conf.properties["hadoop.policy.file"].Text, r.conf.getenv(policyVariable)); name != "" {
		return name
	}
	path := filepath.Join(r.conf.dir, "hadoop-env.sh")
	script, _, _ := readAtMost(path, maxTotalBytes) // there need not be one
	for _, match := range regexp.MustCompile(`(?m)^[^#\n]*(?:`+policyVariable+`|-Dhadoop\.policy\.file)=(\S*)`).FindAllSubmatch(script, -1) {
		if strings.Trim(string(match[1]), `"';`) != defaultPolicyFile {
			r.fail(&Error{Origin: Origin{File: path}, Message: "names a policy file, but is not run for this program; export " + policyVariable + " to it too"})
		}
	}
	return defaultPolicyFile
}

// Resolve looks up the host names in the policy, which match nobody until then.
// It returns those that have no address. Call it before the Policy is shared.
func (p *Policy) Resolve(ctx context.Context) (unknown []string) {
	for _, rules := range p.services {
		unknown = slices.Concat(unknown, rules.hosts.list.resolve(ctx), rules.blockedHosts.list.resolve(ctx))
	}
	slices.Sort(unknown)
	return slices.Compact(unknown)
}

// Admit says why the ACL called key refuses a user who comes from ip, or returns nil.
func (p *Policy) Admit(ctx context.Context, key, user string, ip netip.Addr) error {
	rules := p.services[key]
	switch {
	case rules == nil:
		return errors.New("the protocol is not served here")
	case rules.hosts.source.Set && !rules.hosts.list.holds(ip):
		return fmt.Errorf("the host %v is not in %v", ip, rules.hosts)
	case rules.blockedHosts.list.holds(ip):
		return fmt.Errorf("the host %v is in %v", ip, rules.blockedHosts)
	}
	if listed, err := rules.users.list.holds(ctx, user); rules.users.source.Set && !listed {
		return cmp.Or(err, fmt.Errorf("the user %.100s is not in %v", user, rules.users))
	}
	if blocked, err := rules.blockedUsers.list.holds(ctx, user); blocked || err != nil {
		return cmp.Or(err, fmt.Errorf("the user %.100s is in %v", user, rules.blockedUsers))
	}
	return nil
}

// hostList is a list of names, addresses and networks, or "*".
type hostList struct {
	all      bool
	networks []netip.Prefix
	names    []string
}

func (r *Reader) hostList(v Value) hostList {
	entries := splitTrimmed(v.Text, ",\n")
	if slices.Equal(entries, []string{"*"}) {
		return hostList{all: true}
	}
	var list hostList
	for _, entry := range entries {
		if network, err := netip.ParsePrefix(entry); err == nil {
			list.networks = append(list.networks, network)
		} else if ip, err := netip.ParseAddr(entry); err == nil {
			list.add(ip.Unmap())
		} else if validHost(entry) {
			list.names = append(list.names, entry)
		} else {
			r.reject(v, entry, "a host name, an IP address or a network such as 10.0.0.0/8; separate them with commas, or write * alone")
		}
	}
	return list
}

func (l *hostList) add(ip netip.Addr) {
	l.networks = append(l.networks, netip.PrefixFrom(ip, ip.BitLen()))
}

func (l *hostList) resolve(ctx context.Context) (unknown []string) {
	for _, name := range l.names {
		ips, _ := Address{Host: name}.IPs(ctx)
		for _, ip := range ips {
			l.add(ip)
		}
		if len(ips) == 0 {
			unknown = append(unknown, name)
		}
	}
	return unknown
}

func (l *hostList) holds(ip netip.Addr) bool {
	return l.all || slices.ContainsFunc(l.networks, func(network netip.Prefix) bool { return network.Contains(ip.WithZone("")) })
}
