// Package kdc runs a real MIT Kerberos KDC with a realm of its own.
package kdc

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"understudy/test/stock"
)

// Options adjust a [KDC]. The zero value serves EXAMPLE.TEST on a free loopback port.
type Options struct {
	Realm string
	// Host is where the KDC runs. IP, if set, is bound in place of the host's
	// own address: on a stock.Network, that of the router.
	Host stock.Host
	IP   string
	// TicketLife caps every ticket. The default is 10 hours.
	TicketLife time.Duration
	// Enctypes are those of new keys, in MIT's names. The default is MIT's own:
	// aes256-cts-hmac-sha1-96 and aes128-cts-hmac-sha1-96.
	Enctypes []string
	// LibDefaults holds further lines for that section of krb5.conf.
	LibDefaults []string
}

// KDC is one realm. Names given to its methods may leave the realm out.
type KDC struct {
	// Process is the current krb5kdc.
	*stock.Process
	Realm   string
	Address string
	Dir     string
	// Conf is the path of the clients' krb5.conf.
	Conf string

	host  stock.Host
	files atomic.Int64
}

// Start returns once the KDC answers. It is killed when t ends.
func Start(t stock.T, options Options) *KDC {
	t.Helper()
	k := &KDC{Realm: cmp.Or(options.Realm, "EXAMPLE.TEST"), Dir: t.TempDir(), host: options.Host}
	k.Address = net.JoinHostPort(cmp.Or(options.IP, options.Host.IP()), strconv.Itoa(stock.Port(t)))
	k.Conf = k.path("krb5.conf")
	stock.WriteFile(t, k.Conf, fmt.Sprintf(`[libdefaults]
  default_realm = %s
  dns_lookup_kdc = false
  dns_lookup_realm = false
  dns_canonicalize_hostname = false
  qualify_shortname = ""
  rdns = false
  udp_preference_limit = 1
  %s
`, k.Realm, strings.Join(options.LibDefaults, "\n  "))+k.realmSection())
	enctypes := options.Enctypes
	if len(enctypes) == 0 {
		enctypes = []string{"aes256-cts-hmac-sha1-96", "aes128-cts-hmac-sha1-96"}
	}
	stock.WriteFile(t, k.path("kdc.conf"), fmt.Sprintf(`[realms]
  %[1]s = {
    kdc_listen = %[2]s
    kdc_tcp_listen = %[2]s
    database_name = %[3]s/principal
    key_stash_file = %[3]s/stash
    max_life = %[4]ds
    max_renewable_life = 7d
    supported_enctypes = %[5]s:normal
    default_principal_flags = +preauth
    disable_last_success = true
    disable_lockout = true
  }
[logging]
  default = FILE:%[3]s/admin.log
  kdc = FILE:%[3]s/kdc.log
`, k.Realm, k.Address, k.Dir, int(cmp.Or(options.TicketLife, 10*time.Hour).Seconds()), strings.Join(enctypes, ":normal ")))
	stock.MustRun(t, k.Command("kdb5_util", "-r", k.Realm, "-P", "master", "create", "-s"))
	k.Restart(t)
	return k
}

func (k *KDC) realmSection() string {
	return fmt.Sprintf("[realms]\n  %s = {\n    kdc = %s\n  }\n", k.Realm, k.Address)
}

// Restart starts the KDC again, on the same port and database. Kill or Stop begins an outage.
func (k *KDC) Restart(t stock.T) {
	t.Helper()
	if k.Process != nil {
		k.Kill()
	}
	k.Process = stock.Start(t, "krb5kdc", k.path("kdc.log"), k.host.Place(k.Command("krb5kdc", "-n", "-r", k.Realm)))
	k.AwaitPort(k.Address)
}

