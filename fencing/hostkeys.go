package fencing

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"go.uber.org/zap"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

const systemKnownHosts = "/etc/ssh/ssh_known_hosts"

// In order of preference. SHA-1 is last, for the oldest servers.
var plainAlgorithms = []string{
	ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
	ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA,
}

var certificateAlgorithms = []string{
	ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
	ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
}

// hostKeys trusts one host's key on first use, and refuses any other afterwards.
type hostKeys struct {
	file string // empty for the user's and the system's
	log  *zap.Logger

	mu         sync.Mutex
	unrecorded ssh.PublicKey // trusted, but the file could not be written
}

// policy reads the files, and returns how to verify the host at addr.
func (h *hostKeys) policy(addr string) (verify ssh.HostKeyCallback, algorithms []string, err error) {
	known, err := knownhosts.New(h.existingFiles()...)
	if err != nil {
		return nil, nil, err
	}
	verify = func(addr string, remote net.Addr, key ssh.PublicKey) error {
		// SSH names hosts in lower case.
		addr = strings.ToLower(addr)
		err := known(addr, remote, key)
		mismatch, ok := errors.AsType[*knownhosts.KeyError](err)
		switch {
		case !ok:
			return err
		case len(mismatch.Want) == 0:
			return h.trustFirst(addr, key)
		}
		want := mismatch.Want[0]
		return fmt.Errorf("the host key has changed to %s, which is not the one at %s:%d; if that is expected, run: ssh-keygen -f %s -R '%s'",
			ssh.FingerprintSHA256(key), want.Filename, want.Line, want.Filename, knownhosts.Normalize(addr))
	}
	return verify, algorithmsFor(known, strings.ToLower(addr)), nil
}

// algorithmsFor puts first the kinds of key that are on record. Otherwise a
// host with several keys could show another, and seem to have changed.
func algorithmsFor(known ssh.HostKeyCallback, addr string) []string {
	// A key that no host has draws out the list of those on record.
	nobody, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	onRecord, ok := errors.AsType[*knownhosts.KeyError](known(addr, &net.TCPAddr{}, nobody))
	if !ok {
		return plainAlgorithms
	}
	var first []string
	for _, want := range onRecord.Want {
		switch {
		case isAuthority(want):
			first = append(first, certificateAlgorithms...)
		case want.Key.Type() == ssh.KeyAlgoRSA:
			first = append(first, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA)
		default:
			first = append(first, want.Key.Type())
		}
	}
	return append(first, plainAlgorithms...)
}

func isAuthority(key knownhosts.KnownKey) bool {
	text, _ := os.ReadFile(key.Filename) // if it has just gone, verification decides
	lines := bytes.Split(text, []byte("\n"))
	return key.Line <= len(lines) && bytes.HasPrefix(bytes.TrimSpace(lines[key.Line-1]), []byte("@cert-authority"))
}

func (h *hostKeys) ownFile() string {
	home, err := os.UserHomeDir()
	if err != nil {
		// A service manager may set no HOME.
		current, err := user.Current()
		if err != nil {
			return h.file
		}
		home = current.HomeDir
	}
	return cmp.Or(h.file, filepath.Join(home, ".ssh", "known_hosts"))
}

func (h *hostKeys) existingFiles() []string {
	files := []string{h.ownFile()}
	if h.file == "" {
		files = append(files, systemKnownHosts)
	}
	return slices.DeleteFunc(files, func(file string) bool {
		_, err := os.Stat(file)
		return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
	})
}

// trustFirst records the key of a host never seen. A read-only home must not
// prevent a failover, so failing that it remembers the key in memory.
func (h *hostKeys) trustFirst(addr string, key ssh.PublicKey) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	fingerprint := ssh.FingerprintSHA256(key)
	if h.unrecorded != nil && ssh.FingerprintSHA256(h.unrecorded) != fingerprint {
		return fmt.Errorf("the host key has changed to %s since we first saw it; if that is expected, restart this program", fingerprint)
	}
	log := h.log.With(zap.String("host", addr), zap.String("key", fingerprint))
	if err := appendLine(h.ownFile(), knownhosts.Line([]string{addr}, key)); err != nil {
		h.unrecorded = key
		log.Warn("cannot record a new SSH host key, so it is kept only until we exit; point fence-known-hosts at a writable file", zap.Error(err))
		return nil
	}
	log.Info("recorded a new SSH host key", zap.String("file", h.ownFile()))
	return nil
}

func appendLine(path, line string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if old, _ := os.ReadFile(path); len(old) > 0 && old[len(old)-1] != '\n' {
		line = "\n" + line
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line + "\n")
	return errors.Join(err, file.Close())
}
