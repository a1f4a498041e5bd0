package login

import "time"

// TicketExpiry returns when the present ticket-granting ticket runs out, or the zero time if there is none.
func (l *Login) TicketExpiry() (expires time.Time) {
	if l.credentials != nil {
		expires, _ = l.credentials.State()
	}
	return expires
}
