package replica

import (
	"net"
	"testing"
	"time"

	"understudy/zkserver/zab"
)

// A member that has finished loading sends its hello a moment before it says what data it holds.
func TestEmptyMembersWaitForOneThatHasOnlyGreetedThem(t *testing.T) {
	pair := newEnsemble(t, 3)[:2]
	for _, m := range pair {
		m.cfg.TickTime, m.cfg.InitLimit, m.cfg.SyncLimit = 50*time.Millisecond, 20, 2000
	}
	var greeted []net.Conn
	for _, m := range pair {
		m.start()
		self, _ := m.cfg.Members.Find(m.cfg.ID)
		conn, err := net.Dial("tcp", self.QuorumAddr())
		if err == nil {
			defer conn.Close()
			if err = writeHello(conn, 3, m.cfg.ID); err == nil {
				_, err = readHello(conn)
			}
		}
		if err != nil {
			t.Fatal(err)
		}
		greeted = append(greeted, conn)
	}
	time.Sleep(1500 * time.Millisecond)
	for _, m := range pair {
		if m.mode() != (zab.Role{}).Mode {
			t.Fatalf("server %d is in an ensemble without the third", m.cfg.ID)
		}
	}
	for _, conn := range greeted {
		conn.Close()
	}
	awaitLeader(t, pair)
}
