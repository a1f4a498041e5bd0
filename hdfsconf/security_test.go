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
		KeyAuthentication + "= Kerberos": nil,
		KeyAuthentication + "=kerberso":  all,
		KeyAuthentication + "=${env.A}":  all,
		keyAuthorization + "=${env.A}":   {ZKFC, JournalNode},
		keyAuthorization + "=TRUE":       nil,

		keySASLResolver + "=com.example.Resolver":                                                                                  nil,
		keySASLResolver + "=com.example.Resolver|" + KeyAuthentication + "=kerberos":                                               all,
		KeyRPCProtection + "=privacy,secrecy|" + KeyAuthentication + "=kerberos":                                                   all,
		"security.zkfc.protocol.hosts=10.0.0.0/33|" + keyAuthorization + "=true":                                                   controller,
		KeyJournalACL + ".blocked=${BANNED}|" + keyAuthorization + "=true":                                                         journal,
		keyGroupMapping + "=org.apache.hadoop.security.LdapGroupsMapping|" + KeyJournalACL + "= ops|" + keyAuthorization + "=true": journal,

		keyZKTLS + "=true":                          controller,
		keyZKFCTLS + "=true":                        controller,
		keyZKFCTLS + "=true|" + keyZKTLS + "=false": nil,

		"HADOOP_OPTS=-Dzookeeper.client.secure=true":                                        nil,
		"HDFS_ZKFC_OPTS=-Xmx1g -Djava.security.auth.login.config=/jaas":                     nil,
		"HDFS_ZKFC_OPTS=-Djava.security.auth.login.config=/j -Dzookeeper.sasl.client=false": nil,

		keyCredentialProviders + "=jceks://hdfs@nn/c.jceks,localjceks://file/c.jceks": nil,
		keyCredentialProviders + "=jceks://hdfs/c.jceks":                              nil,
		keyCredentialProviders + "=":                                                  nil,
		keyClearTextFallback + "=false":                                               nil,
		keyClearTextFallback + "=false|" + KeyZKAuth + "=digest:u:" + password:        controller,

		keyGroupMapping + "=org.apache.hadoop.security.LdapGroupsMapping|" + KeyAdministrators + "= ops": controller,
		keyGroupMapping + "=org.apache.hadoop.security.LdapGroupsMapping|" + KeyAdministrators + "=bob":  nil,

		KeyHTTPPolicy + "=HTTPS_ONLY":                     nil,
		KeyHTTPPolicy + "=http_and_https":                 nil,
		keyHTTPFilters + "=com.example.SSO":               journal,
		authFilter:                                        nil,
		keyHTTPAuthentication + "=kerberos|" + authFilter: journal,
		keyHTTPAnonymous + "=false|" + authFilter:         nil,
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

func TestARealmInTheJVMsFlagsIsNotIgnored(t *testing.T) {
	for flags, want := range map[string]string{
		"-Djava.security.krb5.realm=OTHER -Djava.security.krb5.kdc=kdc": "java.security.krb5.realm is not supported",
		"-Djava.security.krb5.realm= -Djava.security.krb5.kdc=":         "",
	} {
		_, err := fixture(t, "single", ZKFC, KeyAuthentication+"=kerberos", "HADOOP_OPTS="+flags).Security()
		wantError(t, err, want)
	}
}

func TestTheWebsOwnNameRulesAreNotIgnored(t *testing.T) {
	const rule, spnego = "RULE:[1:$1](bob)s/.*/nobody/", "|" + keyHTTPAuthentication + "=kerberos"
	for settings, want := range map[string]string{
		keyHTTPNameRules + "=" + rule:              "",
		keyHTTPNameRules + "=" + rule + spnego:     keyHTTPNameRules,
		keyHTTPNameRules + "=DEFAULT" + spnego:     "",
		keyHTTPNameRulesStyle + "=MIT" + spnego:    keyHTTPNameRulesStyle,
		keyHTTPNameRulesStyle + "=Hadoop" + spnego: "",

		keyHTTPNameRules + "=DEFAULT|" + KeyAuthToLocal + "=" + rule + " DEFAULT" + spnego:                keyHTTPNameRules,
		keyHTTPNameRules + "=" + rule + "\n DEFAULT|" + KeyAuthToLocal + "=" + rule + " DEFAULT" + spnego: "",
	} {
		_, err := fixture(t, "single", JournalNode, append(strings.Split(settings, "|"), KeyAuthentication+"=kerberos")...).WebAccess()
		wantError(t, err, want)
	}
}
