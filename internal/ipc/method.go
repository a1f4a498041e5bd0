// Package ipc speaks Hadoop IPC, version 9, as a client and as a server.
//
// A remote procedure is declared once as a [Method], which then types both its
// calls and its handler. Nothing here retries or sleeps: a failed call says
// whether it may have run, and the caller decides what to do.
//
// Authentication is Hadoop's "simple" kind, which trusts the stated user, or
// Kerberos through SASL, which may also sign or encrypt all that follows.
package ipc

import "google.golang.org/protobuf/proto"

// Every protocol that we speak is at version 1.
const protocolVersion = 1

// Method names a remote procedure and fixes its request and response types.
type Method[Req, Resp proto.Message] struct {
	Protocol string // the Java interface's name
	Name     string
}

// newMessage allocates the message that the pointer type M points to.
func newMessage[M proto.Message]() M {
	var null M
	return null.ProtoReflect().New().Interface().(M)
}
