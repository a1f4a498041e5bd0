package ipc

import (
	"context"
	"net"

	"google.golang.org/protobuf/proto"
)

// Caller identifies the other end of a server's connection.
type Caller struct {
	// User is the short name: as stated under simple authentication, and by
	// auth_to_local under Kerberos.
	User string
	// Principal is the proven Kerberos name, or "" under simple authentication.
	Principal string
	Addr      net.Addr
}

type callerKey struct{}

// CallerOf returns who made the call whose handler was given ctx.
func CallerOf(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}

type handler struct {
	inline bool
	run    func(ctx context.Context, request []byte) (proto.Message, error)
}

// Handle serves m with fn, on a goroutine for each call. The context carries
// the [Caller], and ends when the connection or the server does.
func Handle[Req, Resp proto.Message](s *Server, m Method[Req, Resp], fn func(context.Context, Req) (Resp, error)) {
	register(s, m, false, decoding(m, fn))
}

// HandleInline is like [Handle], but fn runs on the goroutine that reads the
// connection. That saves a hand-over and keeps calls in order, but holds up the
// connection's next call, and a disconnect goes unnoticed until fn returns.
func HandleInline[Req, Resp proto.Message](s *Server, m Method[Req, Resp], fn func(context.Context, Req) (Resp, error)) {
	register(s, m, true, decoding(m, fn))
}

// HandleWire is like [HandleInline], but fn gets the request undecoded and
// uncopied. The bytes are reused once it returns.
func HandleWire[Req, Resp proto.Message](s *Server, m Method[Req, Resp], fn func(ctx context.Context, request []byte) (Resp, error)) {
	register(s, m, true, fn)
}

func decoding[Req, Resp proto.Message](m Method[Req, Resp], fn func(context.Context, Req) (Resp, error)) func(context.Context, []byte) (Resp, error) {
	return func(ctx context.Context, request []byte) (Resp, error) {
		req := newMessage[Req]()
		if err := decode(request, req); err != nil {
			var null Resp
			return null, Errorf(classServer, "bad request for %s: %v", m.Name, err)
		}
		return fn(ctx, req)
	}
}

func register[Req, Resp proto.Message](s *Server, m Method[Req, Resp], inline bool, fn func(context.Context, []byte) (Resp, error)) {
	if s.protocols[m.Protocol] == nil {
		s.protocols[m.Protocol] = map[string]handler{}
	}
	s.protocols[m.Protocol][m.Name] = handler{
		inline: inline,
		run:    func(ctx context.Context, request []byte) (proto.Message, error) { return fn(ctx, request) },
	}
}
