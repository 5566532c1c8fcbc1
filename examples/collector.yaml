# For those who run an OpenTelemetry Collector anyway: a configuration that feeds
# the production overlay. Without TLS, use http:// and remove tls and headers.
# Older Collectors call the exporter otlphttp.
receivers:
  otlp:
    protocols:
      grpc: {endpoint: "${env:POD_IP:-localhost}:4317"}
      http: {endpoint: "${env:POD_IP:-localhost}:4318"}

processors:
  memory_limiter: {check_interval: 1s, limit_percentage: 80, spike_limit_percentage: 20}

exporters:
  otlp_http:
    endpoint: https://otelsink.otelsink.svc:4318
    # The CA that signed the source's certificate.
    tls: {ca_file: /etc/otelsink/ca.crt}
    headers: {authorization: "Bearer ${env:INGEST_TOKEN}"}
    retry_on_failure: {max_elapsed_time: 0s}
    sending_queue:
      sizer: bytes
      queue_size: 67108864
      block_on_overflow: true
      batch: {sizer: bytes, min_size: 262144, flush_timeout: 1s}

service:
  pipelines:
    traces: {receivers: [otlp], processors: [memory_limiter], exporters: [otlp_http]}
    metrics: {receivers: [otlp], processors: [memory_limiter], exporters: [otlp_http]}
    logs: {receivers: [otlp], processors: [memory_limiter], exporters: [otlp_http]}
