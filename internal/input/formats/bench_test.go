package formats_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jaegertracing/jaeger-idl/model/v1"

	"github.com/otelsink/otelsink/internal/input"
	"github.com/otelsink/otelsink/internal/input/jaeger"
	"github.com/otelsink/otelsink/internal/input/logs"
	"github.com/otelsink/otelsink/internal/input/records"
	"github.com/otelsink/otelsink/internal/input/zipkin"
	"github.com/otelsink/otelsink/internal/testkit/inputtest"
)

const (
	zipkinSpan = `{"traceId":"4bf92f3577b34da6a3ce929d0e0e4736","id":"%016x","name":"get /cart","kind":"SERVER","timestamp":1700000000000000,"duration":250,
		"localEndpoint":{"serviceName":"shop"},"tags":{"http.method":"GET","http.route":"/cart","http.status_code":"200"}}`
	logLine = `{"time":"2024-06-01T12:00:00Z","level":"WARN","msg":"the cart is slow","service":"shop","route":"/cart","ms":%d}`
	record  = `{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"shop"}}]},"traceId":"S/kvNXezTaajzpKdDg5HNg==","spanId":"APBnqgupArc=",
		"name":"GET /cart","kind":2,"startTimeUnixNano":"%d","attributes":[{"key":"http.route","value":{"stringValue":"/cart"}}]}`
)

// BenchmarkRead should show no more time for each item in a large payload than in a small one.
func BenchmarkRead(b *testing.B) {
	run := func(f input.Format, items int, value []byte) {
		b.Run(fmt.Sprint(f.Name, "/", items), func(b *testing.B) {
			r := inputtest.NewReader(f)
			for b.Loop() {
				if e := r.Read(input.Message{Value: value}); e != nil {
					b.Fatal(e)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*items), "ns/item")
		})
	}
	for _, items := range []int{1, 20, 400} {
		join := func(item, separator string) string {
			all := make([]string, items)
			for i := range all {
				all[i] = fmt.Sprintf(item, i+1)
			}
			return strings.Join(all, separator)
		}
		run(zipkin.Format, items, []byte("["+join(zipkinSpan, ",")+"]"))
		run(logs.Format, items, []byte(join(logLine, "\n")))
		run(records.Format, items, []byte(join(record, "\n")))
	}
	span := model.Span{TraceID: model.NewTraceID(1, 2), SpanID: 3, OperationName: "GET /cart",
		Process: model.NewProcess("shop", nil), Tags: []model.KeyValue{model.String("http.route", "/cart"), model.Int64("http.status_code", 200)}}
	value, err := span.Marshal()
	if err != nil {
		b.Fatal(err)
	}
	run(jaeger.Format, 1, value)
}
