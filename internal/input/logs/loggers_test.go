package logs

import (
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

var loggedAt = time.Unix(1717243200, 123456789).In(time.FixedZone("", 19800))

// paid describes the log that every logger here writes.
func paid(nanos uint64, severity, attributes string) string {
	return fmt.Sprintf(`"paid" @%d %s trace:%s span:%s service:shop %s`, nanos, severity, traceID, spanID, attributes)
}

func capture(t testing.TB, name string) string {
	t.Helper()
	b, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(b)
}

func TestSlog(t *testing.T) {
	for level := slog.Level(-8); level <= 15; level++ {
		var out strings.Builder
		record := slog.NewRecord(loggedAt, level, "paid", 0)
		record.Add("trace_id", traceID, "span_id", spanID, "service", "shop", "time", time.Second, slog.Group("order", "id", 42))
		if err := slog.NewJSONHandler(&out, nil).Handle(t.Context(), record); err != nil {
			t.Fatal(err)
		}
		// slog's levels are OpenTelemetry's less nine.
		expect(t, out.String(), paid(1717243200123456789, fmt.Sprintf("%s/%d", level, level+9), `time=1000000000 order={"id":42}`))
	}
}

func TestZap(t *testing.T) {
	severities := map[zapcore.Level]string{
		zap.DebugLevel: "debug/5", zap.InfoLevel: "info/9", zap.WarnLevel: "warn/13", zap.ErrorLevel: "error/17",
		zap.DPanicLevel: "dpanic/18", zap.PanicLevel: "panic/19", zap.FatalLevel: "fatal/21",
	}
	fields := []zap.Field{zap.String("traceID", traceID), zap.String("spanID", spanID), zap.String("service", "shop"), zap.Int("order", 42)}
	for _, c := range []struct {
		encode zapcore.TimeEncoder
		nanos  uint64
	}{
		{zapcore.EpochTimeEncoder, 1717243200123456700}, // zap has rounded it to a double
		{zapcore.EpochNanosTimeEncoder, 1717243200123456789},
		{zapcore.ISO8601TimeEncoder, 1717243200123000000},
		{zapcore.RFC3339NanoTimeEncoder, 1717243200123456789},
	} {
		config := zap.NewProductionEncoderConfig()
		config.EncodeTime = c.encode
		for level, severity := range severities {
			line, err := zapcore.NewJSONEncoder(config).EncodeEntry(zapcore.Entry{Level: level, Time: loggedAt, Message: "paid"}, fields)
			if err != nil {
				t.Fatal(err)
			}
			expect(t, line.String(), paid(c.nanos, severity, "order=42"))
		}
	}
}

// The file is the output of pino 10.4.0, with its clock fixed.
func TestPino(t *testing.T) {
	var want []string
	for _, severity := range []string{"trace/1", "debug/5", "info/9", "warn/13", "error/17", "fatal/21"} {
		want = append(want, paid(1717243200123000000, severity, `pid=7 hostname="web-1" order=42`))
	}
	expect(t, capture(t, "pino.jsonl"), strings.Join(want, " | "))
}

// The file is the output of logstash-logback-encoder 8.0.
func TestLogstashEncoder(t *testing.T) {
	var want []string
	for i, severity := range []string{"TRACE/1", "DEBUG/5", "INFO/9", "WARN/13", "ERROR/17"} {
		attributes := fmt.Sprintf(`@version="1" logger_name="shop.Pay" thread_name="main" level_value=%d order=42`, max(5000, i*10000))
		want = append(want, paid(1717243200123456789, severity, attributes))
	}
	expect(t, capture(t, "logstash-encoder.jsonl"), strings.Join(want, " | "))
}

// These are written by hand in the shippers' forms, and were not captured.
func TestShippers(t *testing.T) {
	for name, c := range map[string][2]string{
		"Fluent Bit": {`[{"date":1717243200.123456,"log":"up\n","stream":"stdout"},{"date":"2024-06-01T12:00:00.123456Z","cpu_p":0.5}]`,
			`"up\n" @1717243200123456000 stream="stdout" | {"date":"2024-06-01T12:00:00.123456Z","cpu_p":0.5} @1717243200123456000`},
		"Vector": {`[{"host":"a","message":"up","source_type":"stdin","timestamp":"2024-06-01T12:00:00.123456789Z"}]`,
			`"up" @1717243200123456789 host="a" source_type="stdin"`},
		"Logstash": {`{"log":{"file":{"path":"/a"}},"@timestamp":"2024-06-01T12:00:00.123Z","message":"up","@version":"1"}`,
			`"up" @1717243200123000000 log={"file":{"path":"/a"}} @version="1"`},
	} {
		t.Run(name, func(t *testing.T) { expect(t, c[0], c[1]) })
	}
}
