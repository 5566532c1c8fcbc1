"""Reads OTLP files with OpenTelemetry's own classes, and none of the sink's code.

It also answers the recipes' three questions straight from those files.
"""

import json
import math
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import pyarrow
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.logs.v1.logs_pb2 import SEVERITY_NUMBER_ERROR, LogsData
from opentelemetry.proto.metrics.v1.metrics_pb2 import (
    AGGREGATION_TEMPORALITY_CUMULATIVE,
    DATA_POINT_FLAGS_NO_RECORDED_VALUE_MASK,
    MetricsData,
)
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

SHAPES: dict[str, tuple[Any, str]] = {
    "spans": (TracesData, "spans"),
    "logs": (LogsData, "log_records"),
    "metrics": (MetricsData, "metrics"),
}
# The captures, under $OTELSINK_TEST_SHARED/corpus.
FILES = {
    "spans": ["stef/astronomy-oteltraces.zst", "opentelemetry-proto/trace.json"],
    "logs": [
        "elastic-loadgen/logs.jsonl",
        "opentelemetry-proto/logs.json",
        "opentelemetry-proto/events.json",
    ],
    "metrics": [
        "stef/hostandcollector-otelmetrics.zst",
        "otlp2records/metrics_exponential_histogram.pb",
        "otlp2records/metrics_summary.pb",
        "google-cloud-exporter/prometheus_stale.json",
        "opentelemetry-proto/metrics.json",
    ],
}
# Made-up items for what the captures lack: routes, error logs and counter resets.
MADE_UP = {kind: Path(__file__).parent / "made-up" / f"{kind}.json" for kind in FILES}
TRACE_ID = "5b8efff798038103d269b633813fc60c"


def items(kind: str, path: Path) -> Iterator[tuple[str | None, Any]]:
    """Yields each of a file's spans, logs or metrics, after its service's name."""
    for resource, _, item in _walk(kind, [path]):
        yield _text(resource.resource, "service.name"), item


def p99_by_route(paths: Iterable[Path]) -> dict[tuple[str | None, str | None], int]:
    """The nearest-rank p99 of spans' nanoseconds, by service and http.route."""
    durations = defaultdict(list)
    for resource, _, span in _walk("spans", paths):
        if span.start_time_unix_nano and span.end_time_unix_nano:
            key = _text(resource.resource, "service.name"), _text(span, "http.route")
            durations[key].append(span.end_time_unix_nano - span.start_time_unix_nano)
    return {
        k: sorted(d)[math.ceil(len(d) * 99 / 100) - 1] for k, d in durations.items()
    }


def error_logs(
    paths: Iterable[Path], trace_id: str
) -> list[tuple[int, str | None, str]]:
    """One trace's logs of ERROR and above, in order, as (nanoseconds, service, body)."""
    found = []
    for resource, _, log in _walk("logs", paths):
        if log.trace_id.hex() == trace_id and is_error(log):
            time = log.time_unix_nano or log.observed_time_unix_nano
            service = _text(resource.resource, "service.name")
            found.append((time, service, log.body.string_value))
    return sorted(found)


def is_error(log: Any) -> bool:
    """Whether a log is ERROR or above, by its number or else by its text."""
    if log.severity_number:
        return bool(log.severity_number >= SEVERITY_NUMBER_ERROR)
    return log.severity_text.upper() in {"ERROR", "FATAL"}


def counter_rates(paths: Iterable[Path]) -> dict[tuple[str | None, str], float]:
    """Cumulative counters' growth a second, summed over series by service and name.

    A point follows a reset if its value fell, or if its start is after the point
    before it. Its whole value is then growth. A series with one time has no rate.
    """
    series = defaultdict(list)
    for resource, scope, metric in _walk("metrics", paths):
        counter = metric.sum
        cumulative = (
            counter.aggregation_temporality == AGGREGATION_TEMPORALITY_CUMULATIVE
        )
        if not (cumulative and counter.is_monotonic):
            continue
        key = _text(resource.resource, "service.name"), metric.name
        origin = _set(resource.resource), scope.scope.name, scope.scope.version
        for point in counter.data_points:
            field = point.WhichOneof("value")
            if field and not point.flags & DATA_POINT_FLAGS_NO_RECORDED_VALUE_MASK:
                identity = origin, _set(scope.scope), metric.unit, _set(point)
                sample = (
                    point.time_unix_nano,
                    getattr(point, field),
                    point.start_time_unix_nano,
                )
                series[key, identity].append(sample)

    rates: dict[tuple[str | None, str], float] = defaultdict(float)
    for (key, _), points in series.items():
        points.sort()
        growth = sum(
            value if value < before or start > then else value - before
            for (then, before, _), (_, value, start) in pairwise(points)
        )
        seconds = (points[-1][0] - points[0][0]) / 1e9
        if seconds:
            rates[key] += growth / seconds
    return dict(rates)


def _walk(kind: str, paths: Iterable[Path]) -> Iterator[tuple[Any, Any, Any]]:
    message, field = SHAPES[kind]
    for path in paths:
        for request in _requests(message, path):
            for resource in getattr(request, f"resource_{kind}"):
                for scope in getattr(resource, f"scope_{kind}"):
                    for item in getattr(scope, field):
                        yield resource, scope, item


def _text(owner: Any, key: str) -> str | None:
    values = [a.value.string_value for a in owner.attributes if a.key == key]
    return values[-1] if values else None


def _set(owner: Any) -> frozenset[bytes]:
    return frozenset(a.SerializeToString() for a in owner.attributes)


def _requests(message: Any, path: Path) -> Iterator[Any]:
    if path.suffix == ".zst":
        with pyarrow.input_stream(path, compression="zstd") as stream:
            while length := stream.read(4):
                yield message.FromString(stream.read(int.from_bytes(length)))
    elif path.suffix == ".pb":
        yield message.FromString(path.read_bytes())
    else:
        data = path.read_bytes()
        for document in data.splitlines() if path.suffix == ".jsonl" else [data]:
            yield ParseDict(json.loads(document, object_hook=_base64_ids), message())


def _base64_ids(node: dict[str, Any]) -> dict[str, Any]:
    """OTLP/JSON has IDs in hex, where protobuf's parser wants base64."""
    for key in node.keys() & {"traceId", "spanId", "parentSpanId"}:
        node[key] = b64encode(bytes.fromhex(node[key])).decode()
    return node
