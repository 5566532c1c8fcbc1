"""Runs examples/iceberg: rows go from Kafka through Connect into Iceberg tables."""

import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb
import pytest
from confluent_kafka.admin import AdminClient, NewTopic
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.types import MapType

import captures
from sinkdev import ROOT

RECIPE = ROOT / "examples" / "iceberg"
SHARED = os.environ.get("OTELSINK_TEST_SHARED", "")
JARS = os.environ.get("OTELSINK_TEST_CONNECT_JARS", "")
BROKER = os.environ.get("SINKTEST_BROKERS", "")
JVM_FLAGS = [
    "-Xmx1g",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
]
LOAD_SECONDS = 600


def test_the_recipes_python_is_clean(tmp_path):
    settings = Path(__file__).with_name("pyproject.toml")
    for tool in (
        ["ruff", "check", "--no-cache", "--config", settings],
        ["ruff", "format", "--no-cache", "--check"],
        ["mypy", "--cache-dir", f"{sys.prefix}/mypy-cache", "--config-file", settings],
    ):
        subprocess.run([sys.executable, "-m", *tool, RECIPE], check=True)


@pytest.fixture(scope="module", params=["json", "avro"])
def encoding(request):
    return request.param


@pytest.fixture(scope="module")
def files(encoding):
    """The made-up items and any captures. To save time, Avro skips the two largest."""
    paths = {kind: [path] for kind, path in captures.MADE_UP.items()}
    if SHARED:
        for kind, names in captures.FILES.items():
            chosen = [n for n in names if encoding == "json" or not n.endswith(".zst")]
            paths[kind] += [Path(SHARED, "corpus", name) for name in chosen]
    return paths


@pytest.fixture(scope="module")
def folder(tmp_path_factory, encoding):
    return tmp_path_factory.mktemp(encoding)


@pytest.fixture(scope="module")
def tables(folder):
    if not JARS:
        pytest.skip("needs Kafka and Connect: run .ci/checks/65-iceberg")
    settings = {
        "uri": f"sqlite:///{folder}/catalog.db?timeout=60",
        "warehouse": folder.as_uri(),
    }
    env = {f"PYICEBERG_CATALOG__OTEL__{k.upper()}": v for k, v in settings.items()}
    script = RECIPE / "create_tables.py"
    subprocess.run([sys.executable, script], env=os.environ | env, check=True)
    catalog = SqlCatalog("otel", **settings)
    return {kind: catalog.load_table(f"otel.{kind}") for kind in captures.FILES}


@contextmanager
def java(log, *arguments):
    """Runs Java in its log's folder. Yields a function that waits for a condition."""
    command = ["java", *JVM_FLAGS, *arguments]
    with (
        log.open("wb") as out,
        subprocess.Popen(command, cwd=log.parent, stdout=out, stderr=out) as process,
    ):

        def wait_for(condition):
            deadline = time.monotonic() + LOAD_SECONDS
            while not condition():
                assert process.poll() is None, f"Java exited; see {log}"
                assert b"Task is being killed" not in log.read_bytes(), f"see {log}"
                assert time.monotonic() < deadline, f"no progress; see {log}"
                time.sleep(0.5)

        try:
            yield wait_for
        finally:
            process.kill()
            sys.stderr.write(log.read_text())


@contextmanager
def apicurio(folder):
    """Runs the registry on a free loopback port, and yields its URL."""
    [jar] = Path(JARS, "registry").glob("*-runner.jar")
    log = folder / "registry.log"
    flags = ["-Dquarkus.http.host=127.0.0.1", "-Dquarkus.http.port=0"]
    listening = re.compile(r"Listening on: (http://[\d.:]+)\s")
    with java(log, *flags, "-jar", jar) as wait_for:
        wait_for(lambda: listening.search(log.read_text()))
        yield listening.search(log.read_text())[1]


def connect_worker(folder, connector):
    """Runs a connector, with its commits made more frequent.

    An idle task answers a call to commit only when the worker flushes offsets.
    """
    (folder / "worker.properties").write_text(
        f"""bootstrap.servers={BROKER}
        listeners=http://127.0.0.1:0
        plugin.discovery=service_load
        offset.flush.interval.ms=500
        offset.storage.file.filename=offsets
        key.converter=org.apache.kafka.connect.storage.StringConverter
        value.converter=org.apache.kafka.connect.storage.StringConverter
        """
    )
    often = "iceberg.control.commit.interval-ms=2000\n"
    (folder / "connector.properties").write_text(connector + often)
    main = "org.apache.kafka.connect.cli.ConnectStandalone"
    settings = "worker.properties", "connector.properties"
    return java(folder / "connect.log", "-cp", f"{JARS}/*", main, *settings)


def produce(binary, settings, paths):
    """Sends the files to Kafka, and returns the number of rows."""
    command = [binary, "--json", "--brokers", BROKER, *paths]
    return subprocess.check_output(command, env=os.environ | settings).count(b"\n")


