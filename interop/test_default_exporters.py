"""The Python and Node SDKs deliver to the source, given only its address."""

import json
import os
import socket
import subprocess
import sys

import pytest

import sinkdev
import topics

HERE = sinkdev.ROOT / "interop"
APPLICATIONS = {
    "python": [sys.executable, HERE / "application.py"],
    "node": ["node", HERE / "node" / "application.js"],
}


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


@pytest.mark.parametrize(
    ("language", "protocol"),
    [
        ("python", "grpc"),
        ("python", "http/protobuf"),
        ("node", "grpc"),
        ("node", "http/protobuf"),
        ("node", "http/json"),
    ],
)
def test_all_signals_arrive(sinkdev_binary, language, protocol):
    grpc = free_address()
    flags = "--format=json", f"--otlp-grpc-addr={grpc}"
    with sinkdev.listening(sinkdev_binary, *flags) as sink:
        settings = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": (
                f"http://{grpc}" if protocol == "grpc" else sink.otlp
            ),
            "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
            "OTEL_LOG_LEVEL": "warn",
        }
        ran = subprocess.run(
            APPLICATIONS[language],
            env=os.environ | settings,
            capture_output=True,
            check=False,
            encoding="utf-8",
            timeout=4 * sinkdev.WAIT_SECONDS,
        )
        # An SDK only logs an answer that it cannot read.
        assert (ran.returncode, ran.stdout + ran.stderr) == (0, "")
        [span], [metric], [log] = (
            [json.loads(m.value()) for m in topics.read_all(sink.broker, f"otel-{s}")]
            for s in ("traces", "metrics", "logs")
        )

    assert span["name"] == "GET /cart"
    assert metric["name"] == "carts"
    [point] = metric["sum"]["dataPoints"]
    assert float(point.get("asInt") or point["asDouble"]) == 3
    assert log["body"] == {"stringValue": "naïve 🛒"}
