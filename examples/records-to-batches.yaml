# Reads topics of records, the sink's or Redpanda's in any format, and writes OTLP
# batches to the topics that the Collector's Kafka receiver reads by default.
# Replace kafka:9092, in both places, and trace-backend:4317.
apiVersion: numaflow.numaproj.io/v1alpha1
kind: MonoVertex
metadata:
  name: otelsink-batches
spec:
  # At zero replicas there would be no metrics to alert on.
  scale: {min: 1, max: 3}
  limits:
    # Each message is a single span, metric or log.
    readBatchSize: 500
    readTimeout: 100ms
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
    kafka:
      brokers: ["kafka:9092"]
      topic: otel-traces,otel-metrics,otel-logs
      consumerGroup: otelsink-batches
      # The source exits if a topic is missing, so the first line has the broker
      # create it. Where brokers do not, create all three or list fewer. Without
      # the second, the source sleeps for most of the time that it has a backlog.
      config: |
        allow.auto.create.topics: true
        fetch.queue.backoff.ms: 10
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
          - {name: OTELSINK_INPUT, value: records}
          - {name: OTELSINK_LAYOUT, value: batch}
          - {name: OTELSINK_FORMAT, value: protobuf}
          # These must differ from the source's topics.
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
