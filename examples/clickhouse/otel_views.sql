-- Copies each new row of spans, logs and metrics into the otel_* tables.

-- Those tables have no nulls. A missing time is 1970 and a missing number is 0, as the
-- Collector writes them. A number in special_values, such as NaN, is put back.
CREATE FUNCTION otel_time AS (t) -> ifNull(t, toDateTime64(0, 9, 'UTC'));
CREATE FUNCTION otel_double AS (n, special) -> ifNull(n, toFloat64OrZero(special));
CREATE FUNCTION otel_count AS (n, special) -> ifNull(toUInt64(n), toUInt64OrZero(special));
CREATE FUNCTION otel_temporality AS (t) -> indexOf(['DELTA', 'CUMULATIVE'], t);

CREATE MATERIALIZED VIEW otel_traces_feed TO otel_traces AS SELECT
  otel_time(start_time) AS Timestamp,
  trace_id AS TraceId, span_id AS SpanId, parent_span_id AS ParentSpanId,
  trace_state AS TraceState, name AS SpanName,
  initcap(kind) AS SpanKind,  -- Server, not SERVER
  service_name AS ServiceName, resource_attributes AS ResourceAttributes,
  scope_name AS ScopeName, scope_version AS ScopeVersion, attributes AS SpanAttributes,
  greatest(ifNull(duration_ns, 0), 0) AS Duration,
  initcap(status_code) AS StatusCode, status_message AS StatusMessage,
  arrayMap(t -> otel_time(t), events.time) AS `Events.Timestamp`,
  events.name AS `Events.Name`, events.attributes AS `Events.Attributes`,
  links.trace_id AS `Links.TraceId`, links.span_id AS `Links.SpanId`,
  links.trace_state AS `Links.TraceState`, links.attributes AS `Links.Attributes`
FROM spans;

CREATE MATERIALIZED VIEW otel_logs_feed TO otel_logs AS SELECT
  otel_time(coalesce(time, observed_time)) AS Timestamp,
  trace_id AS TraceId, span_id AS SpanId, bitAnd(flags, 255) AS TraceFlags,
  if(severity_text = '' AND severity_number > 0, severity, severity_text) AS SeverityText,
  severity_number AS SeverityNumber, service_name AS ServiceName, body AS Body,
  event_name AS EventName,  -- Remove this line if your otel_logs has no such column.
  resource_schema_url AS ResourceSchemaUrl, resource_attributes AS ResourceAttributes,
  scope_schema_url AS ScopeSchemaUrl, scope_name AS ScopeName, scope_version AS ScopeVersion,
  scope_attributes AS ScopeAttributes, attributes AS LogAttributes
FROM logs;

-- A point with no time, or flagged as having no recorded value, is left out of the
-- metrics tables, where it would be drawn as 0.

CREATE MATERIALIZED VIEW otel_metrics_gauge_feed TO otel_metrics_gauge AS SELECT
  service_name AS ServiceName, resource_attributes AS ResourceAttributes,
  resource_schema_url AS ResourceSchemaUrl, scope_name AS ScopeName,
  scope_version AS ScopeVersion, scope_attributes AS ScopeAttributes,
  scope_dropped_attributes_count AS ScopeDroppedAttrCount, scope_schema_url AS ScopeSchemaUrl,
  name AS MetricName, description AS MetricDescription, unit AS MetricUnit,
  attributes AS Attributes, flags AS Flags,
  otel_time(start_time) AS StartTimeUnix, otel_time(time) AS TimeUnix,
  exemplars.filtered_attributes AS `Exemplars.FilteredAttributes`,
  arrayMap(t -> otel_time(t), exemplars.time) AS `Exemplars.TimeUnix`,
  arrayMap(v -> ifNull(v, nan), exemplars.value) AS `Exemplars.Value`,
  exemplars.span_id AS `Exemplars.SpanId`, exemplars.trace_id AS `Exemplars.TraceId`,
  otel_double(value, special_values['value']) AS Value
FROM metrics WHERE type = 'gauge' AND time IS NOT NULL AND NOT bitTest(flags, 0);

CREATE MATERIALIZED VIEW otel_metrics_sum_feed TO otel_metrics_sum AS SELECT
  service_name AS ServiceName, resource_attributes AS ResourceAttributes,
  resource_schema_url AS ResourceSchemaUrl, scope_name AS ScopeName,
  scope_version AS ScopeVersion, scope_attributes AS ScopeAttributes,
  scope_dropped_attributes_count AS ScopeDroppedAttrCount, scope_schema_url AS ScopeSchemaUrl,
  name AS MetricName, description AS MetricDescription, unit AS MetricUnit,
  attributes AS Attributes, flags AS Flags,
  otel_time(start_time) AS StartTimeUnix, otel_time(time) AS TimeUnix,
  exemplars.filtered_attributes AS `Exemplars.FilteredAttributes`,
  arrayMap(t -> otel_time(t), exemplars.time) AS `Exemplars.TimeUnix`,
  arrayMap(v -> ifNull(v, nan), exemplars.value) AS `Exemplars.Value`,
  exemplars.span_id AS `Exemplars.SpanId`, exemplars.trace_id AS `Exemplars.TraceId`,
  otel_double(value, special_values['value']) AS Value,
  otel_temporality(aggregation_temporality) AS AggregationTemporality,
  is_monotonic AS IsMonotonic
