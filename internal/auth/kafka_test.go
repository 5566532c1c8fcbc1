package auth_test

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/otelsink/otelsink/internal/auth"
	"github.com/otelsink/otelsink/internal/config"
	"github.com/otelsink/otelsink/internal/testkit/kafkatest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// refused requires an error that names the cause and holds no secret.
func refused(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
		t.Fatalf("got %v, want %q and no secret", err, cause)
	}
}

func rotate(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

func configure(t *testing.T, args ...string) config.Config {
	t.Helper()
	_, environ, err := config.Parse(&struct{}{}, "sink", "", args, nil, io.Discard, io.Discard)
	must(t, err)
	cfg, err := config.Load(environ, nil)
	must(t, err)
	return cfg
}

// connect starts a broker and returns a client of it, configured by args.
func connect(t *testing.T, opts []kfake.Opt, args ...string) (*kfake.Cluster, *kgo.Client) {
	t.Helper()
	cluster, err := kfake.NewCluster(append(opts, kfake.NumBrokers(1), kfake.SeedTopics(1, "t"))...)
	must(t, err)
	t.Cleanup(cluster.Close)
	cfg := configure(t, append(args, "--brokers="+cluster.ListenAddrs()[0])...)
	client, err := kgo.NewClient(cfg.Kafka.ClientOptions()...)
	must(t, err)
	t.Cleanup(client.Close)
	return cluster, client
}

func TestPasswordRotates(t *testing.T) {
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			password := kafkatest.File(t, "hunter2-old")
			_, client := connect(t, []kfake.Opt{kfake.EnableSASL(), kfake.Superuser(mechanism, "sink", "hunter2-new ")},
				"--tls=false", "--sasl-mechanism="+mechanism, "--sasl-username=sink", "--sasl-password-file="+password)
			refused(t, client.Ping(t.Context()), "") // kfake may just hang up
			must(t, os.Remove(password))
			refused(t, client.Ping(t.Context()), "OTELSINK_SASL_PASSWORD_FILE: cannot read")
			rotate(t, password, "hunter2-new \r\n")
			must(t, client.Ping(t.Context()))
		})
	}
}

func TestCertificatesRotate(t *testing.T) {
	server, old, next := kafkatest.NewIdentity(t, "broker"), kafkatest.NewIdentity(t, "old"), kafkatest.NewIdentity(t, "next")
	ca, cert, key := kafkatest.File(t, old.Cert), kafkatest.File(t, old.Cert), kafkatest.File(t, old.Key)
	_, client := connect(t, []kfake.Opt{kfake.TLS(server.ServerTLS(next))}, "--tls-ca-file="+ca, "--tls-cert-file="+cert, "--tls-key-file="+key)
	refused(t, client.Ping(t.Context()), "unknown authority")
	rotate(t, ca, server.Cert)
	refused(t, client.Ping(t.Context()), "") // an alert or a reset, whichever comes first
	rotate(t, cert, next.Cert)
	refused(t, client.Ping(t.Context()), "OTELSINK_TLS_KEY_FILE")
	rotate(t, key, next.Key)
	must(t, client.Ping(t.Context()))
}

func TestTokensAreKeptUntilNearExpiryOrRotation(t *testing.T) {
	for lifetime, want := range map[time.Duration]int64{time.Hour: 1, 30 * time.Second: 2} {
		endpoint := kafkatest.NewTokenEndpoint(t, "sink", "hunter2", lifetime)
		secret := kafkatest.File(t, "hunter2\n")
		oauth := &auth.OAuth{TokenURL: endpoint.URL, ClientID: "sink", ClientSecret: auth.Secret{File: auth.File{Path: secret}}}
		for range 2 {
			_, err := oauth.Token(t.Context())
			must(t, err)
		}
		if got := endpoint.Issued.Load(); got != want {
			t.Errorf("lifetime %v: %d tokens, want %d", lifetime, got, want)
		}
		rotate(t, secret, "hunter2-wrong")
		_, err := oauth.Token(t.Context())
		refused(t, err, "HTTP 401 invalid_client")
	}
}

