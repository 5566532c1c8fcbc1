"""Creates otel.spans, otel.logs and otel.metrics in PyIceberg's catalog "otel"."""

import pyarrow as pa
from pyiceberg.catalog import load_catalog
from pyiceberg.transforms import DayTransform

STRING, INT, LONG, DOUBLE = pa.string(), pa.int32(), pa.int64(), pa.float64()
TIME = pa.timestamp("us", "UTC")
MAP = pa.map_(STRING, STRING)


def list_of(**fields: pa.DataType) -> pa.DataType:
    return pa.list_(pa.struct(fields))


ORIGIN = {
    "service_name": STRING,
    "resource_attributes": MAP,
    "resource_dropped_attributes_count": LONG,
    "resource_schema_url": STRING,
    "scope_name": STRING,
    "scope_version": STRING,
    "scope_attributes": MAP,
    "scope_dropped_attributes_count": LONG,
    "scope_schema_url": STRING,
}
SPANS = {
    "trace_id": STRING,
    "span_id": STRING,
    "parent_span_id": STRING,
    "trace_state": STRING,
    "flags": LONG,
    "name": STRING,
    "kind": STRING,
    "start_time": TIME,
    "end_time": TIME,
    "duration_ns": LONG,
    "status_code": STRING,
    "status_message": STRING,
    "attributes": MAP,
    "dropped_attributes_count": LONG,
    "events": list_of(
        time=TIME, name=STRING, attributes=MAP, dropped_attributes_count=LONG
    ),
    "dropped_events_count": LONG,
    "links": list_of(
        trace_id=STRING,
        span_id=STRING,
        trace_state=STRING,
        flags=LONG,
        attributes=MAP,
        dropped_attributes_count=LONG,
    ),
    "dropped_links_count": LONG,
    "special_values": MAP,
}
LOGS = {
    "time": TIME,
    "observed_time": TIME,
    "severity": STRING,
    "severity_number": INT,
    "severity_text": STRING,
    "event_name": STRING,
    "body": STRING,
    "attributes": MAP,
    "dropped_attributes_count": LONG,
    "trace_id": STRING,
    "span_id": STRING,
    "flags": LONG,
    "special_values": MAP,
}
METRICS = {
    "name": STRING,
    "description": STRING,
    "unit": STRING,
    "metadata": MAP,
    "type": STRING,
    "aggregation_temporality": STRING,
    "is_monotonic": pa.bool_(),
    "series_id": STRING,
    "start_time": TIME,
    "time": TIME,
    "attributes": MAP,
    "flags": LONG,
    "value": DOUBLE,
    "value_int": LONG,
    "count": LONG,
    "sum": DOUBLE,
    "min": DOUBLE,
    "max": DOUBLE,
    "buckets": list_of(upper_bound=DOUBLE, count=LONG),
    "scale": INT,
    "zero_count": LONG,
    "zero_threshold": DOUBLE,
    "positive_offset": INT,
    "positive_counts": pa.list_(LONG),
    "negative_offset": INT,
    "negative_counts": pa.list_(LONG),
    "quantiles": list_of(quantile=DOUBLE, value=DOUBLE),
    "exemplars": list_of(
        time=TIME,
        value=DOUBLE,
        value_int=LONG,
        trace_id=STRING,
        span_id=STRING,
        filtered_attributes=MAP,
    ),
    "special_values": MAP,
}

catalog = load_catalog("otel")
catalog.create_namespace_if_not_exists("otel")
for name, columns, day in [
    ("otel.spans", SPANS, "start_time"),
    ("otel.logs", LOGS, "time"),
    ("otel.metrics", METRICS, "time"),
]:
    schema = pa.schema(ORIGIN | columns)
    with (
        catalog.create_table_transaction(name, schema) as table,
        table.update_spec() as partitions,
    ):
        partitions.add_field(day, DayTransform())
