package auth_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"

	"github.com/otelsink/otelsink/internal/auth"
	"github.com/otelsink/otelsink/internal/testkit/kafkatest"
)

func TestKerberosReadsAnAdminsConfiguration(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"site.conf":     "[libdefaults]\ndefault_realm = A.TEST\n[realms]\nA.TEST = {\nkdc = 127.0.0.1\n}\n",
		"site.conf.bak": "[realms]\nnonsense\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	path := kafkatest.File(t, "# Managed centrally.\nincludedir "+dir+`
[libdefaults]
	default_realm = LATER.TEST
	dns_canonicalize_hostname = fallback
	default_ccache_name = KEYRING:persistent:%{uid}
[realms]
	A.TEST = { ; the main realm
		auth_to_local_names = {
			a = b
		}
		kdc = 127.0.0.1:750 # the spare
	}
`)
	k := auth.Kerberos{Login: auth.Login{Username: "sink"}, Config: auth.File{Path: path}}
	client, _, err := k.Load()
	if err != nil {
		t.Fatal(err)
	}
	realm, kdcs := client.Credentials.Realm(), client.Config.Realms[0].KDC
	if realm != "A.TEST" || !slices.Equal(kdcs, []string{"127.0.0.1:88", "127.0.0.1:750"}) {
		t.Errorf("realm %s with the KDCs %v", realm, kdcs)
	}
}

func TestKerberosNamesTheFaultInAFile(t *testing.T) {
	keys := keytab.New()
	if err := keys.AddEntry("hunter2", "A.TEST", "key", time.Now(), 1, etypeID.AES128_CTS_HMAC_SHA1_96); err != nil {
		t.Fatal(err)
	}
	whole, err := keys.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	const good = "[libdefaults]\ndefault_realm = A.TEST\n"
	for _, c := range []struct{ conf, keytab, want string }{
		{good, string(whole), `no key for "sink@A.TEST"`},
		{good, string(whole[:len(whole)-9]), "not a keytab"},
		{good + "includedir " + t.TempDir() + "/gone", "", "line 3: includedir"},
		{good + "hunter2", "", "line 3 is not NAME = VALUE"},
		{good + "ticket_lifetime = long", "", "ticket_lifetime"},
		{"hunter2", "", "no default_realm"},
	} {
		k := auth.Kerberos{
			Login:  auth.Login{Username: "sink"},
			Config: auth.File{Path: kafkatest.File(t, c.conf)}, Keytab: auth.File{Path: kafkatest.File(t, c.keytab)},
		}
		_, _, err := k.Load()
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		} else if strings.Contains(strings.ReplaceAll(err.Error(), "hunter2@", ""), "hunter2") {
			t.Errorf("the error quotes the file: %v", err)
		}
	}
}
