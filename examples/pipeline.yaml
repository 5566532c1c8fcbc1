# OTLP in, at otelsink:4317 (gRPC) and otelsink:4318 (HTTP), and one Kafka record
# per span, metric or log out. A buffer holds the data while Kafka is down.
# Replace kafka:9092 and trace-backend:4317.
apiVersion: numaflow.numaproj.io/v1alpha1
kind: InterStepBufferService
metadata:
  name: otelsink
spec:
  jetstream:
    # Must be a version that the controller's configuration lists.
    version: latest
    replicas: 3
    # The source answers success once a message is here, so it has to survive a restart.
    persistence: {volumeSize: 20Gi}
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
  name: otelsink
spec:
  interStepBufferServiceName: otelsink
  watermark: {disabled: true}
  limits:
    # Numaflow counts messages, not bytes, and each of these is a whole export.
    readBatchSize: 50
    readTimeout: 100ms
    # The source waits once 80% of these are taken. That many of its largest
    # messages fit the volume above.
    bufferMaxLength: 10000
  vertices:
    - name: in
      # At zero replicas nothing would listen for senders.
      scale: {min: 1, max: 4}
      limits:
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
    - name: out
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
    - {from: in, to: out}
---
apiVersion: v1
kind: Service
metadata:
  name: otelsink
spec:
  selector:
    app.kubernetes.io/component: vertex
    numaflow.numaproj.io/pipeline-name: otelsink
    numaflow.numaproj.io/vertex-name: in
  ports:
    - {name: otlp-grpc, port: 4317}
    - {name: otlp-http, port: 4318}