FROM metrics WHERE type = 'sum' AND time IS NOT NULL AND NOT bitTest(flags, 0);

CREATE MATERIALIZED VIEW otel_metrics_histogram_feed TO otel_metrics_histogram AS SELECT
  service_name AS ServiceName, resource_attributes AS ResourceAttributes,
  resource_schema_url AS ResourceSchemaUrl, scope_name AS ScopeName,
  scope_version AS ScopeVersion, scope_attributes AS ScopeAttributes,
  scope_dropped_attributes_count AS ScopeDroppedAttrCount, scope_schema_url AS ScopeSchemaUrl,
  name AS MetricName, description AS MetricDescription, unit AS MetricUnit,
  attributes AS Attributes, flags AS Flags,
  otel_time(start_time) AS StartTimeUnix, otel_time(time) AS TimeUnix,
  exemplars.filtered_attributes AS `Exemplars.FilteredAttributes`,
  arrayMap(t -> otel_time(t), exemplars.time) AS `Exemplars.TimeUnix`,
  arrayMap(v -> ifNull(v, nan), exemplars.value) AS `Exemplars.Value`,
  exemplars.span_id AS `Exemplars.SpanId`, exemplars.trace_id AS `Exemplars.TraceId`,
  otel_count(count, special_values['count']) AS Count,
  otel_double(sum, special_values['sum']) AS Sum,
  otel_double(min, special_values['min']) AS Min,
  otel_double(max, special_values['max']) AS Max,
  otel_temporality(aggregation_temporality) AS AggregationTemporality,
  arrayMap(n -> ifNull(n, 0), buckets.count) AS BucketCounts,
  arrayMap(b -> ifNull(b, inf), arrayPopBack(buckets.upper_bound)) AS ExplicitBounds
FROM metrics WHERE type = 'histogram' AND time IS NOT NULL AND NOT bitTest(flags, 0);

CREATE MATERIALIZED VIEW otel_metrics_exponential_histogram_feed TO otel_metrics_exponential_histogram AS SELECT
  service_name AS ServiceName, resource_attributes AS ResourceAttributes,
  resource_schema_url AS ResourceSchemaUrl, scope_name AS ScopeName,
  scope_version AS ScopeVersion, scope_attributes AS ScopeAttributes,
  scope_dropped_attributes_count AS ScopeDroppedAttrCount, scope_schema_url AS ScopeSchemaUrl,
  name AS MetricName, description AS MetricDescription, unit AS MetricUnit,
  attributes AS Attributes, flags AS Flags,
  otel_time(start_time) AS StartTimeUnix, otel_time(time) AS TimeUnix,
  exemplars.filtered_attributes AS `Exemplars.FilteredAttributes`,
  arrayMap(t -> otel_time(t), exemplars.time) AS `Exemplars.TimeUnix`,
  arrayMap(v -> ifNull(v, nan), exemplars.value) AS `Exemplars.Value`,
  exemplars.span_id AS `Exemplars.SpanId`, exemplars.trace_id AS `Exemplars.TraceId`,
  otel_count(count, special_values['count']) AS Count,
  otel_double(sum, special_values['sum']) AS Sum,
  otel_double(min, special_values['min']) AS Min,
  otel_double(max, special_values['max']) AS Max,
  otel_temporality(aggregation_temporality) AS AggregationTemporality,
  ifNull(scale, 0) AS Scale,
  otel_count(zero_count, special_values['zero_count']) AS ZeroCount,
  ifNull(positive_offset, 0) AS PositiveOffset, positive_counts AS PositiveBucketCounts,
  ifNull(negative_offset, 0) AS NegativeOffset, negative_counts AS NegativeBucketCounts
FROM metrics WHERE type = 'exponential_histogram' AND time IS NOT NULL AND NOT bitTest(flags, 0);

CREATE MATERIALIZED VIEW otel_metrics_summary_feed TO otel_metrics_summary AS SELECT
  service_name AS ServiceName, resource_attributes AS ResourceAttributes,
  resource_schema_url AS ResourceSchemaUrl, scope_name AS ScopeName,
  scope_version AS ScopeVersion, scope_attributes AS ScopeAttributes,
  scope_dropped_attributes_count AS ScopeDroppedAttrCount, scope_schema_url AS ScopeSchemaUrl,
  name AS MetricName, description AS MetricDescription, unit AS MetricUnit,
  attributes AS Attributes, flags AS Flags,
  otel_time(start_time) AS StartTimeUnix, otel_time(time) AS TimeUnix,
  otel_count(count, special_values['count']) AS Count,
  otel_double(sum, special_values['sum']) AS Sum,
  arrayMap(q -> ifNull(q, nan), quantiles.quantile) AS `ValueAtQuantiles.Quantile`,
  arrayMap(v -> ifNull(v, nan), quantiles.value) AS `ValueAtQuantiles.Value`
FROM metrics WHERE type = 'summary' AND time IS NOT NULL AND NOT bitTest(flags, 0);
