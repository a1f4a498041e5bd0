// Package control is what haadmin and the controllers ask of our controllers,
// beyond Hadoop's two calls.
//
// Each call is a further method of ZKFCProtocol, so that protocol's port,
// principal and ACL cover it, and Java's controller refuses it cleanly. Requests
// and replies are JSON, whose readers skip the fields that they do not know.
package control

import (
	"context"
	"encoding/json"
	"fmt"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"understudy/internal/ha"
	"understudy/internal/ipc"
)

// Method names a call and fixes its types.
type Method[Request, Reply any] string

// None is the request or reply of a call that has none.
type None struct{}

func (m Method[Request, Reply]) wire() ipc.Method[*wrapperspb.BytesValue, *wrapperspb.BytesValue] {
	return ipc.Method[*wrapperspb.BytesValue, *wrapperspb.BytesValue]{Protocol: ha.ZKFCProtocol, Name: "understudy." + string(m)}
}

// Call asks once, under ctx's deadline.
func (m Method[Request, Reply]) Call(ctx context.Context, controller *ha.ZKFCClient, request Request) (reply Reply, err error) {
	data, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	answer, err := m.wire().Call(ctx, controller.Client, wrapperspb.Bytes(data))
	if err != nil {
		return reply, err
	}
	if err := json.Unmarshal(answer.GetValue(), &reply); err != nil {
		return reply, fmt.Errorf("%s's answer to %s: %w", controller.Addr(), m, err)
	}
	return reply, nil
}

// IsUnsupported reports whether the controller is up but has no such call: it is Java's, or an older one of ours.
func IsUnsupported(err error) bool { return ipc.IsClass(err, ipc.ClassNoSuchMethod) }

// Server serves calls to those whom Admit lets in.
type Server struct {
	IPC *ipc.Server
	// Admit names the caller of a handler's context, or refuses them.
	Admit func(context.Context) (caller string, err error)
}

// Handle serves m with fn, whose context ends if the caller hangs up.
func Handle[Request, Reply any](s Server, m Method[Request, Reply], fn func(ctx context.Context, caller string, request Request) (Reply, error)) {
	ipc.Handle(s.IPC, m.wire(), func(ctx context.Context, in *wrapperspb.BytesValue) (*wrapperspb.BytesValue, error) {
		caller, err := s.Admit(ctx)
		if err != nil {
			return nil, err
		}
		var request Request
		if err := json.Unmarshal(in.GetValue(), &request); err != nil {
			return nil, fmt.Errorf("bad request for %s: %w", m, err)
		}
		reply, err := fn(ctx, caller, request)
		if err != nil {
			return nil, err
		}
		data, err := json.Marshal(reply)
		return wrapperspb.Bytes(data), err
	})
}
