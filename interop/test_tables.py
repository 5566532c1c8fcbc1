"""The recipes in examples/ load rows of real captures, and give the right answers."""

import json
import os
import subprocess
import time
import urllib.request
from collections import Counter, defaultdict
from contextlib import chdir, closing
from pathlib import Path

import duckdb
import pytest
from chdb.session import Session
from pyiceberg.catalog.sql import SqlCatalog

import captures
import iceberg
import sinkdev
from captures import FILES, MADE_UP, TRACE_ID
from sinkdev import ROOT

SHARED = os.environ.get("OTELSINK_TEST_SHARED", "")
CORPUS = Path(SHARED) / "corpus"


def recipe(engine, name):
    """A file of examples/. DuckDB's queries also read the PyIceberg tables."""
    folder = "duckdb" if engine == "iceberg" else engine
    return (ROOT / "examples" / folder / f"{name}.sql").read_text(encoding="utf-8")


def json_schema(kind):
    path = ROOT / f"proto/otelsink/table/v1/{kind[:-1]}.schema.json"
    return json.loads(path.read_bytes(), object_hook=without_annotations)


def without_annotations(node):
    return {k: v for k, v in node.items() if not k.startswith("connect.")}


def connect():
    off = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    return duckdb.connect(config=off)


def select(session, sql):
    """The rows of a ClickHouse query, as tuples."""
    lines = session.query(sql, "JSONCompactEachRow").bytes().splitlines()
    return [tuple(json.loads(line)) for line in lines]


@pytest.fixture(scope="module")
def files():
    if not SHARED or not CORPUS.is_dir():
        pytest.skip("the captures are not in $OTELSINK_TEST_SHARED/corpus")
    return {k: [CORPUS / name for name in FILES[k]] + [MADE_UP[k]] for k in FILES}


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


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    """The one ClickHouse that a process can have."""
    with closing(Session(str(tmp_path_factory.mktemp("clickhouse")))) as session:
        session.query("SET output_format_json_quote_64bit_integers = 0")
        yield session


@pytest.fixture(scope="module")
def clickhouse(session, rows):
    with chdir(rows):
        for name in "tables", "otel_tables", "otel_views", "load":
            session.query(recipe("clickhouse", name))
    return lambda sql: select(session, sql)


@pytest.fixture(scope="module")
def duck(rows):
    with connect() as db:
        with chdir(rows):
            db.execute(recipe("duckdb", "tables") + recipe("duckdb", "load"))
        yield lambda sql: db.execute(sql).fetchall()


@pytest.fixture(scope="module")
def pyiceberg(rows):
    uri = f"sqlite:///{rows}/catalog.db"
    catalog = SqlCatalog("local", uri=uri, warehouse=rows.as_uri())
    catalog.create_namespace("otel")
    with connect() as db:
        for kind in FILES:
            name = f"otel.{kind}"
            iceberg.load(catalog, name, json_schema(kind), rows / f"{kind}.jsonl")
            db.register(kind, catalog.load_table(name).scan().to_arrow())
        yield lambda sql: db.execute(sql).fetchall()


ENGINES = {"duckdb": "duck", "iceberg": "pyiceberg", "clickhouse": "clickhouse"}


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture
def query(engine, request):
    return request.getfixturevalue(ENGINES[engine])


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
def test_duckdb_columns_are_the_schemas(kind):
    with connect() as db:
        table = db.execute(recipe("duckdb", "tables")).table(kind)
        columns = dict(zip(table.columns, map(shape, table.types), strict=True))
    assert columns == json_schema(kind)["properties"]


@pytest.mark.parametrize("kind", FILES)
def test_clickhouse_columns_are_the_schemas(clickhouse, kind):
    names = {column[0] for column in clickhouse(f"DESCRIBE {kind}")}
    assert names == json_schema(kind)["properties"].keys()


def duration(span):
    return span.end_time_unix_nano - span.start_time_unix_nano


def stored(engine, nanos):
    return nanos // 1000 * 1000 if engine == "iceberg" else nanos


def test_every_span_and_log_has_its_time(query, source, engine):
    nanos = "toUnixTimestamp64Nano" if engine == "clickhouse" else "epoch_ns"
    for kind, column in {"spans": "start_time", "logs": "time"}.items():
        times = [getattr(item, f"{column}_unix_nano") for _, item in source[kind]]
        want = Counter((stored(engine, t) if t else None,) for t in times)
        assert Counter(query(f"SELECT {nanos}({column}) FROM {kind}")) == want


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


def test_one_trace(duck, source):
    traces = defaultdict(list)
    for service, s in source["spans"]:
        parent = s.parent_span_id.hex() or None
        row = s.span_id.hex(), parent, service, s.name, duration(s)
        traces[s.trace_id.hex()].append((s.start_time_unix_nano, row))
    for trace_id in TRACE_ID, max(traces, key=lambda t: len(traces[t])):
        got = duck(recipe("duckdb", "one_trace").replace(TRACE_ID, trace_id))
        assert got and got == [row for _, row in sorted(traces[trace_id])]


def points(source, kind):
    """Yields the name and point of each measurement of a kind of metric."""
    for _, metric in source["metrics"]:
        for point in getattr(metric, kind).data_points:
            if point.time_unix_nano and not point.flags & 1:
                yield metric.name, point


def numbers(source, kind):
    """Counts the names and values of gauges' or sums' points."""
    return Counter(
        (name, float(p.as_int) or p.as_double) for name, p in points(source, kind)
    )


def test_fractions_are_exact(query, source):
    want = numbers(source, "gauge") + numbers(source, "sum")
    want = Counter({key: n for key, n in want.items() if key[1] % 1 > 0})
    assert want.total() > 1000
    assert (
        Counter(query("SELECT name, value FROM metrics WHERE value != floor(value)"))
        == want
    )


