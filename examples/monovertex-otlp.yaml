# OTLP in, at otelsink:4317 (gRPC) and otelsink:4318 (HTTP), and one Kafka record
# per span, metric or log out. There is no buffer: success means that Kafka has
# every item. Use this or pipeline.yaml, as their Services have the same name.
# Replace kafka:9092 and trace-backend:4317.
apiVersion: numaflow.numaproj.io/v1alpha1
kind: MonoVertex
metadata:
  name: otelsink
spec:
  # At zero replicas nothing would listen for senders.
  scale: {min: 1, max: 3}
  limits:
    # Numaflow counts messages, not bytes, and each of these is a whole export.
    readBatchSize: 50
    # Senders wait for their answer, and a part-filled batch waits this long.
    readTimeout: 1ms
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
    udsource:
      container:
        image: otelsink
        imagePullPolicy: IfNotPresent
        ports:
          - {name: otlp-grpc, containerPort: 4317}
          - {name: otlp-http, containerPort: 4318}
          - {name: source-metrics, containerPort: 9465}
        resources:
          requests: {cpu: 100m, memory: 128Mi}
          # A request may take a sixteenth of this, and all that wait a quarter.
          limits: {memory: 512Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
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
---
apiVersion: v1
kind: Service
metadata:
  name: otelsink
spec:
  selector:
    app.kubernetes.io/component: mono-vertex
    numaflow.numaproj.io/mono-vertex-name: otelsink
  ports:
    - {name: otlp-grpc, port: 4317}
    - {name: otlp-http, port: 4318}
