package cluster

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"understudy/internal/hadooppb"
	"understudy/internal/ipc"
	"understudy/internal/kerberos"
	"understudy/test/stock"
)

// Door is one of our IPC ports, under privacy.
type Door struct {
	Addr, Protocol string
	// Admitted may use the protocol; see Realm.ClientAs.
	Admitted ipc.ClientOptions
	// Method and Request make a harmless call that succeeds for Admitted.
	Method  string
	Request proto.Message
}

// ExpectRefusals fails unless the port serves Admitted, and turns away a client
// with no credentials, the wrong principal, a replayed token, a downgrade
// and an unwrapped request, each time naming the cause.
func (r *Realm) ExpectRefusals(door Door) {
	t := r.t
	t.Helper()
	call := func(options ipc.ClientOptions) error {
		client := ipc.NewClient(door.Addr, door.Protocol, options)
		defer client.Close()
		ctx, cancel := context.WithTimeout(context.Background(), stock.Patience)
		defer cancel()
		_, err := ipc.Method[proto.Message, *hadooppb.Empty]{Protocol: door.Protocol, Name: door.Method}.Call(ctx, client, door.Request)
		return err
	}
	denied := func(what string, options ipc.ClientOptions, cause string) {
		t.Helper()
		err := call(options)
		if !ipc.IsDenied(err) || !errors.Is(err, ipc.ErrNotSent) || !strings.Contains(err.Error(), cause) {
			t.Fatalf("%s: got %v, want a denial with %q", what, err, cause)
		}
		t.Logf("%s: %v", what, err)
	}
	altered := func(change func(*ipc.ClientKerberos)) ipc.ClientOptions {
		options := door.Admitted
		options.Kerberos = new(*options.Kerberos)
		change(options.Kerberos)
		return options
	}
	// through passes each write of an admitted client, by number, through edit.
	through := func(edit func(n int, wire []byte) []byte) ipc.ClientOptions {
		options := door.Admitted
		options.Dial = func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, addr)
			return &editedConn{Conn: conn, edit: edit}, err
		}
		return options
	}

	var sent [][]byte
	stock.Check(t, call(through(func(_ int, wire []byte) []byte {
		sent = append(sent, slices.Clone(wire))
		return wire
	})))
	negotiate, initiate, request := sent[0], sent[1], len(sent)-1
	if bytes.Contains(sent[request], []byte(door.Method)) {
		t.Fatalf("the request travelled in the clear")
	}

	denied("no credentials", ipc.ClientOptions{User: "hdfs"}, "SIMPLE authentication is not enabled")
	denied("the wrong client", r.ClientAs(Visitor), r.Principal(Visitor)+" is not authorized")
	other := r.ServicePrincipal("HTTP", stock.Host{})
	denied("a ticket for another service", altered(func(k *ipc.ClientKerberos) {
		k.Trust = func(context.Context, ipc.Claim) (string, error) { return other, nil }
	}), other)
	denied("less protection", altered(func(k *ipc.ClientKerberos) {
		k.Protections = []kerberos.Protection{kerberos.Integrity, kerberos.Authentication}
	}), "privacy")

	plainContext := frameOf(t, headerOf(-3), &hadooppb.IpcConnectionContext{UserInfo: &hadooppb.UserInformation{EffectiveUser: new("hdfs")}, Protocol: &door.Protocol})
	plainCall := frameOf(t, headerOf(0), &hadooppb.RequestHeader{MethodName: &door.Method, DeclaringClassProtocolName: &door.Protocol, ClientProtocolVersion: new(uint64(1))}, door.Request)
	chooseSimple := frameOf(t, headerOf(-33), &hadooppb.RpcSasl{
		State: hadooppb.RpcSasl_INITIATE.Enum(), Token: []byte{}, Auths: []*hadooppb.RpcSasl_Auth{{Method: new("SIMPLE"), Mechanism: new("")}},
	})
	for _, attempt := range []struct {
		what, cause string
		frames      [][]byte
	}{
		{"a replayed token", "replay", [][]byte{negotiate, initiate}},
		{"a replayed connection", "replay", sent},
		{"choosing simple within SASL", "SIMPLE authentication is not enabled", [][]byte{negotiate, chooseSimple, plainContext, plainCall}},
		{"leaving SASL halfway", "where the handshake needs -33", [][]byte{negotiate, plainContext, plainCall}},
	} {
		if answer := exchange(t, door.Addr, slices.Concat(attempt.frames...)); !strings.Contains(answer, attempt.cause) {
			t.Fatalf("%s: got %q, want %q", attempt.what, answer, attempt.cause)
		}
	}

	for what, replace := range map[string]func(n int, wire []byte) []byte{
		"an unwrapped request":            func(n int, wire []byte) []byte { return pick(n == request, plainCall, wire) },
		"an unwrapped connection context": func(n int, wire []byte) []byte { return pick(n == request-1, plainContext, wire) },
		"another connection's request":    func(n int, wire []byte) []byte { return pick(n == request, sent[request], wire) },
	} {
		err := call(through(replace))
		if err == nil || !strings.Contains(err.Error(), "after privacy was agreed") {
			t.Fatalf("%s: got %v", what, err)
		}
		t.Logf("%s: %v", what, err)
	}
	stock.Check(t, call(door.Admitted))
}

func pick(first bool, a, b []byte) []byte {
	if first {
		return a
	}
	return b
}

type editedConn struct {
	net.Conn
	edit   func(n int, wire []byte) []byte
	mu     sync.Mutex
	writes int
}

func (c *editedConn) Write(wire []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.Conn.Write(c.edit(c.writes, wire))
	c.writes++
	return len(wire), err
}

// exchange sends wire, and returns all that the server says before it hangs up.
func exchange(t stock.T, addr string, wire []byte) string {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	stock.Check(t, err)
	defer conn.Close()
	stock.Check(t, conn.SetDeadline(time.Now().Add(stock.Patience)))
	_, err = conn.Write(wire)
	stock.Check(t, err)
	answer, err := io.ReadAll(conn)
	stock.Check(t, err)
	return string(answer)
}

func headerOf(callID int32) *hadooppb.RpcRequestHeader {
	return &hadooppb.RpcRequestHeader{
		RpcKind: hadooppb.RpcRequestHeader_RPC_PROTOCOL_BUFFER.Enum(), RpcOp: hadooppb.RpcRequestHeader_RPC_FINAL_PACKET.Enum(),
		CallId: &callID, ClientId: []byte{},
	}
}

func frameOf(t stock.T, parts ...proto.Message) []byte {
	t.Helper()
	var body bytes.Buffer
	for _, part := range parts {
		_, err := protodelim.MarshalTo(&body, part)
		stock.Check(t, err)
	}
	return append(binary.BigEndian.AppendUint32(nil, uint32(body.Len())), body.Bytes()...)
}
