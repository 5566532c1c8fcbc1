# The sink behind Numaflow's own HTTP source.
apiVersion: numaflow.numaproj.io/v1alpha1
kind: InterStepBufferService
metadata: {name: otelsink}
spec:
  jetstream:
    # That source takes bodies of up to 2 MiB, and does not cut them.
    settings: "max_payload: 4194304"
---
apiVersion: numaflow.numaproj.io/v1alpha1
kind: Pipeline
metadata: {name: otelsink}
spec:
  limits: {readBatchSize: 50, readTimeout: 100ms}
  vertices:
    - name: in
      containerTemplate:
        env: [&tracing {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://trace-backend:4317"}]
      source:
        http: {service: true}
    - name: out
      containerTemplate:
        env: [*tracing]
      sink:
        retryStrategy:
          backoff: {interval: 500ms, factor: 2, cap: 10s, jitter: 0.2}
          onFailure: retry
        udsink:
          container:
            image: otelsink
            env: [*tracing, {name: OTELSINK_BROKERS, value: "kafka:9092"}]
  edges:
    - {from: in, to: out}
