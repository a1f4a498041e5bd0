package check

import (
	"fmt"
	"slices"
	"strings"

	"understudy/hdfsconf"
	"understudy/zkfc/status"
	"understudy/zkfc/znodes"
)

const keyAuthorization = "hadoop.security.authorization"

// worldWritable reports whether an ACL lets anyone do more than read.
func worldWritable(acl []string) bool {
	return slices.ContainsFunc(acl, func(entry string) bool {
		permissions, world := strings.CutPrefix(entry, "world:anyone:")
		return world && strings.ContainsAny(permissions, "wcda")
	})
}

func (n *notes) znodes(s *status.Status, config hdfsconf.ZooKeeper, secure bool) {
	e := s.Election
	if e == nil || e.Reach != status.Up || e.Unformatted {
		return
	}
	if len(e.Guards) == 0 {
		n.skip("acl", "the ACLs of "+e.Address+" could not be read")
		return
	}
	const apply = "apply it to the znodes with `setAcl -R` in `zkserver cli`"
	configured := znodes.DescribeACL(config.ACL)
	// The auth scheme stands for whoever made the znode, which we cannot spell out.
	comparable := !slices.ContainsFunc(config.ACL, func(entry hdfsconf.ZKACL) bool { return entry.Scheme == "auth" })
	for _, guard := range e.Guards {
		has := guard.Path + " has the ACL " + strings.Join(guard.ACL, ",")
		// The parent may be shared with others, so it need only be closed.
		own := strings.HasPrefix(guard.Path+"/", e.Address+"/")
		switch {
		case secure && worldWritable(guard.ACL):
			n.find(ZnodeOpen, status.Warning, guard.Path, has+", so anyone who reaches ZooKeeper can force or block a failover",
				"Close it in "+hdfsconf.KeyZKACL+". Then "+apply)
			return
		case own && len(configured) > 0 && (comparable && !slices.Equal(guard.ACL, configured) || worldWritable(guard.ACL) && !worldWritable(configured)):
			n.find(ZnodeACLDiffers, status.Warning, guard.Path, fmt.Sprintf("%s, but %s is %s", has, hdfsconf.KeyZKACL, strings.Join(configured, ",")),
				"If the setting is right, "+apply)
			return
		}
	}
	n.pass("acl", e.Address+" has the ACL "+strings.Join(e.Guards[0].ACL, ","))
}

// tickets finds the NameNodes that need the KDC to fetch edits from a JournalNode, as each promotion does.
func (n *notes) tickets(s *status.Status) {
	for _, nn := range s.NameNodes {
		if len(s.JournalNodes) > 0 && nn.Detail != nil && !nn.Detail.KeepsTickets {
			n.find(NeedsKDC, status.Advice, nn.ID, nn.ID+" asks the KDC for a ticket while it is promoted, and exits if the KDC is down",
				"Add "+status.KeepTicketsFlag+" to HDFS_NAMENODE_OPTS")
		}
	}
}

// security looks for what would undo Kerberos. Whether the service ACLs admit
// those who need them shows in the tests of credentials, which call each peer.
func (n *notes) security(conf *hdfsconf.Config, security hdfsconf.Security) {
	if !security.Kerberos {
		n.skip("acl", "without Kerberos, callers are who they say that they are, so administrators and service ACLs protect nothing")
		return
	}
	r := conf.Reader()
	if admins := r.Value(hdfsconf.KeyAdministrators); r.AccessList(hdfsconf.KeyAdministrators).Everyone {
		n.find(AdminsEveryone, status.Warning, admins.Key, describe(admins)+", so anyone with a ticket can fail over, or pause failover",
			"Name the operators, as `USER,USER GROUP,GROUP`, and restart the controllers")
	} else if admins.Set {
		n.pass("acl", describe(admins))
	} else {
		n.pass("acl", hdfsconf.KeyAdministrators+" is not set, so the controllers admit only their own user")
	}
	if security.Authorization {
		n.pass("acl", "service ACLs are in force")
		return
	}
	n.find(ServiceACLsOff, status.Warning, keyAuthorization, keyAuthorization+" is off, so anyone with a ticket can write to the JournalNodes or format them",
		"Look over hadoop-policy.xml, apply the XML below, and restart the daemons")
	n.mend(ServiceACLsOff, Daemons, keyAuthorization, "true")
}
