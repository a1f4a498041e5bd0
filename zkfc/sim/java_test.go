package sim

import (
	"time"

	"understudy/internal/ha"
	"understudy/zkfc/core"
)

// javaController follows the fact sheet's account of Hadoop's ZKFC. It makes no
// marker and no note, checks the lock only by taking it, and leaves the
// election by closing its session.
type javaController struct {
	config       core.Config
	closeSession func()

	now     time.Time
	actions []core.Action
	serial  core.Call
	// health and step are its two threads: one call each.
	health, step javaCall
	nextCheck    time.Time

	healthy, connected bool
	state              ha.State
	view               core.View
	// leading is set from winning the lock until leaving the election, and active once that has led to a promotion.
	leading, active bool
	mismatches      int
	abstainUntil    time.Time
	// demotedFor is the lock on losing to which it last demoted its NameNode.
	demotedFor int64
	cedes      []core.CedeActive
}

type javaCall struct {
	id       core.Call
	deadline time.Time
	then     func(core.Result)
}

func (j *javaController) Wake() time.Time { return j.now.Add(time.Second) }

func (j *javaController) await(k *javaCall, timeout time.Duration, then func(core.Result)) core.Call {
	j.serial++
	*k = javaCall{j.serial, j.now.Add(timeout), then}
	return j.serial
}

func (j *javaController) do(k *javaCall, task core.Task, timeout time.Duration, then func(core.Result)) {
	j.actions = append(j.actions, core.Do{Call: j.await(k, timeout, then), Task: task})
}

func (j *javaController) write(op core.Op, then func(ok bool)) {
	call := j.await(&j.step, time.Hour, func(r core.Result) { then(r.Outcome == core.OK) })
	j.actions = append(j.actions, core.Write{Call: call, Ops: []core.Op{op}})
}

func (j *javaController) Step(now time.Time, event core.Event) []core.Action {
	j.now, j.actions = now, j.actions[:0]
	var result core.Result
	switch e := event.(type) {
	case core.Result:
		result = e
	case core.Viewed:
		if j.connected = e.Connected; e.Connected {
			j.view = e.View
		}
		if result.Call = e.Call; e.Err != "" {
			result.Outcome = core.Failed
		}
	case core.CedeActive:
		j.cedes = append(j.cedes, e)
	case core.GracefulFailover:
		j.actions = append(j.actions, core.Reply{Request: e.Request, Err: "not modelled"})
	}
	for _, k := range []*javaCall{&j.health, &j.step} {
		if call := *k; call.id != 0 && call.id == result.Call {
			k.id = 0
			call.then(result)
		} else if call.id != 0 && now.After(call.deadline) {
			k.id = 0
			j.actions = append(j.actions, core.Cancel{Call: call.id})
			call.then(core.Result{Outcome: core.Unknown})
		}
	}
	if j.health.id == 0 && !now.Before(j.nextCheck) {
		j.do(&j.health, core.CheckHealth{}, j.config.HealthTimeout, j.checked)
	}
	if j.step.id == 0 {
		j.elect()
	}
	return j.actions
}

func (j *javaController) checked(r core.Result) {
	j.healthy, j.state, j.nextCheck = r.Outcome == core.OK, r.Status.State, j.now.Add(j.config.CheckInterval)
	if j.mismatches++; !j.healthy || j.step.id != 0 || (j.state == ha.Active) == j.active {
		j.mismatches = 0
	}
}

func (j *javaController) quit(rest time.Duration) {
	j.closeSession()
	j.leading, j.active, j.connected, j.mismatches, j.demotedFor = false, false, false, 0, 0
	j.view, j.abstainUntil = core.View{}, j.now.Add(rest)
}

func (j *javaController) elect() {
	lock := j.view.Lock
	switch {
	case len(j.cedes) > 0:
		j.cede()
	case (j.leading || lock.Ours) && (!j.healthy || j.state == ha.Observer):
		j.quit(0)
	case j.mismatches >= 2:
		j.quit(time.Second)
	case !j.connected || !j.healthy || j.state == ha.Observer || j.now.Before(j.abstainUntil):
	case !lock.Held():
		j.leading, j.active = false, false
		j.write(core.Op{Kind: core.Create, Node: core.LockNode}, func(bool) {})
	case !lock.Ours && j.demotedFor != lock.Czxid:
		j.leading, j.active, j.demotedFor = false, false, lock.Czxid
		j.do(&j.step, core.Demote{}, stepDownTimeout, func(core.Result) {})
	case lock.Ours && !j.leading:
		j.leading = true
		j.fenceOldActive(j.view, -1)
	}
}

func (j *javaController) cede() {
	request := j.cedes[0]
	j.cedes = j.cedes[1:]
	done := func() { j.actions = append(j.actions, core.Reply{Request: request.Request}) }
	if request.For <= 0 {
		j.abstainUntil = time.Time{}
		done()
		return
	}
	j.do(&j.step, core.Demote{}, stepDownTimeout, func(r core.Result) {
		leave := func(bool) { j.quit(request.For); done() }
		if r.Outcome == core.OK && j.active && j.view.Lock.Ours && j.view.Breadcrumb.NameNode == j.config.Self {
			j.writeAsHolder(j.view.AtBreadcrumb(core.Delete), leave)
		} else {
			leave(false)
		}
	})
}

// writeAsHolder fails once the session that won the lock has ended: Java's client never renews one in silence.
func (j *javaController) writeAsHolder(op core.Op, then func(ok bool)) {
	j.write(op, then)
	write := j.actions[len(j.actions)-1].(core.Write)
	write.Ops = append(write.Ops, core.Op{Kind: core.Check, Node: ownLock})
	j.actions[len(j.actions)-1] = write
}

// fenceOldActive runs the graceful step for method -1, and then each method.
func (j *javaController) fenceOldActive(won core.View, method int) {
	crumb := won.Breadcrumb
	next := func(r core.Result) {
		if r.Outcome == core.OK {
			j.promote(won)
		} else {
			j.fenceOldActive(won, method+1)
		}
	}
	switch {
	case !crumb.Exists() || crumb.NameNode == j.config.Self:
		j.promote(won)
	case method < 0:
		j.do(&j.step, core.StepDown{Address: crumb.NameNode}, stepDownTimeout, next)
	case method < len(j.config.Peers[0].Methods):
		j.do(&j.step, core.Fence{NameNode: crumb.NameNode, Method: method}, time.Hour, next)
	default:
		j.quit(time.Second)
	}
}

func (j *javaController) promote(won core.View) {
	op := core.Op{Kind: core.Create, Node: core.BreadcrumbNode}
	if won.Breadcrumb.Exists() {
		op = won.AtBreadcrumb(core.Set)
	}
	j.writeAsHolder(op, func(ok bool) {
		if !ok {
			j.quit(time.Second)
			return
		}
		j.do(&j.step, core.Promote{}, promoteTimeout, func(r core.Result) {
			if j.active = r.Outcome == core.OK; !j.active {
				j.quit(time.Second)
			}
		})
	})
}
