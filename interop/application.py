"""An application that emits one span, metric and log through default exporters."""

import os
from importlib import import_module
from typing import Any

from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor


def exporter(module: str, name: str) -> Any:
    """Makes an exporter for the protocol. It reads the other OTEL_* variables."""
    transport = os.environ["OTEL_EXPORTER_OTLP_PROTOCOL"].split("/")[0]
    package = f"opentelemetry.exporter.otlp.proto.{transport}"
    return getattr(import_module(f"{package}.{module}"), name)()


def main() -> None:
    tracers = TracerProvider()
    spans = exporter("trace_exporter", "OTLPSpanExporter")
    tracers.add_span_processor(BatchSpanProcessor(spans))
    tracers.get_tracer("shop").start_span("GET /cart").end()
    tracers.shutdown()

    metrics = exporter("metric_exporter", "OTLPMetricExporter")
    meters = MeterProvider([PeriodicExportingMetricReader(metrics)])
    meters.get_meter("shop").create_counter("carts").add(3)
    meters.shutdown()

    loggers = LoggerProvider()
    logs = exporter("log_exporter", "OTLPLogExporter")
    loggers.add_log_record_processor(BatchLogRecordProcessor(logs))
    loggers.get_logger("shop").emit(body="naïve 🛒")
    loggers.shutdown()


if __name__ == "__main__":
    main()
