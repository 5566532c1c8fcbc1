-- A table for each signal, with every column of its rows. Times and measurements are
-- Nullable, so that a missing one is not read as 1970 or 0. Missing text is ''.

CREATE TABLE spans (
  service_name LowCardinality(String), resource_attributes Map(String, String),
  resource_dropped_attributes_count UInt32, resource_schema_url String,
  scope_name String, scope_version String, scope_attributes Map(String, String),
  scope_dropped_attributes_count UInt32, scope_schema_url String,

  trace_id String, span_id String, parent_span_id String,
  trace_state String, flags UInt32, name String, kind LowCardinality(String),
  start_time Nullable(DateTime64(9, 'UTC')), end_time Nullable(DateTime64(9, 'UTC')),
  duration_ns Nullable(Int64),
  status_code LowCardinality(String), status_message String,
  attributes Map(String, String), dropped_attributes_count UInt32,
  events Array(Tuple(time Nullable(DateTime64(9, 'UTC')), name String,
                     attributes Map(String, String), dropped_attributes_count UInt32)),
  dropped_events_count UInt32,
  links Array(Tuple(trace_id String, span_id String, trace_state String, flags UInt32,
                    attributes Map(String, String), dropped_attributes_count UInt32)),
  dropped_links_count UInt32,
  special_values Map(String, String),
  INDEX by_trace trace_id TYPE bloom_filter
) ENGINE = MergeTree ORDER BY (service_name, start_time) SETTINGS allow_nullable_key = 1;

CREATE TABLE logs (
  service_name LowCardinality(String), resource_attributes Map(String, String),
  resource_dropped_attributes_count UInt32, resource_schema_url String,
  scope_name String, scope_version String, scope_attributes Map(String, String),
  scope_dropped_attributes_count UInt32, scope_schema_url String,

  time Nullable(DateTime64(9, 'UTC')), observed_time Nullable(DateTime64(9, 'UTC')),
  severity LowCardinality(String), severity_number Int32, severity_text LowCardinality(String),
  event_name String, body String,
  attributes Map(String, String), dropped_attributes_count UInt32,
  trace_id String, span_id String, flags UInt32,
  special_values Map(String, String),
  INDEX by_trace trace_id TYPE bloom_filter
) ENGINE = MergeTree ORDER BY (service_name, coalesce(time, observed_time))
  SETTINGS allow_nullable_key = 1;

CREATE TABLE metrics (
  service_name LowCardinality(String), resource_attributes Map(String, String),
  resource_dropped_attributes_count UInt32, resource_schema_url String,
  scope_name String, scope_version String, scope_attributes Map(String, String),
  scope_dropped_attributes_count UInt32, scope_schema_url String,

  series_id String, name LowCardinality(String), description String, unit String,
  metadata Map(String, String), type LowCardinality(String),
  aggregation_temporality LowCardinality(String), is_monotonic Bool,
  start_time Nullable(DateTime64(9, 'UTC')), time Nullable(DateTime64(9, 'UTC')),
  attributes Map(String, String), flags UInt32,
  value Nullable(Float64), value_int Nullable(Int64),
  count Nullable(Int64), sum Nullable(Float64), min Nullable(Float64), max Nullable(Float64),
  buckets Array(Tuple(upper_bound Nullable(Float64), count Nullable(Int64))),
  scale Nullable(Int32), zero_count Nullable(Int64), zero_threshold Nullable(Float64),
  positive_offset Nullable(Int32), positive_counts Array(Int64),
  negative_offset Nullable(Int32), negative_counts Array(Int64),
  quantiles Array(Tuple(quantile Nullable(Float64), value Nullable(Float64))),
  exemplars Array(Tuple(time Nullable(DateTime64(9, 'UTC')), value Nullable(Float64),
                        value_int Nullable(Int64), trace_id String, span_id String,
                        filtered_attributes Map(String, String))),
  special_values Map(String, String)
) ENGINE = MergeTree ORDER BY (name, series_id, time) SETTINGS allow_nullable_key = 1;
