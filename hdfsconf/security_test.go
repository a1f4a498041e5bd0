package hdfsconf

import (
	"slices"
	"strings"
	"testing"
)

func TestRefusesSecurityThatItCannotHonour(t *testing.T) {
	const authFilter = keyHTTPFilters + "=org.apache.hadoop.security.AuthenticationFilterInitializer"
	all := []Program{HAAdmin, ZKFC, JournalNode}
	controller, journal := []Program{ZKFC}, []Program{JournalNode}
	// The first setting is the one to blame.
	for settings, refusers := range map[string][]Program{
		KeyAuthentication + "=SIMPLE":    nil,
		KeyAuthentication + "= Kerberos": all,
		KeyAuthentication + "=kerberso":  all,
		KeyAuthentication + "=${env.A}":  all,
		keyAuthorization + "=${env.A}":   {ZKFC, JournalNode},
		keyAuthorization + "=TRUE":       {ZKFC, JournalNode},

		keyZKTLS + "=true":                          controller,
		keyZKFCTLS + "=true":                        controller,
		keyZKFCTLS + "=true|" + keyZKTLS + "=false": nil,

		"HADOOP_OPTS=-Dzookeeper.client.secure=true":                                        controller,
		"HDFS_ZKFC_OPTS=-Xmx1g -Djava.security.auth.login.config=/jaas":                     controller,
		"HDFS_ZKFC_OPTS=-Djava.security.auth.login.config=/j -Dzookeeper.sasl.client=false": nil,

		keyCredentialProviders + "=jceks://hdfs@nn/c.jceks,localjceks://file/c.jceks": controller,
		keyCredentialProviders + "=jceks://hdfs/c.jceks":                              nil,
		keyCredentialProviders + "=":                                                  nil,
		keyClearTextFallback + "=false":                                               nil,
		keyClearTextFallback + "=false|" + KeyZKAuth + ".prod=digest:u:" + password:   controller,

		keyGroupMapping + "=org.apache.hadoop.security.LdapGroupsMapping|" + KeyAdministrators + "= ops": controller,
		keyGroupMapping + "=org.apache.hadoop.security.LdapGroupsMapping|" + KeyAdministrators + "=bob":  nil,

		KeyHTTPPolicy + "=HTTPS_ONLY":                     journal,
		KeyHTTPPolicy + "=http_and_https":                 journal,
		keyHTTPFilters + "=com.example.SSO":               journal,
		authFilter:                                        nil,
		keyHTTPAuthentication + "=kerberos|" + authFilter: journal,
		keyHTTPAnonymous + "=false|" + authFilter:         journal,
	} {
		for _, program := range all {
			want := ""
			if slices.Contains(refusers, program) {
				want, _, _ = strings.Cut(settings, "=")
			}
			t.Run(string(program)+" "+settings, func(t *testing.T) {
				wantError(t, fixture(t, "single", program, strings.Split(settings, "|")...).CheckSecurity(), want)
			})
		}
	}
}

func TestNoProgramGetsZooKeeperSettingsThatItCannotHonour(t *testing.T) {
	_, err := fixture(t, "single", HAAdmin, keyZKTLS+"=true").Controller("", "nn1")
	wantError(t, err, keyZKTLS)
}