// Command returns a command that runs one of MIT's programs against this realm.
func (k *KDC) Command(program string, args ...string) *exec.Cmd {
	if _, err := exec.LookPath(program); err != nil {
		program = filepath.Join("/usr/sbin", program)
	}
	cmd := exec.Command(program, args...)
	cmd.Env = append(append(os.Environ(), k.Env()...), "KRB5_KDC_PROFILE="+k.path("kdc.conf"))
	return cmd
}

// Env points our programs, and MIT's, at this realm.
func (k *KDC) Env() []string { return []string{"KRB5_CONFIG=" + k.Conf, "KRB5RCACHEDIR=" + k.Dir} }

// JavaFlag points a JVM at this realm.
func (k *KDC) JavaFlag() string { return "-Djava.security.krb5.conf=" + k.Conf }

// Principal returns name with the realm.
func (k *KDC) Principal(name string) string {
	if strings.Contains(name, "@") {
		return name
	}
	return name + "@" + k.Realm
}

// Admin runs kadmin commands, such as "modprinc -maxlife 5s nn/localhost", and returns what they print.
func (k *KDC) Admin(t stock.T, commands ...string) string {
	t.Helper()
	cmd := k.Command("kadmin.local", "-r", k.Realm, "-p", "admin")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	result := stock.Run(t, cmd)
	// kadmin exits with 0 whatever became of the commands that it read.
	for line := range strings.Lines(result.Stderr) {
		if !strings.HasPrefix(line, "No policy specified") && !strings.Contains(line, "already exists") {
			t.Fatalf("kadmin %q: %s", commands, result.Stderr)
		}
	}
	return result.Stdout
}

// Keytab returns a new keytab with the current keys of names, adding those principals that do not exist.
func (k *KDC) Keytab(t stock.T, names ...string) string {
	t.Helper()
	path := k.newFile("keytab")
	var commands []string
	for _, name := range names {
		commands = append(commands, "addprinc -randkey "+name, "ktadd -norandkey -k "+path+" "+name)
	}
	k.Admin(t, commands...)
	return path
}

// Rotate gives names new random keys and appends them to keytab, as kadmin's
// ktadd does. With keytab "" no file learns of them; [KDC.Keytab] then gives one
// that has the new keys alone.
func (k *KDC) Rotate(t stock.T, keytab string, names ...string) {
	t.Helper()
	k.Admin(t, "ktadd -k "+cmp.Or(keytab, k.newFile("keytab"))+" "+strings.Join(names, " "))
}

// Kinit logs name in, adding it if need be, and returns the path of a new ticket cache, for KRB5CCNAME.
// Flags are kinit's, such as "-l", "5s".
func (k *KDC) Kinit(t stock.T, name string, flags ...string) string {
	t.Helper()
	cache := k.newFile("ccache")
	stock.MustRun(t, k.Command("kinit", append(flags, "-c", cache, "-k", "-t", k.Keytab(t, name), k.Principal(name))...))
	return cache
}

// Trust lets this realm's principals reach the services of other.
func (k *KDC) Trust(t stock.T, other *KDC) {
	t.Helper()
	for _, pair := range [][2]*KDC{{k, other}, {other, k}} {
		pair[0].Admin(t, fmt.Sprintf("addprinc -pw trust krbtgt/%s@%s", other.Realm, k.Realm))
		conf, err := os.ReadFile(pair[0].Conf)
		stock.Check(t, err)
		stock.WriteFile(t, pair[0].Conf, string(conf)+pair[1].realmSection())
	}
}

// Requests returns the log line of each request so far, granted or not. Each ends in "CLIENT for SERVICE" or a reason.
func (k *KDC) Requests() []string {
	var requests []string
	for line := range strings.Lines(k.Log()) {
		if strings.Contains(line, ": AS_REQ ") || strings.Contains(line, ": TGS_REQ ") {
			requests = append(requests, strings.TrimSpace(line))
		}
	}
	return requests
}

func (k *KDC) path(name string) string { return filepath.Join(k.Dir, name) }

func (k *KDC) newFile(kind string) string {
	return k.path(fmt.Sprintf("%d.%s", k.files.Add(1), kind))
}
