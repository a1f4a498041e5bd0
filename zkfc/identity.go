package zkfc

import (
	"context"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"understudy/hdfsconf"
	"understudy/internal/hadooppb"
)

// lookupTimeout keeps a dead name server from holding up an election.
const lookupTimeout = 2 * time.Second

var plainName = regexp.MustCompile(`^\w[\w.:-]*$`)

// identity is how NameNodes are named in the lock and the breadcrumb.
type identity struct {
	nameservice *hdfsconf.Nameservice
	// info is the local NameNode's ActiveNodeInfo. Java compares these bytes with its own.
	info []byte
	// judged is the last breadcrumb looked at, and verdict what movedFrom made of it.
	judged  *hadooppb.ActiveNodeInfo
	verdict string
	own     *hadooppb.ActiveNodeInfo
}

func newIdentity(ctx context.Context, config *hdfsconf.Controller) *identity {
	local := config.Local
	own := &hadooppb.ActiveNodeInfo{
		NameserviceId: &local.Nameservice, NamenodeId: &local.ID, Hostname: new(local.Service.HostName(ctx)),
		Port: new(int32(local.Service.Port)), ZkfcPort: new(int32(local.ZKFC.Port)),
	}
	info, err := proto.Marshal(own)
	if err != nil {
		panic(err) // every required field is set
	}
	return &identity{nameservice: config.Nameservice, info: info, own: own}
}

// movedFrom returns the breadcrumb's address if the configuration no longer has that NameNode there.
func (id *identity) movedFrom(ctx context.Context, crumb *hadooppb.ActiveNodeInfo) string {
	if crumb == nil || proto.Equal(crumb, id.own) {
		return ""
	}
	if !proto.Equal(crumb, id.judged) {
		recorded := hdfsconf.Address{Host: crumb.GetHostname(), Port: int(crumb.GetPort())}
		id.judged, id.verdict = crumb, recorded.String()
		nn := id.nameservice.NameNode(crumb.GetNamenodeId())
		// These reach a fencing command's environment, and anyone may be able to write the znode.
		if !plainName.MatchString(recorded.Host) || !plainName.MatchString(crumb.GetNamenodeId()) || nn != nil && samePlace(ctx, recorded, nn.Service) {
			id.verdict = ""
		}
	}
	return id.verdict
}

// samePlace is true unless recorded leads somewhere that configured does not.
func samePlace(ctx context.Context, recorded, configured hdfsconf.Address) bool {
	if recorded.Port != configured.Port || strings.EqualFold(recorded.Host, configured.Host) {
		return recorded.Port == configured.Port
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	then, _ := recorded.IPs(ctx)
	now, _ := configured.IPs(ctx)
	return len(then) == 0 || slices.ContainsFunc(then, func(ip netip.Addr) bool { return slices.Contains(now, ip) })
}
