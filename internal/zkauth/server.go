package zkauth

import (
	"fmt"

	"understudy/internal/digestmd5"
	"understudy/internal/jaas"
	"understudy/internal/kerberos"
)

// ServerSettings say how a server checks its clients, and what it calls them.
type ServerSettings struct {
	// Section decides the mechanism: the protocol cannot negotiate one.
	Section                 jaas.Section
	AuthToLocal             string
	RemoveHost, RemoveRealm bool
}

// Server is the SASL side of a client port. It is safe for concurrent use.
type Server struct {
	settings ServerSettings
	acceptor *kerberos.Acceptor // nil for DIGEST-MD5
	rules    *kerberos.Rules
}

// NewServer reads the keytab, if there is one. A server never needs the KDC.
func NewServer(settings ServerSettings, properties map[string]string) (*Server, error) {
	s := &Server{settings: settings}
	var realm string
	if section := settings.Section; section.Kerberos != nil {
		conf, err := KerberosConfig(properties)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", section.Origin, err)
		}
		if s.acceptor, err = Acceptor(section, conf); err != nil {
			return nil, err
		}
		realm = conf.DefaultRealm
	}
	var err error
	if s.rules, err = kerberos.ParseRules(settings.AuthToLocal, "hadoop", realm); err != nil {
		return nil, fmt.Errorf("security.auth_to_local: %w", err)
	}
	return s, nil
}

// Exchange is one client's attempt.
type Exchange func(response []byte) (challenge []byte, id string, err error)

// Begin returns an Exchange, to call with each of the client's tokens until it
// gives an error or the client's id in the sasl scheme. Every challenge is to be sent, even a nil one.
func (s *Server) Begin() Exchange {
	if s.acceptor == nil {
		digest := digestmd5.NewServer(digestRealm, digestURI, s.settings.Section.Users)
		return func(response []byte) ([]byte, string, error) {
			challenge, _, err := digest.Step(response)
			return challenge, s.id(digest.User()), err
		}
	}
	gss := kerberos.NewSASLServer(s.acceptor, kerberos.SASLOptions{})
	return func(response []byte) ([]byte, string, error) {
		challenge, err := gss.Step(response)
		if err != nil || !gss.Done() {
			return challenge, "", err
		}
		return nil, s.id(gss.Peer()), nil
	}
}

// id leaves whole a name that no rule covers, so that another realm's user never passes for a local one.
func (s *Server) id(principal string) string {
	name, err := kerberos.ParseName(principal)
	if err != nil || name.Realm == "" {
		return principal
	}
	id, err := s.rules.ShortName(principal)
	if err != nil || id == "" {
		return principal
	}
	if name.Host != "" && !s.settings.RemoveHost {
		id += "/" + name.Host
	}
	if !s.settings.RemoveRealm {
		id += "@" + name.Realm
	}
	return id
}
