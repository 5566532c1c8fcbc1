"""The OpenTelemetry SDK sends, and Confluent's stock deserializers read."""

import importlib
import subprocess
import sys
from base64 import b64encode

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.json_schema import JSONDeserializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf.json_format import MessageToDict
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.logs import SeverityNumber
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

import sinkdev
import topics

START = 1_700_000_000_000_000_001  # a double would lose the last digit
TEXT = 'naïve "cart"\n🛒'
ATTRIBUTES = {"text": TEXT, "int": -(2**63), "real": 0.1, "no": False, "list": [1, 2]}
WANT_ATTRIBUTES = {
    "text": {"stringValue": TEXT},
    "int": {"intValue": "-9223372036854775808"},
    "real": {"doubleValue": 0.1},
    "no": {"boolValue": False},
    "list": {"arrayValue": {"values": [{"intValue": "1"}, {"intValue": "2"}]}},
}
RECORD_TYPES = {
    "traces": ("trace", "Span"),
    "metrics": ("metric", "Metric"),
    "logs": ("log", "LogRecord"),
}


def send(endpoint):
    """Exports two spans, three metrics and two logs; returns the spans' contexts."""

    def exporter(kind, signal):
        return kind(f"{endpoint}/v1/{signal}", compression=Compression.Gzip)

    resource = Resource({"service.name": "checkout"})
    tracers = TracerProvider(resource=resource)
    tracers.add_span_processor(BatchSpanProcessor(exporter(OTLPSpanExporter, "traces")))
    loggers = LoggerProvider(resource=resource)
    loggers.add_log_record_processor(
        BatchLogRecordProcessor(exporter(OTLPLogExporter, "logs"))
    )
    reader = PeriodicExportingMetricReader(exporter(OTLPMetricExporter, "metrics"))
    meters = MeterProvider([reader], resource)

    tracer = tracers.get_tracer("shop", "1.2")
    parent = tracer.start_span(
        "GET /cart", kind=trace.SpanKind.SERVER, attributes=ATTRIBUTES, start_time=START
    )
    inside = trace.set_span_in_context(parent)
    child = tracer.start_span(
        "query", inside, links=[trace.Link(parent.get_span_context())]
    )
    child.add_event("retry", timestamp=START + 1)
    child.set_status(trace.StatusCode.ERROR, "timed out")
    child.end()
    parent.end(START + 2)

    logger = loggers.get_logger("shop", "1.2")
    logger.emit(
        timestamp=START,
        context=inside,
        severity_number=SeverityNumber.WARN,
        severity_text="WARN",
        body=TEXT,
        attributes=ATTRIBUTES,
    )
    logger.emit(severity_text="INFO", body={"raw": b"\x00\xff"})

    meter = meters.get_meter("shop", "1.2")
    meter.create_counter("orders", "{order}").add(2**53 + 1, ATTRIBUTES)
    meter.create_gauge("load").set(0.75)
    latency = meter.create_histogram(
        "latency", explicit_bucket_boundaries_advisory=[1, 10]
    )
    for value in (0.5, 20, 30):
        latency.record(value)

    for provider in (tracers, loggers, meters):
        provider.shutdown()
    return parent.get_span_context(), child.get_span_context()


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    """Makes the classes of proto/ importable."""
    out, source = tmp_path_factory.mktemp("generated"), sinkdev.ROOT / "proto"
    protoc = [
        sys.executable,
        "-m",
        "grpc_tools.protoc",
        f"-I{source}",
        f"--python_out={out}",
    ]
    files = [
        *source.glob("redpanda/otel/v1/*.proto"),
        *source.glob("otelsink/table/v1/*.proto"),
    ]
    subprocess.run([*protoc, *files], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(out)
        yield


@pytest.fixture(scope="module")
def classes(generated):
    """Each signal's record class."""
    return {
        signal: getattr(importlib.import_module(f"redpanda.otel.v1.{file}_pb2"), name)
        for signal, (file, name) in RECORD_TYPES.items()
    }


@pytest.fixture(
    scope="module", params=["schema-registry-json", "schema-registry-protobuf"]
)
def record_format(request):
    return request.param


@pytest.fixture(scope="module", params=["{topic}", "{topic}-value"])
def sink(request, sinkdev_binary, record_format):
    """The second also shows that librdkafka reads the sink's zstd."""
    flags = [f"--format={record_format}", f"--schema-subject={request.param}"]
    if request.param == "{topic}-value":
        flags.append("--compression=zstd")
    with sinkdev.listening(sinkdev_binary, *flags) as addresses:
        yield addresses


@pytest.fixture(scope="module")
def sent(sink):
    return send(sink.otlp)


@pytest.fixture
def read(sink, sent, record_format, classes):
    """Gives a signal's (key, record) pairs, with the records spelled as in JSON."""
    registry = SchemaRegistryClient({"url": sink.registry})

    def decode(signal, message):
        context = SerializationContext(message.topic(), MessageField.VALUE)
        if record_format == "schema-registry-json":
            record = JSONDeserializer(None, schema_registry_client=registry)(
                message.value(), context
            )
        else:
            deserialize = ProtobufDeserializer(
                classes[signal], schema_registry_client=registry
            )
            record = MessageToDict(
                deserialize(message.value(), context), use_integers_for_enums=True
            )
        assert attributes(record["resource"]) == {
            "service.name": {"stringValue": "checkout"}
        }
        assert record["scope"] == {"name": "shop", "version": "1.2"}
        return message.key(), record

    return lambda signal: [
        decode(signal, m) for m in topics.read_all(sink.broker, f"otel-{signal}")
    ]


def attributes(holder):
    return {pair["key"]: pair["value"] for pair in holder["attributes"]}


def ids(context):
    return {
        "traceId": b64encode(context.trace_id.to_bytes(16)).decode(),
        "spanId": b64encode(context.span_id.to_bytes(8)).decode(),
    }


def assert_has(record, **want):
    assert {name: record.get(name) for name in want} == want


def test_spans(read, sent):
    (parent_key, parent), (child_key, child) = sorted(
        read("traces"), key=lambda pair: pair[1]["name"]
    )
    assert [parent_key, child_key] == [
        b"%032x/%016x" % (c.trace_id, c.span_id) for c in sent
    ]
    assert_has(
        parent,
        **ids(sent[0]),
        name="GET /cart",
        kind=2,
        parentSpanId=None,
        startTimeUnixNano=str(START),
        endTimeUnixNano=str(START + 2),
    )
    assert attributes(parent) == WANT_ATTRIBUTES
    assert_has(
        child,
        **ids(sent[1]),
        name="query",
        parentSpanId=parent["spanId"],
        status={"code": 2, "message": "timed out"},
        events=[{"name": "retry", "timeUnixNano": str(START + 1)}],
    )
    [link] = child["links"]
    assert_has(link, **ids(sent[0]))


def test_metrics(read):
    keys, records = zip(*sorted(read("metrics"), key=lambda pair: pair[0]), strict=True)
    assert keys == (b"latency", b"load", b"orders")
    latency, load, orders = records
    [point] = latency["histogram"]["dataPoints"]
    assert_has(
        point,
        count="3",
        sum=50.5,
        min=0.5,
        max=30,
        explicitBounds=[1, 10],
        bucketCounts=["1", "0", "2"],
    )
    [point] = load["gauge"]["dataPoints"]
    assert point["asDouble"] == 0.75
    assert_has(orders, name="orders", unit="{order}")
    assert_has(orders["sum"], isMonotonic=True, aggregationTemporality=2)
    [point] = orders["sum"]["dataPoints"]
    assert point["asInt"] == str(2**53 + 1)
    assert attributes(point) == WANT_ATTRIBUTES


def test_logs(read, sent):
    keys, (info, warning) = zip(
        *sorted(read("logs"), key=lambda pair: pair[1]["severityText"]), strict=True
    )
    assert keys == (None, None)
    assert_has(
        warning,
        **ids(sent[0]),
        timeUnixNano=str(START),
        severityNumber=13,
        severityText="WARN",
        body={"stringValue": TEXT},
    )
    assert attributes(warning) == WANT_ATTRIBUTES
    assert info["body"] == {
        "kvlistValue": {"values": [{"key": "raw", "value": {"bytesValue": "AP8="}}]}
    }


def test_table_rows(sinkdev_binary, record_format, generated):
    is_json = record_format == "schema-registry-json"
    int64 = int if is_json else str  # MessageToDict quotes them

    def rows(signal, name, order):
        registry = SchemaRegistryClient({"url": sink.registry})
        module = importlib.import_module(f"otelsink.table.v1.{name.lower()}_pb2")
        deserialize = (
            JSONDeserializer(None, schema_registry_client=registry)
            if is_json
            else ProtobufDeserializer(
                getattr(module, f"{name}Row"), schema_registry_client=registry
            )
        )
        found = [
            deserialize(m.value(), SerializationContext(m.topic(), MessageField.VALUE))
            for m in topics.read_all(sink.broker, f"otel-{signal}")
        ]
        if not is_json:
            found = [MessageToDict(m, preserving_proto_field_name=True) for m in found]
        return sorted(found, key=lambda row: row[order])

    with sinkdev.listening(
        sinkdev_binary, f"--format={record_format}", "--layout=table"
    ) as sink:
        context, _ = send(sink.otlp)
        parent, child = rows("traces", "Span", "name")
        latency, load, orders = rows("metrics", "Metric", "name")
        info, warning = rows("logs", "Log", "severity_text")

    time = "2023-11-14T22:13:20.000000001Z"
    shared = {
        "service_name": "checkout",
        "trace_id": f"{context.trace_id:032x}",
        "attributes": {
            "text": TEXT,
            "int": str(-(2**63)),
            "real": "0.1",
            "no": "false",
            "list": "[1,2]",
        },
    }
    assert_has(parent, **shared, kind="SERVER", start_time=time, duration_ns=int64(2))
    assert_has(child, parent_span_id=f"{context.span_id:016x}", status_code="ERROR")
    assert latency["buckets"] == [
        {"upper_bound": 1, "count": int64(1)},
        {"upper_bound": 10, "count": int64(0)},
        {"count": int64(2)},
    ]
    assert_has(load, type="gauge", value=0.75, value_int=None)
    assert_has(orders, type="sum", value_int=int64(2**53 + 1))
    assert_has(warning, **shared, time=time, severity="WARN", body=TEXT)
    assert info["body"] == '{"raw":"AP8="}'
