package check

import (
	"strings"
	"testing"

	"github.com/otelsink/otelsink/internal/kafka"
)

func TestSizeLimitIsWhatFitsInARequest(t *testing.T) {
	topic := kafka.TopicInfo{Exists: true, MaxMessageBytes: 2000}
	for room, want := range map[int]string{
		3000: "size limit 2000 bytes",
		1000: "size limit 1000 bytes (MAX_REQUEST_BYTES; the topic's own is 2000)",
	} {
		if got := describeTopic(topic, room).detail; !strings.HasSuffix(got, want) {
			t.Errorf("with room for %d bytes: %q, want it to end in %q", room, got, want)
		}
	}
}
