package ipc

import (
	"errors"
	"fmt"
	"strings"

	"understudy/internal/hadooppb"
)

// Java exception classes with a meaning in more than one protocol.
const (
	ClassIO             = "java.io.IOException"
	ClassAccessControl  = "org.apache.hadoop.security.AccessControlException"
	ClassAuthorization  = "org.apache.hadoop.security.authorize.AuthorizationException"
	ClassRetriable      = "org.apache.hadoop.ipc.RetriableException"
	ClassStandby        = "org.apache.hadoop.ipc.StandbyException"
	ClassNoSuchMethod   = "org.apache.hadoop.ipc.RpcNoSuchMethodException"
	ClassNoSuchProtocol = "org.apache.hadoop.ipc.RpcNoSuchProtocolException"

	classVersionMismatch = "org.apache.hadoop.ipc.RPC$VersionMismatch"
	classSASL            = "javax.security.sasl.SaslException"
	classServer          = "org.apache.hadoop.ipc.RpcServerException"
)

// A failed call matches exactly one of these two, or else is a [*RemoteError].
var (
	// ErrNotSent means that the server cannot have seen the call.
	ErrNotSent = errors.New("call not sent")
	// ErrOutcomeUnknown means that the call may have run, or may still run.
	ErrOutcomeUnknown = errors.New("outcome of call unknown")
)

// ErrClosed is the cause of failures that follow [Client.Close] or [Client.Disconnect].
var ErrClosed = errors.New("connection closed on this side")

// deniedError is a failure to authenticate or to be admitted, on either side.
type deniedError struct{ error }

func (e deniedError) Unwrap() error { return e.error }

// IsDenied reports whether a server answered, but no connection came of it for
// want of credentials, trust or permission. Such an error matches [ErrNotSent],
// and says nothing of the server's health.
func IsDenied(err error) bool {
	_, denied := errors.AsType[deniedError](err)
	return denied
}

// CallError reports a call that got no usable answer.
type CallError struct {
	Addr   string
	Method string // empty for [Client.Connect]
	Sent   bool
	Err    error
}

func (e *CallError) Error() string {
	if e.Sent {
		return fmt.Sprintf("no answer from %s to %s: %v", e.Addr, e.Method, e.Err)
	}
	if IsDenied(e.Err) {
		return fmt.Sprintf("no access to %s: %v", e.Addr, e.Err)
	}
	return fmt.Sprintf("cannot reach %s: %v", e.Addr, e.Err)
}

func (e *CallError) Unwrap() []error {
	if e.Sent {
		return []error{ErrOutcomeUnknown, e.Err}
	}
	return []error{ErrNotSent, e.Err}
}

// Exception is an error that a handler returns to choose the Java class that
// its caller sees. Any other error travels as [ClassIO].
type Exception interface {
	error
	JavaClass() string
}

// RemoteError is an exception as it travels on the wire.
type RemoteError struct {
	Class   string
	Message string // from Hadoop, it ends in a stack trace

	detail hadooppb.RpcResponseHeader_Detail // zero means ERROR_APPLICATION
}

// Errorf returns an [Exception] of the given Java class.
func Errorf(class, format string, args ...any) error {
	return &RemoteError{Class: class, Message: fmt.Sprintf(format, args...)}
}

// Error returns the message without its stack trace.
func (e *RemoteError) Error() string {
	message, _, _ := strings.Cut(e.Message, "\n\tat ")
	if message = strings.TrimSpace(message); message == "" {
		return e.Class
	}
	return message
}

// JavaClass implements [Exception].
func (e *RemoteError) JavaClass() string { return e.Class }

// IsClass reports whether err is, or wraps, an exception of exactly that class.
func IsClass(err error, class string) bool {
	exception, ok := errors.AsType[Exception](err)
	return ok && exception.JavaClass() == class
}

// refusal is a failure of the IPC layer itself, as opposed to a handler's.
func refusal(detail hadooppb.RpcResponseHeader_Detail, class, format string, args ...any) *RemoteError {
	return &RemoteError{Class: class, Message: fmt.Sprintf(format, args...), detail: detail}
}

// fatal reports whether the error ends the connection, not just one call.
func (e *RemoteError) fatal() bool {
	return e.detail >= hadooppb.RpcResponseHeader_FATAL_UNKNOWN
}

// thrown converts a handler's error for the wire.
func thrown(err error) *RemoteError {
	remote := &RemoteError{Class: ClassIO, Message: err.Error(), detail: hadooppb.RpcResponseHeader_ERROR_APPLICATION}
	if exception, ok := errors.AsType[Exception](err); ok {
		remote.Class = exception.JavaClass()
	}
	return remote
}
