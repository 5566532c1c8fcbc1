package telemetry

import (
	"log/slog"
	"strconv"
	"strings"
	"testing"
)

func TestWarnOnceLogsEachKindOnceAndIsBounded(t *testing.T) {
	var out strings.Builder
	log := ThrottledLog{Logger: slog.New(slog.NewTextHandler(&out, nil))}
	for i := range 4 * mostKinds {
		log.WarnOnce(strconv.Itoa(i/2), "line", "kind", i/2)
	}
	if lines, first := strings.Count(out.String(), "\n"), strings.Count(out.String(), "kind=0\n"); lines != mostKinds || first != 1 {
		t.Errorf("%d lines, %d of them of the first kind", lines, first)
	}
}
