package hdfsconf

import (
	"cmp"
	"fmt"
	"path/filepath"

	"understudy/internal/keystore"
)

const (
	keySSLServerFile     = "dfs.https.server.keystore.resource"
	keySSLClientFile     = "hadoop.ssl.client.conf"
	keySSLProtocols      = "hadoop.ssl.enabled.protocols"
	keySSLClientCert     = "hadoop.ssl.require.client.cert"
	keySSLVerifier       = "hadoop.ssl.hostname.verifier"
	keySSLFactory        = "hadoop.ssl.keystores.factory.class"
	keyHTTPSNeedAuth     = "dfs.client.https.need-auth"
	keySSLIncludeCiphers = "ssl.server.include.cipher.list"
	keySSLExcludeCiphers = "ssl.server.exclude.cipher.list"
)

// ServerTLS is how HDFS's web servers speak HTTPS.
type ServerTLS struct {
	Options    keystore.Options
	ClientAuth keystore.ClientAuth
}

// ClientTLS is how their clients do.
type ClientTLS struct {
	Options keystore.Options
	Check   keystore.HostCheck
}

// ServerTLS reads ssl-server.xml. It opens no key store.
func (c *Config) ServerTLS() (ServerTLS, error) {
	r := c.Reader()
	var s ServerTLS
	name := cmp.Or(r.String(keySSLServerFile), "ssl-server.xml")
	file := r.sslFile(name)
	if file == nil {
		if r.Err() == nil {
			r.Failf(KeyHTTPPolicy, "HTTPS needs %s, which is not in %s", name, c.dir)
		}
		return s, r.Err()
	}
	s.Options = r.tlsOptions()
	s.Options.Keys = r.store(file, "ssl.server.keystore")
	if s.Options.Keys.Path == "" {
		r.fail(&Error{Origin: Origin{File: file.conf.files[0]}, Key: s.Options.Keys.Setting, Message: "HTTPS needs a key store: set this key"})
	}
	s.Options.Ciphers, s.Options.ExcludedCiphers = file.List(keySSLIncludeCiphers), file.List(keySSLExcludeCiphers)
	s.Options.CiphersSetting = keySSLIncludeCiphers + " less " + keySSLExcludeCiphers
	if r.securityFlag(keyHTTPSNeedAuth) {
		s.ClientAuth = keystore.Need
		// Jetty falls back on the key store, never on the public roots.
		if s.Options.Trust = r.store(file, "ssl.server.truststore"); s.Options.Trust.Path == "" {
			s.Options.Trust = s.Options.Keys
		}
	}
	r.followJVM(&s.Options, keystore.ServerSide)
	return s, r.Err()
}

// ServerTLSWith is for a server with keys of its own. It reads ssl-server.xml only if nobody may do without a client
// certificate.
func (c *Config) ServerTLSWith(keys keystore.Store) (s ServerTLS, err error) {
	r := c.Reader()
	if r.httpPolicy() == httpsOnly && r.securityFlag(keyHTTPSNeedAuth) {
		s, err = c.ServerTLS()
	}
	s.Options.Keys = keys
	return s, cmp.Or(err, r.Err())
}

// ClientTLS reads ssl-client.xml or, as Hadoop does if there is none, the same keys in the site files.
func (c *Config) ClientTLS() (ClientTLS, error) {
	r := c.Reader()
	file := cmp.Or(r.sslFile(cmp.Or(r.String(keySSLClientFile), "ssl-client.xml")), r)
	t := ClientTLS{Options: r.tlsOptions()}
	t.Options.Trust = r.store(file, "ssl.client.truststore")
	// Often only the daemons may read this store, so it is opened only if a server will ask for it.
	if r.Bool(keySSLClientCert) || file.Bool(keySSLClientCert) || r.Bool(keyHTTPSNeedAuth) {
		t.Options.Keys = r.store(file, "ssl.client.keystore")
	}
	var err error
	if t.Check, err = keystore.HadoopHostCheck(cmp.Or(r.String(keySSLVerifier), "DEFAULT")); err != nil {
		r.Failf(keySSLVerifier, "%v", err)
	}
	if class := r.String(keySSLFactory); class != "" && class != "org.apache.hadoop.security.ssl.FileBasedKeyStoresFactory" {
		r.Failf(keySSLFactory, "%s is not supported: keys and trust must come from the files that ssl-client.xml names", class)
	}
	r.followJVM(&t.Options, keystore.ClientSide)
	return t, r.Err()
}

// tlsOptions leaves TLS 1.3 on unless the protocols are set, as Hadoop's servers do.
func (r *Reader) tlsOptions() keystore.Options {
	return keystore.Options{Protocols: r.List(keySSLProtocols), ProtocolsSetting: keySSLProtocols}
}

func (r *Reader) followJVM(options *keystore.Options, side keystore.Side) {
	if err := options.FollowJVM(r.conf.systemProperties(), side); err != nil {
		r.fail(&Error{Message: err.Error()})
	}
}

// store reads the keys that begin with prefix. A password that file lacks may be in the site's credential providers.
func (r *Reader) store(file *Reader, prefix string) keystore.Store {
	s := keystore.Store{Path: file.String(prefix + ".location"), Type: file.String(prefix + ".type"), Setting: prefix + ".location"}
	if s.Path == "" {
		return s
	}
	password := func(key string) string {
		secret, found := file.Password(key)
		if !found {
			// Hadoop does not look there, so a provider that we cannot read is no mistake.
			secret, _ = r.conf.Reader().Password(key)
		}
		return string(secret.Reveal())
	}
	s.Password, s.KeyPassword = password(prefix+".password"), password(prefix+".keypassword")
	return s
}

// sslFile reads a file that stands alone, with no defaults and none of the site's keys. It returns nil if there is none.
func (r *Reader) sslFile(name string) *Reader {
	if !filepath.IsAbs(name) {
		name = filepath.Join(r.conf.dir, name)
	}
	c := r.conf
	l := &loader{
		loaded:    &loaded{program: c.program, dir: filepath.Dir(name), entries: map[string]Value{}, properties: c.properties, lookupEnv: c.lookupEnv},
		final:     map[string]Origin{},
		bytesLeft: maxTotalBytes,
	}
	if err := l.readSiteFiles(filepath.Base(name)); err != nil {
		r.fail(&Error{Message: fmt.Sprint(err)})
		return nil
	}
	if len(l.files) == 0 {
		return nil
	}
	return &Reader{conf: &Config{loaded: l.loaded}, findings: r.findings}
}

// HasServerTLS reports whether this user can read an ssl-server.xml that names a key store on this host.
func (c *Config) HasServerTLS() bool {
	r := c.Reader()
	file := r.sslFile(cmp.Or(r.String(keySSLServerFile), "ssl-server.xml"))
	return file != nil && exists(file.String("ssl.server.keystore.location"))
}
