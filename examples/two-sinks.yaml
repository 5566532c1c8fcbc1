# OTLP/HTTP in, and every payload to two sinks: flat rows for analytics, and OTLP
# batches for Jaeger's or the Collector's Kafka receiver. Each sink has its own
# buffer and dead letters, and the source waits while either buffer is full.
# Replace kafka:9092 and trace-backend:4317. To feed the source, point
# collector.yaml at the address below.
apiVersion: numaflow.numaproj.io/v1alpha1
kind: InterStepBufferService
metadata:
  name: otelsink-two
spec:
  jetstream:
    # Must be a version that the controller's configuration lists.
    version: latest
    replicas: 3
    # The source answers 200 once a message is here, so it has to survive a restart.
    persistence: {volumeSize: 40Gi}
    # The default, 1 MiB, is below the source's limit of 2 MiB a body, and a
    # message in between would be retried for ever.
    settings: |
      max_payload: 4194304
    # A work queue keeps a message until the sink has taken it, and no longer.
    # The default keeps delivered ones too, which fills the volume, and discards
    # undelivered ones after 72 hours.
    bufferConfig: |
      stream:
        retention: 2
        maxAge: 0s
    containerTemplate:
      resources:
        requests: {cpu: 100m, memory: 256Mi}
        limits: {memory: 1Gi}
---
apiVersion: numaflow.numaproj.io/v1alpha1
kind: Pipeline
metadata:
  name: otelsink-two
spec:
  interStepBufferServiceName: otelsink-two
  watermark: {disabled: true}
  limits:
    # Numaflow counts messages, not bytes, and each of these is a whole export.
    readBatchSize: 50
    readTimeout: 100ms
    # The source waits once 80% of these are taken. That many of its largest
    # bodies, for each sink, fit the volume above.
    bufferMaxLength: 10000
  vertices:
    - name: in
      # Fixed, as a source that is scaled down answers 500, which senders do not retry.
      scale: {min: 1, max: 1}
      # One user for every container, so that Numaflow's can open the sink's socket.
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containerTemplate:
        env:
          - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://trace-backend:4317"}
        resources:
          requests: {cpu: 100m, memory: 256Mi}
          limits: {memory: 1Gi}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
      source:
        # Served at https://otelsink-two-in:8443/vertices/in
        http: {service: true}
    - name: rows
      # At zero replicas there would be no metrics to alert on.
      scale: {min: 1, max: 4}
      # One user for every container, so that Numaflow's can open the sink's socket.
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containerTemplate:
        env:
          - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://trace-backend:4317"}
        resources:
          requests: {cpu: 100m, memory: 256Mi}
          limits: {memory: 1Gi}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
      sink:
        retryStrategy:
          backoff: {interval: 500ms, factor: 2, cap: 10s, jitter: 0.2}
          onFailure: retry
        udsink:
          container:
            image: otelsink
            imagePullPolicy: IfNotPresent
            env:
              - {name: OTELSINK_BROKERS, value: "kafka:9092"}
              - {name: OTELSINK_LAYOUT, value: table}
              - {name: OTELSINK_TRACES_TOPIC, value: otel-span-rows}
              - {name: OTELSINK_METRICS_TOPIC, value: otel-metric-rows}
              - {name: OTELSINK_LOGS_TOPIC, value: otel-log-rows}
              - {name: OTELSINK_DEAD_LETTER_TOPIC, value: otel-rows-dead-letter}
              # containerTemplate.env does not reach this container.
              - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://trace-backend:4317"}
            ports:
              - {name: sink-metrics, containerPort: 9464}
            resources:
              requests: {cpu: 250m, memory: 256Mi}
              limits: {memory: 1Gi}
            securityContext:
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities: {drop: [ALL]}
    - name: batches
      # At zero replicas there would be no metrics to alert on.
      scale: {min: 1, max: 4}
      # One user for every container, so that Numaflow's can open the sink's socket.
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containerTemplate:
        env:
          - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://trace-backend:4317"}
        resources:
          requests: {cpu: 100m, memory: 256Mi}
          limits: {memory: 1Gi}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
      sink:
        retryStrategy:
          backoff: {interval: 500ms, factor: 2, cap: 10s, jitter: 0.2}
          onFailure: retry
        udsink:
          container:
            image: otelsink
            imagePullPolicy: IfNotPresent
            env:
              - {name: OTELSINK_BROKERS, value: "kafka:9092"}
              - {name: OTELSINK_LAYOUT, value: batch}
              - {name: OTELSINK_FORMAT, value: protobuf}
              - {name: OTELSINK_TRACES_TOPIC, value: otlp_spans}
              - {name: OTELSINK_METRICS_TOPIC, value: otlp_metrics}
              - {name: OTELSINK_LOGS_TOPIC, value: otlp_logs}
              - {name: OTELSINK_DEAD_LETTER_TOPIC, value: otlp_dead_letter}
              # containerTemplate.env does not reach this container.
              - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://trace-backend:4317"}
            ports:
              - {name: sink-metrics, containerPort: 9464}
            resources:
              requests: {cpu: 250m, memory: 256Mi}
              limits: {memory: 1Gi}
            securityContext:
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities: {drop: [ALL]}
  edges:
    - {from: in, to: rows}
    - {from: in, to: batches}
