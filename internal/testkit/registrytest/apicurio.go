package registrytest

import (
	"context"
	_ "embed"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/otelsink/otelsink/internal/testkit/maventest"
)

const (
	runnerJar    = "apicurio-registry-app-2.3.1.Final-runner.jar"
	startTimeout = 2 * time.Minute
)

//go:embed pom.xml
var pom []byte

var (
	processAttributes *syscall.SysProcAttr
	listening         = regexp.MustCompile(`Listening on: (http://[\d.:]+)\s`)
)

// Apicurio is a real registry on loopback that keeps its schemas in memory.
type Apicurio struct {
	// URL is the address of its Confluent-compatible API.
	URL string
}

// StartApicurio runs an empty registry with BACKWARD compatibility until the
// test ends. It takes seconds, so share it among subtests. It needs java (17 or
// later) and, until the jars are cached, mvn.
func StartApicurio(t testing.TB) *Apicurio {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("starting Apicurio: %v", err)
		}
	}
	jars, err := maventest.Fetch(t.Context(), "apicurio", pom, "unpack")
	check(err)
	dir := t.TempDir()
	log, err := os.Create(filepath.Join(dir, "log"))
	check(err)
	defer func() { _ = log.Close() }()

	cmd := exec.CommandContext(t.Context(), "java",
		"-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Djava.io.tmpdir="+dir,
		"-Dquarkus.http.host=127.0.0.1", "-Dquarkus.http.port=0", "-jar", filepath.Join(jars, runnerJar))
	cmd.Dir, cmd.SysProcAttr = dir, processAttributes
	cmd.Stdout, cmd.Stderr = log, log
	check(cmd.Start())
	running, exited := context.WithCancel(context.Background())
	go func() {
		_ = cmd.Wait() // the log says why it ended
		exited()
	}()
	t.Cleanup(func() { <-running.Done() })

	a := &Apicurio{URL: awaitAddress(running, t, log.Name()) + "/apis/ccompat/v6"}
	client, err := sr.NewClient(sr.URLs(a.URL), sr.HTTPClient(&http.Client{Timeout: startTimeout}))
	check(err)
	check(client.SetCompatibility(t.Context(), sr.SetCompatibility{Level: sr.CompatBackward})[0].Err)
	return a
}

// awaitAddress reads the registry's log until it names the address.
func awaitAddress(running context.Context, t testing.TB, logFile string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(running, startTimeout)
	defer cancel()
	for {
		log, _ := os.ReadFile(logFile) // a failure ends in the timeout
		if match := listening.FindSubmatch(log); match != nil {
			return string(match[1])
		}
		if ctx.Err() != nil {
			t.Fatalf("Apicurio did not start:\n%s", log)
		}
		time.Sleep(50 * time.Millisecond)
	}
}
