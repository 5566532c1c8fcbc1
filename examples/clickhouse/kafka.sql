-- Feeds the tables from topics of JSON rows. Change the brokers and topics to yours.
-- Run this last: reading starts at once, and a view sees only rows that come after it.

CREATE TABLE spans_queue AS spans ENGINE = Kafka SETTINGS
  kafka_broker_list = 'kafka:9092', kafka_topic_list = 'otel-span-rows',
  kafka_group_name = 'clickhouse-spans', kafka_format = 'JSONEachRow',
  date_time_input_format = 'best_effort', input_format_skip_unknown_fields = 1;
CREATE MATERIALIZED VIEW spans_feed TO spans AS SELECT * FROM spans_queue;

CREATE TABLE logs_queue AS logs ENGINE = Kafka SETTINGS
  kafka_broker_list = 'kafka:9092', kafka_topic_list = 'otel-log-rows',
  kafka_group_name = 'clickhouse-logs', kafka_format = 'JSONEachRow',
  date_time_input_format = 'best_effort', input_format_skip_unknown_fields = 1;
CREATE MATERIALIZED VIEW logs_feed TO logs AS SELECT * FROM logs_queue;

CREATE TABLE metrics_queue AS metrics ENGINE = Kafka SETTINGS
  kafka_broker_list = 'kafka:9092', kafka_topic_list = 'otel-metric-rows',
  kafka_group_name = 'clickhouse-metrics', kafka_format = 'JSONEachRow',
  date_time_input_format = 'best_effort', input_format_skip_unknown_fields = 1;
CREATE MATERIALIZED VIEW metrics_feed TO metrics AS SELECT * FROM metrics_queue;
