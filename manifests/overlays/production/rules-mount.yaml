# The sink reads its rules at the start. The ConfigMap's name has a hash of them, so a change restarts it.
- op: add
  path: /spec/vertices/1/volumes/-
  value: {name: rules, configMap: {name: otelsink-rules}}
- op: add
  path: /spec/vertices/1/sink/udsink/container/volumeMounts/-
  value: {name: rules, mountPath: /etc/otelsink/rules, readOnly: true}
