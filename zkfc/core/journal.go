package core

import "time"

const (
	// JournalTimeout bounds a question to the JournalNodes.
	JournalTimeout = 5 * time.Second
	// journalFreshness is how long one good answer serves.
	journalFreshness = 2 * time.Second
)

// journal is whether a majority of JournalNodes answers. Without one, a
// promotion makes the NameNode exit.
type journal struct {
	check   call
	at      time.Time // when the last check ended
	failure string    // and why, if it failed
}

// checkJournal keeps the answer fresh. It reports whether there is a recent
// one, and then what was wrong, if anything.
func (c *Controller) checkJournal() (known bool, failure string) {
	j := &c.journal
	if !c.config.Journal {
		return true, ""
	}
	life := journalFreshness
	if j.failure != "" {
		life = backoff
	}
	if !c.due(j.at.Add(life)) {
		return true, j.failure
	}
	if !j.check.busy() {
		c.start(&j.check, CheckJournal{}, JournalTimeout, func(r Result) {
			j.at, j.failure = c.now, r.Detail
		})
	}
	return false, ""
}
