package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// health watches the clients for the failures that they retry without telling the caller.
type health struct {
	log       *slog.Logger
	trouble   atomic.Pointer[trouble]
	throttle  atomic.Pointer[trouble] // its time is when the throttling ends
	ackLostAt atomic.Int64            // Unix nanoseconds
}

type trouble struct {
	err error
	at  time.Time
}

// endedByClient matches the errors that are a result of the client's own doing.
var endedByClient = is(context.Canceled, kgo.ErrClientClosed, net.ErrClosed)

func (h *health) note(err error) {
	if !endedByClient(err) {
		h.trouble.Store(&trouble{err, time.Now()})
	}
}

func (h *health) noteLostAck() { h.ackLostAt.Store(time.Now().UnixNano()) }

func (h *health) ackLostSince(t time.Time) bool { return h.ackLostAt.Load() >= t.UnixNano() }

// OnBrokerConnect implements kgo.HookBrokerConnect.
func (h *health) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if err != nil {
		h.note(err)
	}
}

// OnBrokerE2E implements kgo.HookBrokerE2E.
func (h *health) OnBrokerE2E(_ kgo.BrokerMetadata, key int16, e2e kgo.BrokerE2E) {
	if key == int16(kmsg.Produce) && e2e.Err() != nil {
		h.noteLostAck()
		h.note(produceError(e2e))
	}
}

var errThrottled = errors.New("throttled by a quota")

// OnBrokerThrottle implements kgo.HookBrokerThrottle. It keeps the throttling that ends last.
func (h *health) OnBrokerThrottle(broker kgo.BrokerMetadata, pause time.Duration, stillToWait bool) {
	next := &trouble{fmt.Errorf("%w: broker %d imposed a pause of %v", errThrottled, broker.NodeID, pause), time.Now()}
	if stillToWait {
		next.at = next.at.Add(pause)
	}
	for {
		last := h.throttle.Load()
		if last != nil && last.at.After(next.at) {
			return
		}
		swapped := h.throttle.CompareAndSwap(last, next)
		if swapped {
			return
		}
	}
}

// Level implements kgo.Logger. It asks for the debug log, which is the only place
// where franz-go tells of a broker's answer that it retries. No hook of v1.22.4
// can serve: the broker hooks see only network errors, not the codes in a reply,
// and the produce hooks see only a successful batch or a record's final outcome.
func (*health) Level() kgo.LogLevel { return kgo.LogLevelDebug }

// retriedAnswers lists the answers to a write that franz-go retries without end.
// The value says whether the records may have been written all the same.
var retriedAnswers = map[*kerr.Error]bool{
	kerr.RequestTimedOut: true, kerr.NotEnoughReplicasAfterAppend: true,
	kerr.NotEnoughReplicas: false, kerr.NotLeaderForPartition: false, kerr.KafkaStorageError: false,
}

// Log implements kgo.Logger. The last value of a "produced" line lists each
// partition's outcome, with any error as "(NAME: description)".
func (h *health) Log(level kgo.LogLevel, msg string, keyvals ...any) {
	if level <= kgo.LogLevelWarn {
		h.log.Debug("kafka client: "+msg, keyvals...)
	}
	if msg != "produced" || len(keyvals) == 0 {
		return
	}
	outcome, _ := keyvals[len(keyvals)-1].(string)
	if !strings.Contains(outcome, "(") {
		return
	}
	for answer, uncertain := range retriedAnswers {
		if strings.Contains(outcome, "("+answer.Message+":") {
			h.note(answer)
			if uncertain {
				h.noteLostAck()
			}
		}
	}
}

// Trouble returns the latest failure since the given time that the producer is
// retrying by itself, or else any throttling since then, with its fix, or nil.
// It explains a wait.
func (p *Producer) Trouble(since time.Time) error {
	for _, t := range []*trouble{p.health.trouble.Load(), p.health.throttle.Load()} {
		if t != nil && !t.at.Before(since) {
			return withFix(t.err)
		}
	}
	return nil
}

// explain adds the topic and the fix to an error. It replaces a time-out by its cause, if one is known.
func (p *Producer) explain(topic string, err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		if cause := p.Trouble(time.Now().Add(-loadTimeout)); cause != nil {
			return &TopicError{topic, cause}
		}
	}
	return &TopicError{topic, withFix(err)}
}

// A TopicError is a failure to use one topic.
type TopicError struct {
	Topic string
	Err   error
}

func (e *TopicError) Error() string { return fmt.Sprintf("topic %q: %v", e.Topic, e.Err) }
func (e *TopicError) Unwrap() error { return e.Err }
