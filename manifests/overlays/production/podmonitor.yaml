apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: otelsink
spec:
  selector:
    matchLabels:
      app.kubernetes.io/component: vertex
      numaflow.numaproj.io/pipeline-name: otelsink
  podMetricsEndpoints:
    - port: sink-metrics
      interval: 30s
      relabelings:
        # The alerts and the dashboard select on this.
        - {action: replace, targetLabel: job, replacement: otelsink}
    - port: source-metrics
      interval: 30s
      relabelings:
        - {action: replace, targetLabel: job, replacement: otelsink-source}
