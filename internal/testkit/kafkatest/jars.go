package kafkatest

import (
	"context"
	_ "embed"
	"path/filepath"

	"github.com/otelsink/otelsink/internal/testkit/maventest"
)

//go:embed pom.xml
var pom []byte

// Classpath returns a Java class path that holds the broker and Kafka's client.
// The first call for a version of pom.xml has Maven copy the jars into the
// user's cache folder. Several processes may call it at once.
func Classpath(ctx context.Context) (string, error) {
	dir, err := maventest.Fetch(ctx, "kafka", pom, "copy-dependencies")
	return filepath.Join(dir, "*"), err
}
