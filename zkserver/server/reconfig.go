package server

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"go.uber.org/zap"

	"understudy/zkserver/config"
	"understudy/zkserver/tree"
	"understudy/zkserver/wire"
	"understudy/zkserver/zab"
)

// MembersChanged takes note of the membership in force.
func (s *Server) MembersChanged(members config.Membership) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.members = members
	s.moved.raise()
	// A reconfig that has yet to be applied must show through Apply, with its event.
	if s.phase != serving {
		s.showMembers()
	}
}

// showMembers puts in /zookeeper/config a membership that came from a file.
func (s *Server) showMembers() {
	var text string
	if !s.cfg.Standalone() {
		text = s.members.String()
	}
	if string(s.tree.Get([]byte(tree.ConfigPath)).Data()) != text && (len(s.sessions) == 0 || s.members.Version <= s.tree.Zxid()) {
		s.tree.SetConfig([]byte(text), s.members.Version)
	}
}

// reconfig is the leader's check of a change of membership.
func (s *Server) reconfig(request wire.ReconfigRequest, zxid int64) ([]byte, wire.Code) {
	switch {
	case !s.cfg.ReconfigEnabled:
		return nil, wire.ReconfigDisabled
	case s.cfg.Standalone():
		return nil, wire.Unimplemented
	case errors.Is(s.replica.CheckReconfig(s.members), zab.ErrReconfigInProgress):
		return nil, wire.ReconfigInProgress
	case request.ConfigID != -1 && request.ConfigID != s.members.Version:
		return nil, wire.BadVersion
	}
	next, err := nextMembers(s.members, request)
	if err == nil && s.cfg.StandaloneEnabled && next.Voters() < 2 {
		err = errors.New("fewer than two voters need standaloneEnabled=false")
	}
	if err != nil {
		s.warn("refused a reconfig", zap.Error(err))
		return nil, wire.BadArguments
	}
	next.Version = zxid
	if err := s.replica.CheckReconfig(next); err != nil {
		s.warn("refused a reconfig", zap.Error(err))
		return nil, wire.NewConfigNoQuorum
	}
	return []byte(next.String()), wire.OK
}

// maxReconfigBytes is far more than the 255 servers that ids allow can take.
const maxReconfigBytes = 128 << 10

func nextMembers(members config.Membership, request wire.ReconfigRequest) (config.Membership, error) {
	if len(request.NewMembers)+len(request.Joining)+len(request.Leaving) > maxReconfigBytes {
		return members, fmt.Errorf("the request is longer than %d bytes", maxReconfigBytes)
	}
	if request.NewMembers != "" {
		next, err := config.ParseMembership(strings.ReplaceAll(request.NewMembers, ",", "\n"))
		if err != nil {
			return next, err
		}
		return next, next.Validate()
	}
	for _, item := range commaList(request.Leaving) {
		id, err := strconv.ParseInt(item, 10, 64)
		if err != nil {
			return members, fmt.Errorf("the leaving server %q is not an id", item)
		}
		members = members.Without(id)
	}
	for _, item := range commaList(request.Joining) {
		joiner, err := config.ParseServer(item)
		if err != nil {
			return members, err
		}
		if joiner.Client == "" {
			return members, fmt.Errorf("the joining server %d has no client port", joiner.ID)
		}
		members = members.With(joiner)
	}
	return members, members.Validate()
}

func commaList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
