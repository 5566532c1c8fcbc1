# Tells kustomize where a Pipeline names images and ConfigMaps.
images:
  - {kind: Pipeline, path: spec/vertices/source/udsource/container/image}
  - {kind: Pipeline, path: spec/vertices/sink/udsink/container/image}
nameReference:
  - kind: ConfigMap
    fieldSpecs:
      - {kind: Pipeline, path: spec/vertices/containerTemplate/envFrom/configMapRef/name}
      - {kind: Pipeline, path: spec/vertices/source/udsource/container/envFrom/configMapRef/name}
      - {kind: Pipeline, path: spec/vertices/sink/udsink/container/envFrom/configMapRef/name}
      - {kind: Pipeline, path: spec/vertices/volumes/configMap/name}
