package spnego

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"understudy/internal/kerberos"
)

const (
	cookieName = "hadoop.auth"
	// cookieLife is short because whoever holds the cookie is trusted. Hadoop's
	// client needs it only for the one request that follows its login.
	cookieLife = time.Minute
)

// ErrNoCredentials is the normal outcome of a client's first request.
var ErrNoCredentials = errors.New("no Kerberos credentials were presented")

// Server authenticates requests by token, or by the hadoop.auth cookie that it gave for one.
type Server struct {
	acceptor *kerberos.Acceptor
	rules    *kerberos.Rules
	secret   []byte
}

// User is an authenticated client.
type User struct{ Principal, ShortName string }

// NewServer returns a server whose cookies last no longer than it does.
func NewServer(acceptor *kerberos.Acceptor, rules *kerberos.Rules) *Server {
	return &Server{acceptor, rules, []byte(rand.Text())}
}

// Authenticate returns the client, having set the headers that answer its token. On an error it has
// written the whole response (401 or 403). Hadoop's client logs in with OPTIONS, which the caller must answer with 200.
func (s *Server) Authenticate(w http.ResponseWriter, r *http.Request) (User, error) {
	request, err := decodeHeader(r.Header.Values("Authorization"))
	if request == nil && err == nil {
		if user, ok := s.fromCookie(r); ok {
			return user, nil
		}
		w.Header().Set("WWW-Authenticate", scheme)
		http.Error(w, "Kerberos authentication is required; run kinit, then curl --negotiate -u :", http.StatusUnauthorized)
		return User{}, ErrNoCredentials
	}
	var user User
	if err == nil {
		user, err = s.fromToken(w, request)
	}
	if err != nil {
		reason := err
		if errors.Is(err, kerberos.ErrKeytab) {
			reason = errors.New("the server's keytab has no key for this ticket; its log has the details")
		}
		http.Error(w, "Kerberos authentication failed: "+reason.Error(), http.StatusForbidden)
		return User{}, err
	}
	value := fmt.Sprintf("u=%s&p=%s&t=kerberos&e=%d", url.QueryEscape(user.ShortName), url.QueryEscape(user.Principal), time.Now().Add(cookieLife).UnixMilli())
	http.SetCookie(w, &http.Cookie{Name: cookieName, Value: value + "&s=" + s.sign(value, r), Quoted: true, Path: "/", HttpOnly: true, Secure: r.TLS != nil})
	return user, nil
}

func (s *Server) fromToken(w http.ResponseWriter, request []byte) (User, error) {
	token, mechanism, err := unwrapRequest(request)
	if err != nil {
		return User{}, err
	}
	accepted, err := s.acceptor.Accept(token)
	if err != nil {
		return User{}, err
	}
	if reply := wrapReply(accepted.Reply, mechanism); reply != nil {
		w.Header().Set("WWW-Authenticate", encodeHeader(reply))
	}
	short, err := s.rules.ShortName(accepted.Peer)
	return User{accepted.Peer, short}, err
}

// sign ties a cookie to the address that it was given to.
func (s *Server) sign(value string, r *http.Request) string {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	mac := hmac.New(sha256.New, s.secret)
	mac.Write([]byte(host + " " + value))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func (s *Server) fromCookie(r *http.Request) (User, bool) {
	for _, cookie := range r.CookiesNamed(cookieName) {
		value, signature, _ := strings.Cut(cookie.Value, "&s=")
		if !hmac.Equal([]byte(signature), []byte(s.sign(value, r))) {
			continue
		}
		fields, _ := url.ParseQuery(value) // we wrote it
		if expires, _ := strconv.ParseInt(fields.Get("e"), 10, 64); time.Now().UnixMilli() < expires {
			return User{fields.Get("p"), fields.Get("u")}, true
		}
	}
	return User{}, false
}
