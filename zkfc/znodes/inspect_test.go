package znodes

import "testing"

func TestVotersAndTheirWeights(t *testing.T) {
	const servers = "server.1=a:2888:3888:participant;0.0.0.0:2181\nserver.2=observer:2888:3888:participant\nserver.3=c:2888:3888:observer\n"
	for rest, want := range map[string]bool{"version=0": false, "group.1=1:2\nweight.1=3\nweight.2=1\nversion=0": true} {
		if voters, weighted := parseVoters(servers + rest); voters != 2 || weighted != want {
			t.Errorf("%q: %d voters, weighted: %t", rest, voters, weighted)
		}
	}
}
