package kafkatest

import (
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	plaintext  = "PLAINTEXT"
	controller = "CONTROLLER"
)

// Options add to a broker's setup. The zero value is a plaintext broker.
type Options struct {
	// Listeners maps the names of further listeners to their security
	// protocols, as in {"SCRAM": "SASL_SSL"}. Each gets a port on 127.0.0.1.
	// PLAINTEXT and CONTROLLER always exist, and the node itself uses both.
	Listeners map[string]string
	// Properties are server properties, which override this package's own.
	Properties map[string]string
	// JVMFlags follow, and so override, the defaults: a heap of 512 MiB, the
	// serial collector and only the quick compiler. To measure speed, pass
	// -XX:TieredStopAtLevel=4 and a larger -Xmx.
	JVMFlags []string
	// FormatArgs are added to "kafka-storage format", as --add-scram is.
	FormatArgs []string
}

// protocols maps the name of each listener to its security protocol.
func (o Options) protocols() map[string]string {
	protocols := map[string]string{plaintext: plaintext, controller: plaintext}
	maps.Copy(protocols, o.Listeners)
	return protocols
}

// pickAddrs gives every listener of every node a free port.
func (c Cluster) pickAddrs() error {
	for _, b := range c {
		for name := range b.opts.protocols() {
			l, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				return err
			}
			defer func() { _ = l.Close() }() // held until all are picked, so that they differ
			b.addrs[name] = l.Addr().String()
		}
	}
	return nil
}

// loneNode holds the properties that only a cluster of one node gets.
var loneNode = map[string]string{
	"offsets.topic.replication.factor":         "1",
	"transaction.state.log.replication.factor": "1",
	"transaction.state.log.min.isr":            "1",
	// A killed broker cannot register again until its session has run out.
	"broker.session.timeout.ms":    "4000",
	"broker.heartbeat.interval.ms": "250",
}

// properties returns the server.properties of one of the cluster's nodes.
func (c Cluster) properties(b *Broker) string {
	var listeners, protocolMap, voters []string
	for name, protocol := range b.opts.protocols() {
		listeners = append(listeners, name+"://"+b.addrs[name])
		protocolMap = append(protocolMap, name+":"+protocol)
	}
	for _, voter := range c {
		voters = append(voters, fmt.Sprintf("%d@%s", voter.id, voter.addrs[controller]))
	}
	properties := map[string]string{
		"process.roles":                  "broker,controller",
		"node.id":                        strconv.Itoa(b.id),
		"log.dirs":                       filepath.Join(b.dir, "data"),
		"listeners":                      strings.Join(listeners, ","),
		"listener.security.protocol.map": strings.Join(protocolMap, ","),
		"inter.broker.listener.name":     plaintext,
		"controller.listener.names":      controller,
		"controller.quorum.voters":       strings.Join(voters, ","),

		"offsets.topic.num.partitions":     "1",
		"group.initial.rebalance.delay.ms": "0",
		"log.cleaner.dedupe.buffer.size":   "2097152",
	}
	if len(c) == 1 {
		maps.Copy(properties, loneNode)
	}
	maps.Copy(properties, b.opts.Properties)
	var file strings.Builder
	escape := strings.NewReplacer(`\`, `\\`, "\n", `\n`)
	for key, value := range properties {
		fmt.Fprintf(&file, "%s=%s\n", key, escape.Replace(value))
	}
	return file.String()
}
