# Edit the image here, settings.env and rules.yaml. docs/deploy.md makes the three Secrets.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: otelsink
resources: [../../base, podmonitor.yaml, alerts.yaml]
images:
  - {name: otelsink, newName: example.com/platform/otelsink, newTag: v1}
configMapGenerator:
  - name: otelsink-settings
    behavior: merge
    envs: [settings.env]
  - name: otelsink-source
    behavior: merge
    envs: [source.env]
  - name: otelsink-rules
    files: [rules.yaml]
  - name: otelsink-tracing
    behavior: merge
    literals: ["OTEL_EXPORTER_OTLP_ENDPOINT=http://trace-backend:4317"]
  - name: otelsink-dashboard
    files: [otelsink.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      labels: {grafana_dashboard: "1"}
patches:
  - target: {kind: Pipeline}
    path: secrets.yaml
  - target: {kind: Pipeline}
    path: rules-mount.yaml