// mockSASL makes the broker offer a mechanism and judge its one message.
func mockSASL(cluster *kfake.Cluster, mechanism, reply string, accept func(message []byte) bool) {
	cluster.ControlKey(kmsg.SASLHandshake.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		resp := req.ResponseKind().(*kmsg.SASLHandshakeResponse)
		if req.(*kmsg.SASLHandshakeRequest).Mechanism != mechanism {
			resp.ErrorCode = kerr.UnsupportedSaslMechanism.Code
		}
		return resp, nil, true
	})
	cluster.ControlKey(kmsg.SASLAuthenticate.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		resp := req.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		if resp.SASLAuthBytes = []byte(reply); !accept(req.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes) {
			resp.ErrorCode = kerr.SaslAuthenticationFailed.Code
		}
		return resp, nil, true
	})
}

func TestOAuthExtensionsAreSent(t *testing.T) {
	cluster, client := connect(t, nil, "--tls=false", "--sasl-mechanism=oauthbearer", "--sasl-oauth-client-id=sink", "--sasl-oauth-client-secret=hunter2",
		"--sasl-oauth-token-url="+kafkatest.NewTokenEndpoint(t, "sink", "hunter2", time.Hour).URL,
		"--sasl-oauth-extensions=logicalCluster=lkc-1, identityPoolId=pool-2")
	mockSASL(cluster, "OAUTHBEARER", "", func(message []byte) bool {
		return strings.HasSuffix(string(message), "\x01identityPoolId=pool-2\x01logicalCluster=lkc-1\x01\x01")
	})
	must(t, client.Ping(t.Context()))
}

// signedWith checks an MSK login against the AWS SDK's own signer.
func signedWith(t *testing.T, credentials aws.Credentials, message []byte) bool {
	var login map[string]string
	if json.Unmarshal(message, &login) != nil {
		return false
	}
	at, _ := time.Parse("20060102T150405Z", login["x-amz-date"])
	req, err := http.NewRequest(http.MethodGet, "kafka://127.0.0.1/?Action=kafka-cluster:Connect&X-Amz-Expires=900", nil)
	if err != nil {
		return false
	}
	const emptyBody = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	signed, _, err := v4.NewSigner().PresignHTTP(t.Context(), credentials, req, emptyBody, "kafka-cluster", "eu-west-1", at)
	return err == nil && strings.HasSuffix(signed, "X-Amz-Signature="+login["x-amz-signature"])
}

func TestMSKIAM(t *testing.T) {
	credentials := aws.Credentials{AccessKeyID: "AKIDEXAMPLE", SecretAccessKey: "hunter2", SessionToken: "hunter2-session"}
	server := kafkatest.NewIdentity(t, "broker")
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_REGION": "eu-west-1", "AWS_PROFILE": "", "AWS_DEFAULT_PROFILE": "",
		"AWS_CONFIG_FILE": kafkatest.File(t, ""), "AWS_SHARED_CREDENTIALS_FILE": kafkatest.File(t, ""),
		"AWS_ACCESS_KEY_ID": credentials.AccessKeyID, "AWS_SESSION_TOKEN": credentials.SessionToken,
	} {
		t.Setenv(name, value)
	}
	login := func(secret string) *kgo.Client {
		t.Setenv("AWS_SECRET_ACCESS_KEY", secret)
		cluster, client := connect(t, []kfake.Opt{kfake.TLS(server.ServerTLS())}, "--sasl-mechanism=aws-msk-iam", "--tls-ca-file="+kafkatest.File(t, server.Cert))
		mockSASL(cluster, "AWS_MSK_IAM", `{"version":"2020_10_22"}`, func(message []byte) bool { return signedWith(t, credentials, message) })
		return client
	}
	refused(t, login("hunter2-wrong").Ping(t.Context()), "SASL_AUTHENTICATION_FAILED")
	client := login(credentials.SecretAccessKey)
	must(t, client.Ping(t.Context()))
	must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "t"}).FirstErr())
}
