package login

import "time"

// Level says how much a Finding matters.
type Level string

const (
	OK      Level = "ok"
	Warning Level = "warning" // works today, but needs attention
	Failure Level = "failure" // a call or a failover would fail
)

// Topic is what a Finding is about.
type Topic string

const (
	TopicKeytab      Topic = "keytab"
	TopicTicket      Topic = "ticket"
	TopicPrincipal   Topic = "principal"
	TopicClock       Topic = "clock"
	TopicACL         Topic = "acl"
	TopicCertificate Topic = "certificate"
)

// Finding is the result of one test of Check. It holds no secret.
type Finding struct {
	Topic   Topic  `json:"topic"`
	Level   Level  `json:"level"`
	Message string `json:"message"`
	// Remedy is what to do about a Warning or a Failure, if Message does not say.
	Remedy string `json:"remedy,omitempty"`
	// Expires is when the ticket or certificate runs out.
	Expires time.Time `json:"expires,omitzero"`
}
