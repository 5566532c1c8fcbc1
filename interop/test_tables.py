"""Rows of real captures load into DuckDB and Iceberg, and answer the docs' queries."""

import json
import math
import os
import re
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import duckdb
import pytest
from pyiceberg.catalog.sql import SqlCatalog

import captures
import iceberg
from sinkdev import ROOT

SHARED = os.environ.get("OTELSINK_TEST_SHARED", "")
CORPUS = Path(SHARED) / "corpus"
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
# The captures have no error log, and no integer past int64.
MADE_UP = {
    "logs": {
        "resourceLogs": [
            {
                "resource": {
                    "attributes": [
                        {"key": "service.name", "value": {"stringValue": name}}
                    ]
                },
                "scopeLogs": [{"logRecords": [{"severityNumber": n} for n in levels]}],
            }
            for name, levels in {"a": [16, 17, 24], "b": [0, 21], "c": [13]}.items()
        ]
    },
    "metrics": json.loads(
        """{"resourceMetrics": [{"scopeMetrics": [{"metrics": [{"name": "odd",
        "histogram": {"dataPoints": [{"sum": "NaN", "count": "18446744073709551615",
        "min": 0, "explicitBounds": [1], "bucketCounts": ["0", "9007199254740993"]
        }]}}]}]}]}"""
    ),
}
DOCUMENTED_ID = "5b8efff798038103d269b633813fc60c"


def documented(start):
    """The one SQL block of docs/tables.md that begins with start."""
    page = (ROOT / "docs" / "tables.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```sql\n(.*?)```", page, re.DOTALL)
    [block] = [b for b in blocks if b.startswith(start)]
    return block


def json_schema(kind):
    path = ROOT / f"proto/otelsink/table/v1/{kind[:-1]}.schema.json"
    return json.loads(path.read_bytes())


def connect():
    off = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    return duckdb.connect(config=off)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    if not SHARED or not CORPUS.is_dir():
        pytest.skip("the captures are not in $OTELSINK_TEST_SHARED/corpus")
    paths = {kind: [CORPUS / name for name in FILES[kind]] for kind in FILES}
    for kind, payload in MADE_UP.items():
        paths[kind].append(tmp_path_factory.mktemp("made-up") / f"{kind}.json")
        paths[kind][-1].write_text(json.dumps(payload))
    return paths


@pytest.fixture(scope="module")
def source(files):
    return {
        kind: [item for path in paths for item in captures.items(kind, path)]
        for kind, paths in files.items()
    }


@pytest.fixture(scope="module")
def rows(files, sinkdev_binary, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")
    for kind, paths in files.items():
        with (folder / f"{kind}.jsonl").open("wb") as out:
            command = [sinkdev_binary, "--json", "--layout=table", *paths]
            subprocess.run(command, stdout=out, check=True)
    return folder


@pytest.fixture(scope="module", params=["duckdb", "iceberg"])
def engine(request):
    return request.param


@pytest.fixture(scope="module")
def query(engine, rows):
    with connect() as db, pytest.MonkeyPatch.context() as patch:
        patch.chdir(rows)
        if engine == "duckdb":
            db.execute(documented("CREATE TABLE spans") + documented("COPY"))
        else:
            catalog = SqlCatalog(
                "local", uri=f"sqlite:///{rows}/catalog.db", warehouse=rows.as_uri()
            )
            catalog.create_namespace("otel")
            for kind in FILES:
                name = f"otel.{kind}"
                iceberg.load(catalog, name, json_schema(kind), rows / f"{kind}.jsonl")
                db.register(kind, catalog.load_table(name).scan().to_arrow())
        yield lambda sql: db.execute(sql).fetchall()


def shape(column):
    """A DuckDB type as a JSON Schema."""
    match column.id:
        case "struct":
            fields = {name: shape(child) for name, child in column.children}
            closed = {"type": "object", "additionalProperties": False}
            return {**closed, "properties": fields}
        case "list":
            return {"type": "array", "items": shape(column.children[0][1])}
        case "map":
            values = shape(column.children[1][1])
            return {"type": "object", "additionalProperties": values}
        case "timestamp_ns":
            return {"type": "string", "format": "date-time"}
    names = {"varchar": "string", "bigint": "integer", "double": "number"}
    return {"type": names.get(column.id, column.id)}


@pytest.mark.parametrize("kind", FILES)
def test_documented_columns_are_the_schemas(kind):
    with connect() as db:
        table = db.execute(documented("CREATE TABLE spans")).table(kind)
        columns = dict(zip(table.columns, map(shape, table.types), strict=True))
    assert columns == json_schema(kind)["properties"]


def duration(span):
    return span.end_time_unix_nano - span.start_time_unix_nano


def stored(engine, nanos):
    return nanos if engine == "duckdb" else nanos // 1000 * 1000


def test_every_span_and_log_has_its_time(query, source, engine):
    for kind, column in {"spans": "start_time", "logs": "time"}.items():
        times = [getattr(item, f"{column}_unix_nano") for _, item in source[kind]]
        want = Counter((stored(engine, t) if t else None,) for t in times)
        assert Counter(query(f"SELECT epoch_ns({column}) FROM {kind}")) == want


def test_every_point_is_a_row(query, source):
    want = Counter()
    for _, metric in source["metrics"]:
        kind = metric.WhichOneof("data")
        want[metric.name, kind] += max(1, len(getattr(metric, kind).data_points))
    assert Counter(query("SELECT name, type FROM metrics")) == want


def test_special_values(query):
    columns = "sum, count, min, max, buckets, special_values"
    buckets = [
        {"upper_bound": 1, "count": 0},
        {"upper_bound": None, "count": 2**53 + 1},
    ]
    special = {"sum": "NaN", "count": str(2**64 - 1)}
    assert query(f"SELECT {columns} FROM metrics WHERE name = 'odd'") == [
        (None, None, 0, None, buckets, special)
    ]


def test_one_trace(query, source, engine):
    traces = defaultdict(list)
    for service, s in source["spans"]:
        parent = s.parent_span_id.hex() or None
        row = s.span_id.hex(), parent, service, s.name, duration(s)
        traces[s.trace_id.hex()].append((stored(engine, s.start_time_unix_nano), row))
    for trace_id in DOCUMENTED_ID, max(traces, key=lambda t: len(traces[t])):
        got = query(documented("-- One trace").replace(DOCUMENTED_ID, trace_id))
        assert got and got == [row for _, row in sorted(traces[trace_id])]


def test_p99_by_service(query, source):
    durations = defaultdict(list)
    for service, span in source["spans"]:
        durations[service].append(duration(span))
    want = {
        service: sorted(d)[math.ceil(len(d) * 99 / 100) - 1]
        for service, d in durations.items()
    }
    assert len(want) > 10
    assert dict(query(documented("-- p99"))) == want


def test_error_logs_by_service(query, source):
    want = Counter(name for name, log in source["logs"] if log.severity_number >= 17)
    assert len(want) > 1
    assert dict(query(documented("-- Error logs"))) == want
