package digestmd5

import (
	"strings"
	"testing"
)

const realm, uri = "zk-sasl-md5", "zookeeper/zk-sasl-md5"

var users = map[string]string{"bob": "secret", `é"\,`: "pässword", "雪": "雪"}

// The values are those of the example in RFC 2831, section 4.
func TestKnownAnswer(t *testing.T) {
	e := exchange{"chris", "elwood.innosoft.com", "secret", "OA6MG9tEQGm2hh", "OA6MHXh6VqTrRk", "", "imap/elwood.innosoft.com"}
	if got := e.proof("AUTHENTICATE", latin1) + " " + e.proof("", latin1); got != "d388dad90d4bbd760a152321f2143af7 ea40f60335c427b5527b84dbabcdfffd" {
		t.Error(got)
	}
}

// respond runs an exchange up to the client's response.
func respond(t testing.TB, c *Client, s *Server) []byte {
	first, _, _ := c.Step(nil)
	challenge, _, _ := s.Step(first)
	response, _, err := c.Step(challenge)
	if err != nil {
		t.Fatal(err)
	}
	return response
}

func TestBothSidesProveThemselves(t *testing.T) {
	for user, password := range users {
		c, s := NewClient(user, password, uri), NewServer(realm, uri, users)
		response := respond(t, c, s)
		proof, done, err := s.Step(response)
		if !done || s.User() != user {
			t.Fatalf("%s: %v", user, err)
		}
		if _, done, err := c.Step(proof); !done {
			t.Errorf("%s: %v", user, err)
		}
		other, impostor := NewClient(user, password, uri), NewServer(realm, uri, users)
		respond(t, other, impostor)
		if _, done, _ := other.Step(proof); done {
			t.Error("the client took a replayed proof")
		}
		if _, done, _ := impostor.Step(response); done {
			t.Error("the server took a replayed response")
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, c := range map[string]*Client{
		`password for "bob"`: NewClient("bob", "guess", uri),
		`no user "eve"`:      NewClient("eve", "", uri),
		`is for "imap/x"`:    NewClient("bob", "secret", "imap/x"),
	} {
		s := NewServer(realm, uri, users)
		if _, done, err := s.Step(respond(t, c, s)); done || err == nil || !strings.Contains(err.Error(), want) || s.User() != "" {
			t.Errorf("got %v, want %s", err, want)
		}
		// One challenge allows one guess.
		right := NewClient("bob", "secret", uri)
		twin := &Server{realm: realm, nonce: s.nonce}
		if _, done, _ := s.Step(respond(t, right, twin)); done {
			t.Error("a second response was accepted")
		}
	}
}

func FuzzStep(f *testing.F) {
	server := func() *Server { return &Server{realm: realm, uri: uri, users: users, nonce: "n"} }
	f.Add(respond(f, NewClient("bob", "guess", uri), server()))
	f.Add([]byte(`realm="a",realm="b", nonce="n\"",qop="auth,auth-int",algorithm=md5-sess`))
	f.Fuzz(func(t *testing.T, token []byte) {
		s, c := server(), NewClient("bob", "secret", uri)
		_, _, _ = s.Step(nil)
		if _, done, _ := s.Step(token); done {
			t.Fatal("the server was convinced without a password")
		}
		for range 4 {
			if _, done, _ := c.Step(token); done {
				t.Fatal("the client was convinced without a password")
			}
		}
		if d, err := directives([]byte("a=" + quote(string(token)))); err == nil && d["a"] != string(token) {
			t.Fatalf("quoting %q gives back %q", token, d["a"])
		}
	})
}
