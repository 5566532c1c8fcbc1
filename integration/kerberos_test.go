//go:build integration

package integration

import (
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"

	"github.com/otelsink/otelsink/internal/testkit/kafkatest"
	"github.com/otelsink/otelsink/internal/testkit/otlptest"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func TestKerberos(t *testing.T) {
	const renewable = 7 * time.Second
	kdc := kafkatest.NewKDC(t)
	options := kdc.BrokerOptions()
	// The broker ends every session long before the second round.
	options.Properties["connections.max.reauth.ms"] = "3000"
	// Java would otherwise take a ticket for five minutes after its expiry.
	options.JVMFlags = append(options.JVMFlags, "-Djava.security.krb5.conf="+kafkatest.File(t, "include "+kdc.Config+"\n[libdefaults]\nclockskew = 2\n"))
	kerberized := kafkatest.New(t, options)
	t.Setenv("SINKTEST_BROKERS", kerberized.Addr())
	binary := sinktest.Build(t)
	for _, user := range []string{"keytab", "password", "rotated", "stale"} {
		kdc.Admin("addprinc", "-pw", rightSecret, "+requires_preauth", "-maxlife", "4 seconds", "-maxrenewlife", "7 seconds", user)
	}
	const keytab = "SASL_KERBEROS_KEYTAB_FILE="
	rotated, stale := kdc.Keytab("rotated"), kdc.Keytab("stale")
	kdc.Keytab("stale")

	// start returns a function that sends a payload and checks what becomes of it.
	start := func(name, user, cause string, settings ...string) (send func()) {
		s := &scene{Rig: sinktest.New(t), t: t}
		environ := []string{"OTELSINK_BROKERS=" + kerberized.ListenerAddr("KERBEROS"), "OTELSINK_LOG_LEVEL=debug"}
		want, each := sinkpb.Status_SUCCESS, perPayload
		if cause != "" {
			want, each, environ = sinkpb.Status_FAILURE, 0, append(environ, "OTELSINK_TIMEOUT=2s")
		}
		for _, setting := range append(settings, "SASL_MECHANISM=gssapi", "SASL_USERNAME="+user, "SASL_KERBEROS_CONFIG_FILE="+kdc.Config) {
			environ = append(environ, "OTELSINK_"+setting)
		}
		sink := s.Exec(binary, environ...)
		stream := sink.Dial()
		t.Cleanup(func() {
			_ = stream.Close()
			sink.Signal(syscall.SIGTERM)
			if _, log := sink.Wait(); strings.Contains(log, "hunter2") {
				t.Errorf("%s: the password is in the log:\n%s", name, log)
			}
		})
		records := 0
		return func() {
			answer := stream.Expect(want, sinktest.Messages(otlptest.Numbered(convert.Traces, records, perPayload)))[0].Err
			t.Log(name, answer)
			if !strings.Contains(answer, cause) || strings.Contains(answer, "hunter2") {
				t.Errorf("%s: the answer lacks %q or holds the password", name, cause)
			}
			records += each
			if got := len(s.Read(s.Topic(convert.Traces))); got != records {
				t.Errorf("%s: %d records, want %d", name, got, records)
			}
		}
	}
	senders := []func(){
		start("keytab", "keytab", "", keytab+kdc.Keytab("keytab")),
		start("password", "password@"+kafkatest.Realm, "", "SASL_PASSWORD="+rightSecret),
		start("rotated keytab", "rotated", "", keytab+rotated, "SASL_KERBEROS_REALM="+kafkatest.Realm),
	}
	for _, send := range senders {
		send()
	}
	pastRenewal := time.After(renewable + 3*time.Second)
	must(t, os.Rename(kdc.Keytab("rotated"), rotated))

	start("wrong keytab", "stale", "lacks the principal's present key", keytab+stale)()
	start("wrong password", "password", "check the password", "SASL_PASSWORD="+wrongSecret)()
	start("wrong service", "password", "check the service name", "SASL_PASSWORD="+rightSecret, "SASL_KERBEROS_SERVICE_NAME=other")()

	<-pastRenewal
	for _, send := range senders {
		send()
	}
	issued := func(request string) int {
		return len(regexp.MustCompile(request+`.*ISSUE.* keytab@\S+ for krbtgt/`).FindAllString(kdc.Log(), -1))
	}
	if logins, renewals := issued("AS_REQ"), issued("TGS_REQ"); logins < 2 || renewals < 1 {
		t.Errorf("%d logins and %d renewals, want a renewal and a second login:\n%s", logins, renewals, kdc.Log())
	}
}
