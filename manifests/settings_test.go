package manifests

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/otelsink/otelsink/internal/config"
	"github.com/otelsink/otelsink/internal/testkit/sinktest"
	"github.com/otelsink/otelsink/pkg/convert"
)

func TestExamplesSettings(t *testing.T) {
	for name, sinks := range map[string]int{"pipeline": 1, "monovertex-otlp": 1, "monovertex": 1, "records-to-batches": 1, "two-sinks": 2} {
		t.Run(name, func(t *testing.T) { checkSettings(t, load(t, "../examples/"+name+".yaml"), sinks) })
	}
}

func TestOverlaysSettings(t *testing.T) {
	for _, name := range []string{"base", "local", "production"} {
		t.Run(name, func(t *testing.T) { checkSettings(t, load(t, built(t, name)), 1) })
	}
}

// checkSettings requires so many sinks, that no variables draw an error or warning,
// and that all containers send their spans to the same place.
func checkSettings(t *testing.T, m manifest, wantSinks int) {
	t.Helper()
	const tracing = "OTEL_EXPORTER_OTLP_ENDPOINT"
	sinks, endpoints := 0, map[string]bool{}
	for _, v := range m.vertices {
		endpoints[config.Getenv(m.environ(t, v.ContainerTemplate))(tracing)] = true
		if source := v.Source.UDSource; source != nil {
			checkQuiet(t, config.LoadSource, m.mount(t, v, source.Container, m.environ(t, source.Container)))
		}
		if v.Sink == nil {
			continue
		}
		sinks++
		environ := m.mount(t, v, v.Sink.UDSink.Container, m.environ(t, v.Sink.UDSink.Container))
		endpoints[config.Getenv(environ)(tracing)] = true
		checkQuiet(t, config.Load, environ)
	}
	if sinks != wantSinks || len(endpoints) != 1 {
		t.Errorf("%d sinks and trace endpoints %v, want %d and one", sinks, endpoints, wantSinks)
	}
}

func checkQuiet(t *testing.T, load func([]string, *slog.Logger) (config.Config, error), environ []string) {
	t.Helper()
	var said bytes.Buffer
	_, _, err := config.Parse(&struct{}{}, "sink", "", nil, environ, &said, &said)
	must(t, err)
	_, err = load(environ, slog.New(slog.NewTextHandler(&said, &slog.HandlerOptions{Level: slog.LevelWarn})))
	must(t, err)
	if said.Len() > 0 {
		t.Errorf("the settings drew a warning: %s", &said)
	}
}

// mount writes the files that a container's volumes promise, and no others,
// into temporary folders, and points environ at those.
func (m manifest) mount(t *testing.T, v vertex, c container, environ []string) []string {
	t.Helper()
	for _, at := range c.VolumeMounts {
		dir := t.TempDir()
		contents := keyPair(t)
		for _, volume := range v.Volumes {
			if volume.Name != at.Name {
				continue
			}
			for name, content := range m.configMaps[volume.ConfigMap.Name] {
				must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
			}
			for _, item := range volume.Secret.Items {
				content, isPEM := contents[filepath.Ext(item.Path)]
				if !isPEM {
					content = []byte("a-secret-of-ample-length")
				}
				must(t, os.WriteFile(filepath.Join(dir, item.Path), content, 0o600))
			}
		}
		for i := range environ {
			environ[i] = strings.Replace(environ[i], "="+at.MountPath+"/", "="+dir+"/", 1)
		}
	}
	return environ
}

// keyPair returns a certificate and its key, by the extensions of their files.
func keyPair(t *testing.T) map[string][]byte {
	t.Helper()
	public, private, err := ed25519.GenerateKey(rand.Reader)
	must(t, err)
	ca := &x509.Certificate{IsCA: true, BasicConstraintsValid: true}
	der, err := x509.CreateCertificate(rand.Reader, ca, ca, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	return map[string][]byte{
		".crt": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}),
		".key": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
	}
}

func TestLocalGeneratorMakesARecord(t *testing.T) {
	m := load(t, built(t, "local"))
	rig := sinktest.NewFake(t)
	stream := rig.Start(rig.Config(convert.FormatJSON)).Dial()
	for _, v := range m.vertices {
		if generator := v.Source.Generator; generator != nil {
			payload, err := base64.StdEncoding.DecodeString(generator.ValueBlob)
			must(t, err)
			stream.Deliver(payload)
		}
	}
	records := rig.Read(rig.Topic(convert.Traces))
	if len(records) != 1 || !bytes.Contains(records[0].Value, []byte("GET /cart")) {
		t.Errorf("got %d records, want the generator's one span", len(records))
	}
}
