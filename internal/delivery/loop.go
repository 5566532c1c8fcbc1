package delivery

import (
	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/otlp"
	"github.com/otelsink/otelsink/internal/route"
)

// sourceTopicHeader is the header in which Numaflow's Kafka source names a message's
// topic. Nothing tells the sink that topic's cluster.
const sourceTopicHeader = "X-NF-Kafka-TopicName"

const loopAdvice = "write to another topic, or set OTELSINK_SOURCE_CLUSTER=other if the source reads another cluster"

// refusesSourceTopic reports whether what is read in the named input format must not
// go to a topic with the name of its source. OTLP that is split into records or rows
// may: the sink would not read those again, so they cannot go round.
func (c Config) refusesSourceTopic(format string) bool {
	return !c.Topics.OtherCluster && (format != input.OTLP.Name || c.Output.WithDefaults().Layout.Packed)
}

// unlessLooping returns the route, or a refusal if it leads to the topic that the
// message came from. A Failure would let one message hold up all the others.
func (p *pass) unlessLooping(r *route.Route) *route.Route {
	if r.Topic == "" || r.Topic != p.message.header(sourceTopicHeader) || !p.writer.cfg.refusesSourceTopic(p.writer.inputOf(p.message)) {
		return r
	}
	// A refusal without a topic lets a replay follow the settings of its day.
	return &route.Route{
		Key:     route.Key{Signal: r.Signal},
		Refusal: otlp.Errorf(route.ReasonTopicReserved, "the message came from topic %q, so the sink would feed its own input; %s", r.Topic, loopAdvice),
	}
}
