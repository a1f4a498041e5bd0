package hdfsconf

import (
	"net/url"
	"path/filepath"
	"strings"

	"understudy/internal/keystore"
)

const (
	keyCredentialProviders = "hadoop.security.credential.provider.path"
	keyClearTextFallback   = "hadoop.security.credential.clear-text-fallback"
	keyStorePasswordFile   = "hadoop.security.credstore.java-keystore-provider.password-file"
	storePasswordVariable  = "HADOOP_CREDSTORE_PASSWORD"
)

// Password reads a secret as Hadoop does: from the first credential provider
// that holds key, else from the files unless clear text is forbidden.
func (r *Reader) Password(key string) (secret Secret, found bool) {
	for _, path := range r.credentialStores(key) {
		text, found, err := r.readCredential(path, key)
		if err != nil {
			r.fail(r.providerErrorf("cannot look for %s: %v (the store's password is $%s, else in the file that %s names, else \"none\")",
				key, err, storePasswordVariable, keyStorePasswordFile))
			return Secret{}, false
		}
		if found {
			return Secret{&text}, true
		}
	}
	v := r.Value(key)
	if trim(v.Text) != "" && !r.securityFlag(keyClearTextFallback) {
		r.Failf(keyClearTextFallback, "forbids the clear-text %s, and no credential provider holds it; store it with `hadoop credential create %s`", v.Key, key)
		return Secret{}, false
	}
	return Secret{&v.Text}, v.Set
}

func (r *Reader) providerErrorf(format string, args ...any) *Error {
	return r.conf.raw(keyCredentialProviders).errorf(format, args...)
}

// credentialStores returns the paths of the providers that exist.
func (r *Reader) credentialStores(key string) (paths []string) {
	for i, text := range r.List(keyCredentialProviders) {
		uri, err := url.Parse(text)
		if err != nil || strings.Contains(text, "${") {
			r.fail(r.providerErrorf("entry %d is not a URI such as jceks://file/etc/hadoop/secrets.jceks", i+1))
			continue
		}
		// In jceks://hdfs@nn/path, the file system reads as a user.
		filesystem := uri.Host
		if uri.User != nil {
			filesystem = uri.User.Username()
		}
		switch {
		case uri.Scheme == "user" || filesystem == "hdfs":
			// The first is empty outside a job. Hadoop's controller skips the second, since HDFS may be down.
		case filesystem != "file" || uri.Scheme != "jceks" && uri.Scheme != "localjceks":
			r.fail(r.providerErrorf("entry %d may hold %s, but only jceks://file and localjceks://file providers can be read; give this program a path without it, with -D %s=...", i+1, key, keyCredentialProviders))
		case exists(uri.Path): // to Hadoop a missing store is an empty one
			paths = append(paths, uri.Path)
		}
	}
	return paths
}

func (r *Reader) readCredential(path, alias string) (text string, found bool, err error) {
	password, set := r.conf.lookupEnv(storePasswordVariable)
	if name := r.String(keyStorePasswordFile); !set && name == "" {
		password = "none"
	} else if !set {
		// Hadoop finds the file on its class path.
		file := filepath.Join(r.conf.dir, name)
		data, _, err := readAtMost(file, maxValueBytes)
		if err == nil {
			data, err = decode(data)
		}
		if err != nil {
			return "", false, &Error{Origin: Origin{File: file}, Message: err.Error()}
		}
		password = trim(string(data))
	}
	store, err := keystore.OpenSecrets(path, password)
	if err != nil {
		return "", false, err
	}
	return store.Get(alias)
}
