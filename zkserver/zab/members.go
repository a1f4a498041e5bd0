package zab

import (
	"fmt"
	"slices"

	"understudy/zkserver/config"
	"understudy/zkserver/tree"
)

// electorate is every membership whose majority a decision needs: the one in
// force, then those of reconfigs in the log that are not known to have committed.
type electorate []config.Membership

func (e electorate) inForce() config.Membership { return e[0] }

func votes(m config.Membership, id int64) bool {
	for i := range m.Servers {
		if s := &m.Servers[i]; s.ID == id {
			return !s.Observer
		}
	}
	return false
}

func (e electorate) hasVoter(id int64) bool {
	return slices.ContainsFunc(e, func(m config.Membership) bool { return votes(m, id) })
}

// tally counts the voters for which yes holds. A standalone server has none.
func tally(m config.Membership, yes func(id int64) bool) (count, voters int) {
	for i := range m.Servers {
		if s := &m.Servers[i]; !s.Observer {
			voters++
			if yes(s.ID) {
				count++
			}
		}
	}
	return count, voters
}

func (e electorate) quorum(yes func(id int64) bool) bool {
	for _, m := range e {
		if count, voters := tally(m, yes); 2*count <= voters && voters > 0 {
			return false
		}
	}
	return true
}

func (e electorate) unanimous(yes func(id int64) bool) bool {
	for _, m := range e {
		if count, voters := tally(m, yes); count < voters {
			return false
		}
	}
	return true
}

// reached returns the greatest value, up to most, that a quorum has reached.
func (e electorate) reached(most int64, value func(id int64) int64) int64 {
	for _, m := range e {
		values := make([]int64, 0, 9)
		for i := range m.Servers {
			if s := &m.Servers[i]; !s.Observer {
				values = append(values, value(s.ID))
			}
		}
		if len(values) > 0 {
			slices.Sort(values)
			most = min(most, values[(len(values)-1)/2])
		}
	}
	return most
}

// noteReconfigs adds the reconfigs among txns, which have just been logged.
func (n *Node) noteReconfigs(txns []Txn) {
	if !n.cfg.Reconfig {
		return
	}
	for _, txn := range txns {
		text, ok := tree.ConfigOf(txn)
		if !ok || txn.Zxid() <= n.voters.inForce().Version {
			continue
		}
		members, err := parseMembers(text)
		if err != nil {
			n.host.Fail(fmt.Errorf("the reconfig at zxid %#x: %w", txn.Zxid(), err))
			return
		}
		members.Version = txn.Zxid()
		n.voters = append(n.voters, members)
	}
}

func isReconfig(txn Txn) bool {
	_, ok := tree.ConfigOf(txn)
	return ok
}

func parseMembers(text []byte) (config.Membership, error) {
	members, err := config.ParseMembership(string(text))
	if err == nil {
		err = members.Validate()
	}
	return members, err
}

// commitReconfigs puts in force the last reconfig up to zxid.
func (n *Node) commitReconfigs(zxid int64) {
	for _, members := range slices.Backward(n.voters[1:]) {
		if members.Version <= zxid {
			n.adoptMembers(members)
			return
		}
	}
}

// forgetReconfigs follows a truncation of the log.
func (n *Node) forgetReconfigs(after int64) {
	for len(n.voters) > 1 && n.voters[len(n.voters)-1].Version > after {
		n.voters = n.voters[:len(n.voters)-1]
	}
}

// adoptMembers puts a committed membership in force. The log need not have reached
// it: a majority of its voters holds all that came before.
func (n *Node) adoptMembers(members config.Membership) {
	later := slices.DeleteFunc(n.voters, func(m config.Membership) bool { return m.Version <= members.Version })
	n.voters = slices.Insert(later, 0, members)
	n.persist(Op{Kind: OpMembers, Members: members})
	n.host.MembersChanged(members)
	for _, p := range n.peers {
		p.declined = false
		n.sendMembers(p)
	}
}

func (n *Node) sendMembers(p *peer) {
	if members := n.voters.inForce(); n.cfg.Reconfig && members.Version > 0 {
		n.send(p, Message{Type: MsgMembers, Data: []byte(members.String())})
	}
}

func (n *Node) onMembers(p *peer, text []byte) {
	if !n.cfg.Reconfig {
		return
	}
	members, err := parseMembers(text)
	if err != nil {
		n.drop(p, "it sent an unusable membership: "+err.Error())
	} else if members.Version > n.voters.inForce().Version {
		if n.leader != nil {
			// What it has counted so far was counted among other voters.
			n.look()
		}
		n.adoptMembers(members)
	}
}

// Members returns the membership in force.
func (n *Node) Members() config.Membership { return n.voters.inForce() }

// Servers appends the members to stay connected to. One may be listed twice;
// the later entry has the newer address.
func (n *Node) Servers(dst []config.Server) []config.Server {
	for _, m := range n.voters {
		dst = append(dst, m.Servers...)
	}
	return dst
}

// CheckReconfig reports whether the leader may propose next. Unlike other
// methods it is meant to be called from the Host's Prepare.
func (n *Node) CheckReconfig(next config.Membership) error {
	if len(n.voters) > 1 {
		return ErrReconfigInProgress
	}
	if !(electorate{next}).quorum(n.reachedStage(synced)) {
		return ErrNoQuorum
	}
	return nil
}
