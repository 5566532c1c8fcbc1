package kafkatest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Realm is the realm of every [KDC].
const Realm = "OTELSINK.TEST"

// kerberosPrograms is where Debian puts them. It is not in every user's PATH.
const kerberosPrograms = "/usr/sbin/"

// A KDC is MIT Kerberos, run from a temporary folder on loopback.
type KDC struct {
	// Config is the path of a krb5.conf for its clients.
	Config string
	t      testing.TB
	dir    string
}

// NewKDC serves until the test ends. It skips the test if MIT Kerberos is missing.
func NewKDC(t testing.TB) *KDC {
	t.Helper()
	for _, program := range []string{"krb5kdc", "kdb5_util", "kadmin.local"} {
		if _, err := exec.LookPath(kerberosPrograms + program); err != nil {
			t.Skipf("needs Debian's packages krb5-kdc and krb5-admin-server: %v", err)
		}
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	addr := free.Addr().String()
	must(t, free.Close())
	k := &KDC{t: t, dir: t.TempDir()}
	k.Config = File(t, fmt.Sprintf(`[libdefaults]
default_realm = %[1]s
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
udp_preference_limit = 1
renew_lifetime = 1h
[realms]
%[1]s = {
  kdc = %[2]s
  kdc_listen = %[2]s
  kdc_tcp_listen = %[2]s
  database_name = %[3]s/principal
  key_stash_file = %[3]s/stash
  max_renewable_life = 1h
}
[logging]
default = FILE:%[3]s/log
`, Realm, addr, k.dir))
	k.run("kdb5_util", "create", "-s", "-P", "master")
	server := k.command("krb5kdc", "-n")
	must(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill() // it may have exited already
		_ = server.Wait()
	})
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("tcp", addr); err == nil {
			must(t, conn.Close())
			return k
		}
	}
	t.Fatalf("the KDC did not start:\n%s", k.Log())
	return nil
}

func (k *KDC) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(kerberosPrograms+program, args...)
	cmd.Env, cmd.SysProcAttr = []string{"KRB5_CONFIG=" + k.Config, "KRB5_KDC_PROFILE=" + k.Config}, processAttributes
	return cmd
}

func (k *KDC) run(program string, args ...string) {
	k.t.Helper()
	if out, err := k.command(program, args...).CombinedOutput(); err != nil {
		k.t.Fatalf("%s: %v\n%s", program, err, out)
	}
}

// Admin runs a command of kadmin, such as addprinc.
func (k *KDC) Admin(args ...string) {
	k.run("kadmin.local", append([]string{"-p", "admin"}, args...)...)
}

// Keytab gives a principal a new key, and returns the path of a keytab that has it.
func (k *KDC) Keytab(principal string) string {
	path := filepath.Join(k.t.TempDir(), "keytab")
	k.Admin("ktadd", "-k", path, principal)
	return path
}

// Log returns what the KDC has logged, which includes a line for each request.
func (k *KDC) Log() string {
	log, err := os.ReadFile(filepath.Join(k.dir, "log"))
	must(k.t, err)
	return string(log)
}

// BrokerOptions registers kafka/127.0.0.1, and returns the options of a broker
// whose listener KERBEROS takes this realm's users.
func (k *KDC) BrokerOptions() Options {
	const principal = "kafka/127.0.0.1@" + Realm
	k.Admin("addprinc", "-randkey", principal)
	return Options{
		Listeners: map[string]string{"KERBEROS": "SASL_PLAINTEXT"},
		JVMFlags:  []string{"-Djava.security.krb5.conf=" + k.Config},
		Properties: map[string]string{
			"sasl.enabled.mechanisms":    "GSSAPI",
			"sasl.kerberos.service.name": "kafka",
			"listener.name.kerberos.gssapi.sasl.jaas.config": fmt.Sprintf(
				"com.sun.security.auth.module.Krb5LoginModule required isInitiator=false useKeyTab=true storeKey=true keyTab=%q principal=%q;",
				k.Keytab(principal), principal),
		},
	}
}
