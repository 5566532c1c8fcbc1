- {op: test, path: /spec/vertices/0/name, value: in}
- {op: test, path: /spec/vertices/1/name, value: out}
- {op: remove, path: /spec/vertices/0/containerTemplate/env}
- {op: remove, path: /spec/vertices/1/containerTemplate/env}
- {op: remove, path: /spec/vertices/1/sink/udsink/container/env}
- op: add
  path: /spec/vertices/0/containerTemplate/envFrom
  value: [configMapRef: {name: otelsink-tracing}]
- op: add
  path: /spec/vertices/1/containerTemplate/envFrom
  value: [configMapRef: {name: otelsink-tracing}]
- op: add
  path: /spec/vertices/1/sink/udsink/container/envFrom
  value:
    - configMapRef: {name: otelsink-tracing}
    - configMapRef: {name: otelsink-settings}
- op: add
  path: /spec/vertices/0/source/udsource/container/envFrom
  value: [configMapRef: {name: otelsink-source}]
