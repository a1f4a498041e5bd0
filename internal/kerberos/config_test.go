package kerberos

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

const redHat = `# To opt out of the system crypto-policies, remove the link.
includedir DIR/krb5.conf.d/

[logging]
    default = FILE:/var/log/krb5libs.log

[libdefaults]
    dns_lookup_realm = false
    ticket_lifetime = 1d 2h
    clockskew = 0:02
    pkinit_anchors = FILE:/etc/pki/tls/certs/ca-bundle.crt
	default_realm = "EXAMPLE.COM"
;   default_realm = OLD.COM
    default_tgs_enctypes = DEFAULT -aes-sha2, rc4
    default_ccache_name = FILE:DIR/cc_%{uid}

[realms]
 EXAMPLE.COM =
 {
     kdc = kdc1.example.com # the primary
     auth_to_local_names = {
         kdc = nobody
     }
     auth_to_local = RULE:[1:$1@$0](^.*@A{2}$)s/@.*//
     kdc = https://proxy.example.com/KdcProxy
     kdc* = [::1]:750
 }*

[domain_realm]
 .corp.com = CORP.COM
 special.corp.com = SPECIAL.COM
include DIR/more
`

func TestConfigAsPeopleHaveIt(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"clean":   func(s string) string { return s },
		"Windows": func(s string) string { return "\ufeff" + strings.TrimSpace(strings.ReplaceAll(s, "\n", " \r\n")) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			writeFile(t, dir+"/krb5.conf.d/crypto-policies", save("[libdefaults]\npermitted_enctypes = aes256-cts-hmac-sha384-192 camellia256-cts-cmac aes128-cts\n"))
			writeFile(t, dir+"/krb5.conf.d/old.rpmsave", "[libdefaults]\ndefault_realm = OLD.COM\n")
			writeFile(t, dir+"/more", save("[realms]\nEXAMPLE.COM = {\nkdc = ::2\n}\n"))
			writeFile(t, dir+"/second", "[libdefaults]\ndefault_realm = SECOND.COM\nudp_preference_limit = 1\n")
			t.Setenv("KRB5_CONFIG", dir+"/absent:"+writeFile(t, dir+"/krb5.conf", save(strings.ReplaceAll(redHat, "DIR", dir)))+":"+dir+"/second")
			t.Setenv("KRB5CCNAME", "")
			c := must(LoadConfig(""))
			if c.DefaultRealm != "EXAMPLE.COM" || c.ticketLifetime != 26*time.Hour || c.clockSkew != 2*time.Minute ||
				!slices.Equal(c.loginTypes, []int32{20, 17}) || !slices.Equal(c.serviceTypes, []int32{18, 17}) {
				t.Errorf("got %+v", c)
			}
			if got := fmt.Sprint(must(c.routes(t.Context(), "EXAMPLE.COM"))); got != "[{tcp kdc1.example.com:88} {tcp [::1]:750} {tcp [::2]:88}]" {
				t.Errorf("the KDCs are %s", got)
			}
			if got := must(cachePath(c, "")); got != fmt.Sprint(dir, "/cc_", os.Getuid()) {
				t.Errorf("the cache is %s", got)
			}
			for host, realm := range map[string]string{"a.b.CORP.com": "CORP.COM", "special.corp.com": "SPECIAL.COM", "notcorp.com": "EXAMPLE.COM", "x.": "EXAMPLE.COM"} {
				if got := c.qualifyService("nn/"+host, ""); realmOf(got) != realm {
					t.Errorf("got %s, want %s", got, realm)
				}
			}
		})
	}
}

func TestConfigMistakesAreNamed(t *testing.T) {
	path := t.TempDir() + "/krb5.conf"
	for text, want := range map[string]string{
		"[libdefaults]\n\ndefault_realm EXAMPLE.COM": ":3: expected",
		"[libdefaults]\nclockskew = soon":            "clockskew = soon",
		"[libdefaults]\npermitted_enctypes = rc4":    "no AES",
		"include " + path:                            "includes itself",
		"# old\r[libdefaults]\rclockskew = 1":        "carriage return",
		"includedir /no/such/folder":                 "/no/such/folder",
		"\xff\xfe[\x00l\x00":                         "UTF-8",
		"[a]\n" + strings.Repeat("b = {\n", 20):      "nested",
	} {
		if _, err := LoadConfig(writeFile(t, path, text)); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestCanonicalizingCanBeTurnedOff(t *testing.T) {
	for value, want := range map[string]bool{"true": true, "fallback": true, "False": false, "no": false} {
		c := must(LoadConfig(writeFile(t, t.TempDir()+"/krb5.conf", "[libdefaults]\ndns_canonicalize_hostname = "+value)))
		if c.Canonicalizes() != want {
			t.Errorf("%s: want %t", value, want)
		}
	}
}

func TestReplaceHost(t *testing.T) {
	for pattern, want := range map[string]string{"nn/_HOST@R": "nn/a.b@R", "nn/_HOST": "nn/a.b", "nn/x_HOST@R": "nn/x_HOST@R", "_HOST@R": "_HOST@R"} {
		if got := ReplaceHost(pattern, "A.b"); got != want {
			t.Errorf("%s: got %s, want %s", pattern, got, want)
		}
	}
}

func TestRulesThatGoWouldMisreadAreRefused(t *testing.T) {
	for _, rules := range []string{"RULE:[1:$1]([a-z&&b]+)", "RULE:[1:$1]s/[a[b]]//", "RULE:[1:$1]s/(?!a).//"} {
		if _, err := ParseRules(rules, "", "R"); err == nil || !strings.Contains(err.Error(), "not supported") {
			t.Errorf("%s: got %v", rules, err)
		}
	}
}

func TestLowerCaseMakesNoNameIntoAnother(t *testing.T) {
	if got := must(must(ParseRules("RULE:[1:$1]/L", "", "R")).ShortName("ADM\u0130N@R")); got != "admi\u0307n" {
		t.Errorf("got %+q, which is not Java's answer", got)
	}
}

func FuzzText(f *testing.F) {
	f.Add(redHat, "nn/host@R")
	f.Add("RULE:[2:$1@$0](n.*)s/(n)*/$1${x}\\$/g/L DEFAULT", "nn/host@R")
	f.Fuzz(func(t *testing.T, text, principal string) {
		c := Config{profile: profile{values: map[string][]string{}}}
		if c.profile.parse("fuzz", text, func(string, string) error { return nil }) == nil && c.interpret() == nil {
			c.qualifyService(principal, "R")
		}
		if rules, err := ParseRules(text, "", "R"); err == nil {
			if short, err := rules.ShortName(principal); err == nil && strings.ContainsAny(short, "/@") {
				t.Errorf("%q is not simple", short)
			}
		}
	})
}
