-- The tables that Grafana's ClickHouse plugin and ClickStack read, with their column
-- names and no tuning. Skip this file if ClickStack has made its own.

CREATE TABLE otel_traces (
  Timestamp DateTime64(9), TraceId String, SpanId String, ParentSpanId String,
  TraceState String, SpanName String, SpanKind String,
  ServiceName String, ResourceAttributes Map(String, String),
  ScopeName String, ScopeVersion String, SpanAttributes Map(String, String),
  Duration UInt64, StatusCode String, StatusMessage String,
  Events Nested(Timestamp DateTime64(9), Name String, Attributes Map(String, String)),
  Links Nested(TraceId String, SpanId String, TraceState String, Attributes Map(String, String))
) ENGINE = MergeTree ORDER BY (ServiceName, Timestamp);

CREATE TABLE otel_logs (
  Timestamp DateTime64(9), TimestampTime DateTime DEFAULT Timestamp,
  TraceId String, SpanId String, TraceFlags UInt8, SeverityText String, SeverityNumber UInt8,
  ServiceName String, Body String, EventName String,
  ResourceSchemaUrl String, ResourceAttributes Map(String, String),
  ScopeSchemaUrl String, ScopeName String, ScopeVersion String,
  ScopeAttributes Map(String, String), LogAttributes Map(String, String)
) ENGINE = MergeTree ORDER BY (ServiceName, TimestampTime);

-- Each metrics table is a copy of these shared columns, with its own added.
CREATE TABLE otel_metrics_template (
  ServiceName String, ResourceAttributes Map(String, String), ResourceSchemaUrl String,
  ScopeName String, ScopeVersion String, ScopeAttributes Map(String, String),
  ScopeDroppedAttrCount UInt32, ScopeSchemaUrl String,
  MetricName String, MetricDescription String, MetricUnit String,
  Attributes Map(String, String), StartTimeUnix DateTime64(9), TimeUnix DateTime64(9),
  Flags UInt32,
  Exemplars Nested(FilteredAttributes Map(String, String), TimeUnix DateTime64(9),
                   Value Float64, SpanId String, TraceId String)
) ENGINE = MergeTree ORDER BY (ServiceName, MetricName, TimeUnix);

CREATE TABLE otel_metrics_gauge AS otel_metrics_template;
ALTER TABLE otel_metrics_gauge ADD COLUMN Value Float64;

CREATE TABLE otel_metrics_sum AS otel_metrics_gauge;
ALTER TABLE otel_metrics_sum
  ADD COLUMN AggregationTemporality Int32, ADD COLUMN IsMonotonic Bool;

CREATE TABLE otel_metrics_histogram AS otel_metrics_template;
ALTER TABLE otel_metrics_histogram
  ADD COLUMN Count UInt64, ADD COLUMN Sum Float64, ADD COLUMN Min Float64,
  ADD COLUMN Max Float64, ADD COLUMN AggregationTemporality Int32,
  ADD COLUMN BucketCounts Array(UInt64), ADD COLUMN ExplicitBounds Array(Float64);

CREATE TABLE otel_metrics_exponential_histogram AS otel_metrics_template;
ALTER TABLE otel_metrics_exponential_histogram
  ADD COLUMN Count UInt64, ADD COLUMN Sum Float64, ADD COLUMN Min Float64,
  ADD COLUMN Max Float64, ADD COLUMN AggregationTemporality Int32,
  ADD COLUMN Scale Int32, ADD COLUMN ZeroCount UInt64,
  ADD COLUMN PositiveOffset Int32, ADD COLUMN PositiveBucketCounts Array(UInt64),
  ADD COLUMN NegativeOffset Int32, ADD COLUMN NegativeBucketCounts Array(UInt64);

CREATE TABLE otel_metrics_summary AS otel_metrics_template;
ALTER TABLE otel_metrics_summary
  DROP COLUMN Exemplars, ADD COLUMN Count UInt64, ADD COLUMN Sum Float64,
  ADD COLUMN ValueAtQuantiles Nested(Quantile Float64, Value Float64);

DROP TABLE otel_metrics_template;
