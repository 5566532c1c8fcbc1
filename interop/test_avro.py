"""Confluent's Avro deserializer reads rows with only the registry."""

import json
import subprocess
import urllib.request
from datetime import UTC, datetime, timedelta

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext

import sinkdev
from topics import read_all

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
SAMPLES = sinkdev.ROOT / "cmd" / "sinkdev" / "sample"


def as_json_row(value):
    """Spells a decoded row as the json format does, checking each time on the way."""
    if isinstance(value, list):
        return [as_json_row(element) for element in value]
    if not isinstance(value, dict):
        return value
    row = {}
    for name, column in value.items():
        if isinstance(column, datetime):
            nanos = value[f"{name}_unix_nano"]
            assert column == EPOCH + timedelta(milliseconds=nanos // 10**6)
            fraction = f".{nanos % 10**9:09}".rstrip("0").rstrip(".")
            row[name] = f"{column:%Y-%m-%dT%H:%M:%S}{fraction}Z"
        elif column not in (None, [], {}) and not name.endswith("_unix_nano"):
            row[name] = as_json_row(column)
    return row


def in_order(rows):
    return sorted(rows, key=lambda row: json.dumps(row, sort_keys=True))


@pytest.mark.parametrize("signal", ["traces", "metrics", "logs"])
def test_avro_rows_equal_json_rows(sinkdev_binary, signal):
    sample = SAMPLES / f"{signal}.json"
    command = [sinkdev_binary, "--json", "--layout=table", sample]
    lines = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    want = [json.loads(line) for line in lines.splitlines()]

    flags = ["--layout=table", "--format=schema-registry-avro"]
    with sinkdev.listening(sinkdev_binary, *flags) as at:
        request = urllib.request.Request(
            f"{at.otlp}/v1/{signal}",
            sample.read_bytes(),
            {"Content-Type": "application/json"},
        )
        urllib.request.urlopen(request, timeout=sinkdev.WAIT_SECONDS).close()
        topic = f"otel-{signal}"
        context = SerializationContext(topic, MessageField.VALUE)
        deserialize = AvroDeserializer(SchemaRegistryClient({"url": at.registry}))
        got = [deserialize(m.value(), context) for m in read_all(at.broker, topic)]

    assert want
    assert in_order(as_json_row(got)) == in_order(want)
