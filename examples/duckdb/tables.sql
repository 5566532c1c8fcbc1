-- A table for each signal, with every column of its rows. Any column can be null.

CREATE TABLE spans (
  service_name VARCHAR,                -- a copy of the resource's service.name
  resource_attributes MAP(VARCHAR, VARCHAR),
  resource_dropped_attributes_count BIGINT, resource_schema_url VARCHAR,
  scope_name VARCHAR, scope_version VARCHAR, scope_attributes MAP(VARCHAR, VARCHAR),
  scope_dropped_attributes_count BIGINT, scope_schema_url VARCHAR,

  trace_id VARCHAR, span_id VARCHAR, parent_span_id VARCHAR,  -- lower-case hex
  trace_state VARCHAR, flags BIGINT, name VARCHAR,
  kind VARCHAR,                        -- UNSPECIFIED, INTERNAL, SERVER, CLIENT, PRODUCER, CONSUMER
  start_time TIMESTAMP_NS, end_time TIMESTAMP_NS,
  duration_ns BIGINT,                  -- negative if the end is before the start
  status_code VARCHAR,                 -- UNSET, OK, ERROR
  status_message VARCHAR,
  attributes MAP(VARCHAR, VARCHAR), dropped_attributes_count BIGINT,
  events STRUCT(time TIMESTAMP_NS, name VARCHAR,
                attributes MAP(VARCHAR, VARCHAR), dropped_attributes_count BIGINT)[],
  dropped_events_count BIGINT,
  links STRUCT(trace_id VARCHAR, span_id VARCHAR, trace_state VARCHAR, flags BIGINT,
               attributes MAP(VARCHAR, VARCHAR), dropped_attributes_count BIGINT)[],
  dropped_links_count BIGINT,
  special_values MAP(VARCHAR, VARCHAR)
);

CREATE TABLE logs (
  service_name VARCHAR, resource_attributes MAP(VARCHAR, VARCHAR),
  resource_dropped_attributes_count BIGINT, resource_schema_url VARCHAR,
  scope_name VARCHAR, scope_version VARCHAR, scope_attributes MAP(VARCHAR, VARCHAR),
  scope_dropped_attributes_count BIGINT, scope_schema_url VARCHAR,

  time TIMESTAMP_NS, observed_time TIMESTAMP_NS,
  severity VARCHAR,                    -- the name of severity_number, such as ERROR or WARN2
  severity_number INTEGER,
  severity_text VARCHAR,               -- as the sender wrote it
  event_name VARCHAR,
  body VARCHAR,                        -- written like an attribute's value
  attributes MAP(VARCHAR, VARCHAR), dropped_attributes_count BIGINT,
  trace_id VARCHAR, span_id VARCHAR, flags BIGINT,
  special_values MAP(VARCHAR, VARCHAR)
);

CREATE TABLE metrics (
  service_name VARCHAR, resource_attributes MAP(VARCHAR, VARCHAR),
  resource_dropped_attributes_count BIGINT, resource_schema_url VARCHAR,
  scope_name VARCHAR, scope_version VARCHAR, scope_attributes MAP(VARCHAR, VARCHAR),
  scope_dropped_attributes_count BIGINT, scope_schema_url VARCHAR,

  series_id VARCHAR,                   -- the same for every point of one series
  name VARCHAR, description VARCHAR, unit VARCHAR, metadata MAP(VARCHAR, VARCHAR),
  type VARCHAR,                        -- gauge, sum, histogram, exponential_histogram, summary
  aggregation_temporality VARCHAR,     -- UNSPECIFIED, DELTA, CUMULATIVE
  is_monotonic BOOLEAN,
  start_time TIMESTAMP_NS, time TIMESTAMP_NS,
  attributes MAP(VARCHAR, VARCHAR), flags BIGINT,
  value DOUBLE, value_int BIGINT,      -- gauges and sums; an integer is in both, exactly in value_int
  count BIGINT, sum DOUBLE, min DOUBLE, max DOUBLE,
  buckets STRUCT(upper_bound DOUBLE, count BIGINT)[],         -- not cumulative; the last has no bound
  scale INTEGER, zero_count BIGINT, zero_threshold DOUBLE,    -- these three lines: exponential histograms
  positive_offset INTEGER, positive_counts BIGINT[],
  negative_offset INTEGER, negative_counts BIGINT[],
  quantiles STRUCT(quantile DOUBLE, value DOUBLE)[],          -- summaries
  exemplars STRUCT(time TIMESTAMP_NS, value DOUBLE, value_int BIGINT, trace_id VARCHAR,
                   span_id VARCHAR, filtered_attributes MAP(VARCHAR, VARCHAR))[],
  special_values MAP(VARCHAR, VARCHAR)
);
