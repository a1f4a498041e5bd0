package page_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"

	"understudy/test/cluster"
	"understudy/test/stock"
	"understudy/zkfc/status"
)

// hostile would run, fetch or break the layout if it were ever taken for markup.
const hostile = `</script><img src="/taken" onerror="window.taken=1"><b id="taken">WWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWW</b>&amp;`

func TestMonitoring(t *testing.T) {
	rules := loadRules(t)
	stock.Binary(t, "haadmin")
	stock.Exclusive(t)
	t.Run("settings", testSettings)
	t.Run("kerberos", func(t *testing.T) { testKerberos(t, rules) })
	t.Run("cluster", func(t *testing.T) { testCluster(t, rules) })
	// This needs the scrapes of the last two.
	t.Run("queries", rules.expectRealMetrics)
}

func testCluster(t *testing.T, rules *rules) {
	r := startCluster(t)
	first, second := r.Controllers[0], r.Controllers[1]
	b := openBrowser(t)
	origin := urlOf(second, "/")
	// The page is loaded once: all that follows must reach it by itself.
	run(b, chromedp.Navigate(origin))

	t.Log("a healthy cluster")
	b.await("#verdict", "Failover is possible", "nn2 can take over from nn1")
	b.await("[data-namenode=nn1]", "active")
	b.await("#topology", r.JournalNodes[2].RPC, "writing", "leader", "nn1 holds the lock")
	b.look("healthy")
	r.expectServing(first)
	var survey status.Status
	stock.Check(t, json.Unmarshal([]byte(expect(t, plain, origin+"status.json", http.StatusOK)), &survey))
	if survey.Verdict.CanFailOver != status.Yes || survey.Active().ID != "nn1" {
		t.Errorf("status.json has %+v", survey)
	}
	expect(t, plain, origin+"status.json", http.StatusMisdirectedRequest, "Host", "rebound.test")
	rules.awaitFiring(t, r.targets)

	t.Log("kill -9, while a hook hangs")
	first.NameNode.Kill()
	second.NameNode.AwaitState(cluster.Active)
	r.expectServing(second)
	b.await("#verdict", "Failover is not possible", "nn1", "What to do")
	b.await("[data-namenode=nn1]", "down")
	b.await("#failover", "nn1 → nn2", "its process died", "election", "promotion")
	if !b.holds("document.title.includes('not possible')") {
		t.Error("the title has not followed the verdict")
	}
	b.look("failed-over")
	r.awaitHooks(first, "promoted no-active", "released died")
	r.awaitHooks(second, "promoted died")
	rules.awaitFiring(t, r.targets, "FailoverImpossible")
	first.NameNode.Launch()

	t.Log("others' text")
	r.haadmin("-maintenance", "pause", "-reason", hostile)
	b.await("#verdict", hostile)
	b.await("#history", hostile)
	b.holds("document.querySelector('#history summary').click()")
	b.await("#history details[open]", "By ")
	if b.holds("window.taken || document.querySelector('#taken, img')") {
		t.Error("text became markup")
	}
	b.look("paused")
	rules.scrape(t, plain, "http", r.targets)
	r.haadmin("-maintenance", "resume")

	t.Log("a drill")
	r.drill()
	b.await("#drills", "The last one passed", "Writes paused for", "Next: ")
	b.await("#failover", "nn2 → nn1")
	b.await("#verdict", "Failover is possible")
	if !b.holds("document.querySelector('.trend li div').offsetHeight > 10") {
		t.Error("the trend has no bar")
	}
	b.look("drilled")
	r.awaitHooks(first, "promoted died", "drill passed")
	rules.scrape(t, plain, "http", r.targets)

	t.Log("a graceful failover")
	r.haadmin("-failover", "nn1", "nn2")
	r.expectServing(second)
	b.expectQuiet(origin)

	t.Log("a controller that stops answering")
	second.Stop()
	b.await("#stale", "nn2's controller does not answer", "may have changed")
	b.await("#verdict", "The present state is unknown")
	b.look("stale")
	second.Start()
	b.await("#updated", "Live")
	b.expectQuiet(origin, "net::ERR_", "status of 503")

	t.Log("no ensemble")
	// A slow restart may have cost the lock.
	r.AwaitSettled()
	active, _ := r.Pair()
	r.expectServing(active)
	lost := active.ExpectLog()
	r.ZooKeeper.Members[0].Kill()
	r.ZooKeeper.Members[1].Kill()
	lost("lost ZooKeeper")
	b.await("#verdict", "Failover is not possible", string(status.NoQuorum))
	b.await("#history", "Entries may be missing")
	expect(t, plain, urlOf(active, "/active"), http.StatusOK)
	b.look("no-quorum")
	b.expectQuiet(origin)
}