def test_p99_by_service_and_route(query, engine, files):
    want = captures.p99_by_route(files["spans"])
    assert len(want) > 10
    assert want["kiln", "/fire"] == 1_500_000_001
    got = query(recipe(engine, "p99"))
    assert {(service, route or None): p99 for service, route, p99 in got} == want


def test_error_logs_of_a_trace(query, engine, files):
    want = [log[1:] for log in captures.error_logs(files["logs"], TRACE_ID)]
    assert [body for _, body in want] == ["seen late", "no pots", "cracked"]
    assert [log[1:] for log in query(recipe(engine, "error_logs"))] == want


def test_rate_across_a_reset(query, engine, files):
    want = captures.counter_rates(files["metrics"])
    assert len(want) > 10
    assert want["kiln", "fuel.used"] == 2.5 / 40 + 6.25 / 10
    got = {
        (service or None, name): r for service, name, r in query(recipe(engine, "rate"))
    }
    # Sums differ in their last digits with their order, and Iceberg holds microseconds.
    assert got == pytest.approx(want, rel=1e-6 if engine == "iceberg" else 1e-12)


def test_otel_traces(clickhouse, source):
    kinds = "Unspecified", "Internal", "Server", "Client", "Producer", "Consumer"
    want = Counter(
        (
            s.span_id.hex(),
            service,
            s.start_time_unix_nano,
            max(duration(s), 0),
            kinds[s.kind],
            ("Unset", "Ok", "Error")[s.status.code],
            len(s.events),
            len(s.links),
        )
        for service, s in source["spans"]
    )
    got = clickhouse("""SELECT SpanId, ServiceName, toUnixTimestamp64Nano(Timestamp), Duration,
        SpanKind, StatusCode, length(Events.Name), length(Links.SpanId) FROM otel_traces""")
    assert Counter(got) == want


def test_otel_logs(clickhouse, source):
    want = Counter(
        (
            log.time_unix_nano or log.observed_time_unix_nano,
            log.trace_id.hex(),
            captures.is_error(log),
        )
        for _, log in source["logs"]
    )
    got = clickhouse("""SELECT toUnixTimestamp64Nano(Timestamp), TraceId,
        SeverityNumber >= 17 FROM otel_logs""")
    assert Counter(got) == want


@pytest.mark.parametrize("kind", ["gauge", "sum"])
def test_otel_numbers(clickhouse, source, kind):
    got = clickhouse(f"SELECT MetricName, Value FROM otel_metrics_{kind}")
    assert got and Counter((name, float(v)) for name, v in got) == numbers(source, kind)


DISTRIBUTIONS = {
    "histogram": (
        "BucketCounts, ExplicitBounds",
        lambda p: (p.bucket_counts, p.explicit_bounds),
    ),
    "exponential_histogram": (
        "PositiveBucketCounts, NegativeBucketCounts",
        lambda p: (p.positive.bucket_counts, p.negative.bucket_counts),
    ),
    "summary": (
        "ValueAtQuantiles.Quantile, ValueAtQuantiles.Value",
        lambda p: (
            [q.quantile for q in p.quantile_values],
            [q.value for q in p.quantile_values],
        ),
    ),
}


@pytest.mark.parametrize("kind", DISTRIBUTIONS)
def test_otel_distributions(clickhouse, source, kind):
    columns, lists = DISTRIBUTIONS[kind]
    want = Counter(
        (name, p.count, p.sum, *map(tuple, lists(p)))
        for name, p in points(source, kind)
    )
    got = clickhouse(
        f"SELECT MetricName, Count, Sum, {columns} FROM otel_metrics_{kind}"
    )
    assert got and Counter((*row[:3], *map(tuple, row[3:])) for row in got) == want


def test_clickhouse_reads_topics(session, sinkdev_binary):
    signals = {"spans": "traces", "logs": "logs", "metrics": "metrics"}
    flags = [
        f"--{signal}-topic=otel-{kind[:-1]}-rows" for kind, signal in signals.items()
    ]
    with sinkdev.listening(
        sinkdev_binary, "--layout=table", "--otlp-grpc-addr=off", *flags
    ) as sink:
        for kind, signal in signals.items():
            url = f"{sink.otlp}/v1/{signal}"
            headers = {"Content-Type": "application/json"}
            request = urllib.request.Request(url, MADE_UP[kind].read_bytes(), headers)
            urllib.request.urlopen(request, timeout=sinkdev.WAIT_SECONDS).close()
        session.query("CREATE DATABASE streamed; USE streamed")
        try:
            session.query(recipe("clickhouse", "tables"))
            session.query(
                recipe("clickhouse", "kafka").replace("kafka:9092", sink.broker)
            )
            # chdb does not poll in the background, so the test does the views' work.
            session.query("SET stream_like_engine_allow_direct_select = 1")
            deadline = time.monotonic() + sinkdev.WAIT_SECONDS
            for kind, want in {"spans": 3, "logs": 6, "metrics": 8}.items():
                session.query(f"DROP VIEW {kind}_feed SYNC")
                distinct = f"SELECT DISTINCT * FROM {kind}"
                while len(select(session, distinct)) != want:
                    assert time.monotonic() < deadline, select(session, distinct)
                    session.query(f"INSERT INTO {kind} SELECT * FROM {kind}_queue")
            assert select(session, recipe("clickhouse", "rate")) == [
                ("kiln", "fuel.used", 0.6875)
            ]
        finally:
            session.query("USE default; DROP DATABASE streamed SYNC")