def row_count(table):
    snapshot = table.refresh().current_snapshot()
    return int(snapshot.summary["total-records"]) if snapshot else 0


@pytest.fixture(scope="module")
def db(encoding, files, folder, tables, sinkdev_binary):
    """The tables, once Connect has put every row in them."""

    def recipe(name):
        """Each encoding gets topics and a connector of its own on the one broker."""
        return (RECIPE / name).read_text().replace("otel-", f"{encoding}-")

    sink = dict(re.findall(r"^(\w+)=(.*)", recipe("sink.env"), re.MULTILINE))
    control = f"{encoding}-control"
    connector = recipe("connector.properties") + f"iceberg.control.topic={control}\n"
    topics = [control, *(v for k, v in sink.items() if k.endswith("_TOPIC"))]
    admin = AdminClient({"bootstrap.servers": BROKER})
    for made in admin.create_topics([NewTopic(t, 1) for t in topics]).values():
        made.result()

    with ExitStack() as running:
        if encoding == "avro":
            url = running.enter_context(apicurio(folder))
            sink["OTELSINK_FORMAT"] = "schema-registry-avro"
            sink["OTELSINK_COMPRESSION"] = "zstd"  # which Java must read
            sink["OTELSINK_SCHEMA_REGISTRY_URL"] = f"{url}/apis/ccompat/v6"
            converter = recipe("avro-apicurio.properties")
            connector += converter.replace("http://registry:8080", url)
        wait_for = running.enter_context(connect_worker(folder, connector))
        sent = {kind: produce(sinkdev_binary, sink, files[kind]) for kind in files}
        wait_for(lambda: all(row_count(tables[k]) >= sent[k] for k in sent))

    off = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with duckdb.connect(config=off) as db:
        for kind, table in tables.items():
            db.register(kind, table.scan().to_arrow())
        yield db


def micros(nanos, encoding):
    """A time as the tables hold it. Avro's timestamps are in milliseconds."""
    return nanos // 1000 if encoding == "json" else nanos // 1_000_000 * 1000


def query(name):
    return (RECIPE / name).read_text().rstrip(";\n")


def columns(node, path=""):
    """The paths of a JSON Schema's columns, nested ones too."""
    for name, child in node.get("properties", {}).items():
        yield path + name
        yield from columns(child.get("items", child), f"{path}{name}.")


@pytest.mark.parametrize("kind", captures.FILES)
def test_tables_have_every_column(tables, kind):
    path = ROOT / f"proto/otelsink/table/v1/{kind[:-1]}.schema.json"
    schema = tables[kind].schema()
    maps = [n for n in schema.column_names if isinstance(schema.find_type(n), MapType)]
    parts = {f"{name}.{part}" for name in maps for part in ("key", "value")}
    names = set(schema.column_names) - parts
    got = {name.replace(".element", "") for name in names}
    assert got == set(columns(json.loads(path.read_bytes())))


def test_every_span_and_log_arrives_once_with_its_time(db, files, encoding):
    for kind, column in {"spans": "start_time", "logs": "time"}.items():
        items = [item for path in files[kind] for _, item in captures.items(kind, path)]
        times = [getattr(item, f"{column}_unix_nano") for item in items]
        got = db.sql(f"SELECT epoch_us({column}) FROM {kind}").fetchall()
        assert Counter(got) == Counter(
            (micros(t, encoding) if t else None,) for t in times
        )


def test_every_value_keeps_its_fraction(db, files):
    want = Counter()
    for path in files["metrics"]:
        for _, metric in captures.items("metrics", path):
            for point in [*metric.gauge.data_points, *metric.sum.data_points]:
                field = point.WhichOneof("value")
                if field and not point.flags:
                    want[metric.name, float(getattr(point, field))] += 1
    assert any(value % 1 for _, value in want)
    got = db.sql("SELECT name, value FROM metrics WHERE value IS NOT NULL")
    assert Counter(got.fetchall()) == want


def test_p99_by_service_and_route(db, files):
    rows = db.sql(query("p99.sql")).fetchall()
    got = {(service, route): p99 for service, route, p99 in rows}
    assert got and got == captures.p99_by_route(files["spans"])


def test_one_traces_error_logs(db, files, encoding):
    logs = captures.error_logs(files["logs"], captures.TRACE_ID)
    got = db.sql(query("error_logs.sql")).select(
        "epoch_us(logged_at), service_name, body"
    )
    assert logs and got.fetchall() == [
        (micros(nanos, encoding), *rest) for nanos, *rest in logs
    ]


def test_counter_rates_across_a_reset(db, files):
    rows = db.sql(query("rate.sql")).fetchall()
    got = {(service, name): rate for service, name, rate in rows}
    # Iceberg holds microseconds, which moves each series' length by less than one.
    want = pytest.approx(captures.counter_rates(files["metrics"]), rel=1e-6)
    assert got and got == want
