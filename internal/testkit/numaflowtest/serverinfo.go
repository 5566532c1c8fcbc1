package numaflowtest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/numaproj/numaflow-go/pkg/info"
)

const (
	numaflowVersion = "1.8.3"
	endMarkerWait   = time.Second // Numaflow's ten tries, 100 ms apart
)

var containers = map[string]struct{ prefix, oldestSDK string }{
	primarySink:  {"", "0.9.0"},
	"fb-udsink":  {"fb-", "0.9.0"},
	"ons-udsink": {"ons-", "0.10.2"},
}

// awaitServerInfo waits for the file without limit, and briefly for its end.
func awaitServerInfo(ctx context.Context, path, oldestSDK string) error {
	var firstSeen time.Time
	for {
		// A file that cannot be read counts as not yet written.
		data, _ := os.ReadFile(path)
		if body, whole := bytes.CutSuffix(data, []byte(info.END)); whole {
			return checkServerInfo(body, oldestSDK)
		}
		if len(data) > 0 {
			if firstSeen.IsZero() {
				firstSeen = time.Now()
			} else if time.Since(firstSeen) > endMarkerWait {
				return fatalf("%s has no end marker", path)
			}
		}
		if err := sleep(ctx, pollInterval); err != nil {
			return fmt.Errorf("waiting for %s: %w", path, err)
		}
	}
}

func checkServerInfo(body []byte, oldestSDK string) error {
	var server info.ServerInfo
	if err := json.Unmarshal(body, &server); err != nil {
		return fatalf("server-info: %w", err)
	}
	if v := server.MinimumNumaflowVersion; v != "" && !atLeast(numaflowVersion, v) {
		return fatalf("the sink needs Numaflow %q, and this is %s", v, numaflowVersion)
	}
	if v := server.Version; v != "" && !atLeast(v, oldestSDK) {
		return fatalf("the sink's SDK is %q, and the oldest accepted is %s", v, oldestSDK)
	}
	return nil
}

// atLeast reports whether both versions can be read and have is no older than
// want.
func atLeast(have, want string) bool {
	h, w := parseVersion(have), parseVersion(want)
	return h != nil && w != nil && slices.Compare(h, w) >= 0
}

// parseVersion gives major, minor, patch and a rank that puts a release after
// its candidates, or nil. Numaflow writes "-z" for the release itself.
func parseVersion(s string) []int {
	release, suffix, _ := strings.Cut(strings.TrimPrefix(s, "v"), "-")
	v := make([]int, 4)
	if _, err := fmt.Sscanf(release, "%d.%d.%d", &v[0], &v[1], &v[2]); err != nil {
		return nil
	}
	if suffix == "" || suffix == "z" {
		v[3] = 1
	}
	return v
}
