package numaflowtest

import (
	"strconv"
	"time"

	commonpb "github.com/numaproj/numaflow-go/pkg/apis/proto/common"
	sinkpb "github.com/numaproj/numaflow-go/pkg/apis/proto/sink/v1"
	sourcepb "github.com/numaproj/numaflow-go/pkg/apis/proto/source/v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// Message is what Numaflow hands to a sink. The client neither changes it nor
// keeps it after a call returns, so messages may share their bytes and maps.
type Message struct {
	// ID must be unique in its batch: no reply to a repeated ID is valid.
	ID      string
	Value   []byte
	Keys    []string
	Headers map[string]string
	// EventTime defaults to the time of the call that sends the message.
	EventTime time.Time
	// SysMetadata maps group and key to a value. The client sets the group
	// "sink", which holds retry_count.
	SysMetadata map[string]map[string][]byte
	// Offset is set on a message that was read from a [Source].
	Offset *sourcepb.Offset
}

// Fits reports whether the message, with its ID, headers and metadata, is
// within [MaxMessageBytes] on every try. Sending one that is not is fatal.
func (m *Message) Fits() bool {
	const longestCount = 65535
	latest := time.Date(9999, 1, 1, 0, 0, 0, 999_999_999, time.UTC)
	return proto.Size(newTry(latest, longestCount).request(m)) <= MaxMessageBytes
}

// Result is the sink's last reply to a message.
type Result struct {
	ID     string
	Status sinkpb.Status
	// Err is the text that came with a Failure.
	Err string
	// Retries is how often the message was resent.
	Retries int
}

// try holds what the requests of one attempt at a batch share.
type try struct {
	retries  int
	now      *timestamppb.Timestamp
	metadata *commonpb.Metadata
}

func newTry(now time.Time, retries int) try {
	return try{retries, timestamppb.New(now), &commonpb.Metadata{SysMetadata: map[string]*commonpb.KeyValueGroup{
		"sink": {KeyValue: map[string][]byte{"retry_count": []byte(strconv.Itoa(retries))}},
	}}}
}

// request refers to the message's bytes and does not copy them.
func (t try) request(m *Message) *sinkpb.SinkRequest {
	r := &sinkpb.SinkRequest_Request{Id: m.ID, Value: m.Value, Keys: m.Keys, Headers: m.Headers, EventTime: t.now, Metadata: t.metadata}
	if !m.EventTime.IsZero() {
		r.EventTime = timestamppb.New(m.EventTime)
	}
	if len(m.SysMetadata) > 0 {
		groups := make(map[string]*commonpb.KeyValueGroup, len(m.SysMetadata)+1)
		for name, values := range m.SysMetadata {
			groups[name] = &commonpb.KeyValueGroup{KeyValue: values}
		}
		groups["sink"] = t.metadata.SysMetadata["sink"]
		r.Metadata = &commonpb.Metadata{SysMetadata: groups}
	}
	return &sinkpb.SinkRequest{Request: r}
}
