package hdfsconf

import (
	"slices"
	"strings"
)

// Report is the cluster that a configuration describes, and its mistakes. It
// holds no secret.
type Report struct {
	Files        []string            `json:"files"`
	Nameservices []NameserviceReport `json:"nameservices"`
	JournalNode  []Setting           `json:"journalnode"`
	// Security holds the shared settings, and the rules of hadoop-policy.xml if they apply.
	Security []Setting `json:"security"`
	// Errors stop a program or a failover; Warnings do not.
	Errors   []*Error `json:"errors"`
	Warnings []*Error `json:"warnings"`
}

// NameserviceReport lists the NameNodes of one HA nameservice.
type NameserviceReport struct {
	ID        string           `json:"id"`
	NameNodes []NameNodeReport `json:"namenodes"`
}

// NameNodeReport holds what applies to one NameNode and its controller.
type NameNodeReport struct {
	ID string `json:"id"`
	// The addresses that we would dial for transitions, health checks and,
	// under automatic failover, the controller.
	Service    string    `json:"service"`
	Health     string    `json:"health"`
	Controller string    `json:"controller,omitempty"`
	Settings   []Setting `json:"settings"`
}

// Setting is one value in force, and where it comes from.
type Setting struct {
	Name  string `json:"name"` // the key without suffixes
	Key   string `json:"key"`  // the key as written
	Value string `json:"value"`
	Origin
}

// NewReport returns a report of nothing, whose lists marshal as [] and not null.
func NewReport() *Report {
	return &Report{Files: []string{}, Nameservices: []NameserviceReport{}, JournalNode: []Setting{}, Security: []Setting{}, Errors: []*Error{}, Warnings: []*Error{}}
}

// The keys that a Report shows, in order. Addresses of the first kind count
// only with their full suffix.
var (
	addressKeys  = []string{KeyRPCAddress, KeyServiceAddress, KeyLifelineAddress}
	nameNodeKeys = []string{
		KeyHTTPPolicy, KeyHTTPAddress, KeyHTTPSAddress, KeyRPCBindHost, KeyServiceBindHost, KeySharedEdits,
		KeyAutomaticFailover, KeyFencingMethods, KeySSHKeyFiles, KeySSHConnectTimeout,
		KeyGracefulFenceTimeout, KeyNewActiveTimeout, KeyCLITimeout,
	}
	controllerKeys = []string{
		KeyZKFCPort, KeyZKQuorum, KeyZKSessionTimeout, KeyZKParentZnode, KeyZKACL, KeyZKAuth,
		KeyHealthInterval, KeyHealthTimeout, KeyAdministrators,
	}
	securityKeys = []string{KeyAuthentication, keyAuthorization, keyGroupMapping, keyCredentialProviders}
	kerberosKeys = []string{
		KeyRPCProtection, KeyFallbackToSimple, KeyAuthToLocal, KeyAuthToLocalStyle, KeyServicePattern,
		KeyNameNodePrincipal + ".pattern", KeyJournalPrincipal, KeyJournalPrincipal + ".pattern", KeyJournalKeytab, keyDataTransferProtection,
	}
	journalKeys = []string{
		KeyJournalEditsDir, KeyJournalRPCAddress, KeyJournalHTTPAddress,
		keyJournalRPCBindHost, keyJournalHTTPBindHost, keyJournalSync, keyTailInProgress,
	}
)

// describe reads from nn's view. fencing replaces the list of methods.
func (r *Reader) describe(nn *NameNode, fencing string) NameNodeReport {
	report := NameNodeReport{ID: nn.ID, Service: nn.Service.String(), Health: nn.Health().String()}
	for _, key := range addressKeys {
		report.Settings = r.appendSetting(report.Settings, key, suffixed(key, nn.Nameservice, nn.ID))
	}
	keys := nameNodeKeys
	if nn.AutomaticFailover {
		report.Controller = nn.ZKFC.String()
		keys = slices.Concat(keys, controllerKeys)
	}
	if r.kerberos() {
		keys = slices.Concat(keys, []string{KeyNameNodePrincipal, KeyNameNodeKeytab})
	}
	for _, key := range keys {
		if key == KeyHTTPAddress && nn.HTTP.IsZero() || key == KeyHTTPSAddress && nn.HTTPS.IsZero() {
			continue
		}
		report.Settings = r.appendSetting(report.Settings, key, key)
		if last := &report.Settings[len(report.Settings)-1]; last.Name == KeyFencingMethods {
			last.Value = fencing
		}
	}
	return report
}

func (r *Reader) appendSetting(settings []Setting, name, key string) []Setting {
	v := r.Value(key)
	if !v.Set {
		return settings
	}
	shown := v.String()
	if name == KeyZKACL && trim(v.Text) == coreDefaults[KeyZKACL] || name == keyCredentialProviders && !strings.Contains(v.Text, "@") {
		shown = trim(v.Text)
	}
	return append(settings, Setting{Name: name, Key: v.Key, Value: shown, Origin: v.Origin})
}
