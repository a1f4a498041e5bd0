package hdfsconf

import (
	"slices"
	"strings"

	"understudy/internal/kerberos"
)

// describeSecurity checks the security of each program that the cluster would run, and reports its settings.
func (k *checker) describeSecurity() {
	security, keys := k.security(HAAdmin), securityKeys
	if security.Kerberos {
		keys = slices.Concat(keys, kerberosKeys)
		k.checkKerberos(security)
	} else if !strings.EqualFold(k.String(KeyRPCProtection), string(Authentication)) {
		k.warnf(KeyRPCProtection, "has no effect without Kerberos: calls travel unprotected, as they do in Hadoop")
	}
	for _, key := range keys {
		k.report.Security = k.appendSetting(k.report.Security, key, key)
	}
	for _, program := range []Program{HAAdmin, ZKFC, JournalNode} {
		if !k.programs[program] {
			continue
		}
		k.checkSecurity(program)
		if security.Authorization && program != HAAdmin {
			k.describePolicy(k.policy(program))
		}
	}
}

func (k *checker) describePolicy(policy *Policy) {
	if !policy.Found {
		k.warnf(keyAuthorization, "there is no %s, so a protocol admits everyone unless the site files give it an ACL", policy.Path)
	}
	for _, setting := range policy.settings {
		if !slices.Contains(k.report.Security, setting) {
			k.report.Security = append(k.report.Security, setting)
		}
	}
}

func (k *checker) checkKerberos(security Security) {
	if _, err := kerberos.ParseRules(security.AuthToLocal, "", ""); err != nil {
		k.Failf(KeyAuthToLocal, "%v", err)
	}
	if security.FallbackToSimple {
		k.warnf(KeyFallbackToSimple, "lets anything that answers on a server's port waive Kerberos, and so pose as that server")
	}
	if !k.programs[JournalNode] {
		return
	}
	if server := k.ServerPrincipal(KeyJournalPrincipal, KeyJournalPrincipal+".pattern"); server.Name == "" && server.Pattern == nil {
		k.Failf(KeyJournalPrincipal, "not set, so under Kerberos nobody can call the JournalNodes")
	}
	if !security.Authorization {
		k.warnf(keyAuthorization, "is off, so any Kerberos principal may write to the JournalNodes or format them, as in Hadoop; set it to true")
	}
}
