# The Pipeline example, with its variables in three ConfigMaps for overlays to
# fill. Their names carry a hash, so a change replaces the pods.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../examples]
configurations: [fields.yaml]
configMapGenerator:
  - name: otelsink-settings
    literals: ["OTELSINK_BROKERS=kafka:9092"]
  # Read by the source. Empty means plain text and no token.
  - name: otelsink-source
  # Read by Numaflow's containers and the sink. Empty leaves tracing off.
  - name: otelsink-tracing
patches:
  - target: {kind: Pipeline}
    path: environment.yaml
