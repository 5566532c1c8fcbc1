# Files, and no subPath, so that a rotated Secret reaches the running containers.
# The source's certificate, and the bearer token that senders must present.
- op: add
  path: /spec/vertices/0/volumes
  value:
    - name: source-tls
      secret:
        secretName: otelsink-tls
        defaultMode: 288 # 0440: the pod's fsGroup may read
        items:
          - {key: tls.crt, path: tls.crt}
          - {key: tls.key, path: tls.key}
    - name: ingest-token
      secret:
        secretName: otelsink-ingest
        defaultMode: 288
        items:
          - {key: token, path: token}
- op: add
  path: /spec/vertices/0/source/udsource/container/volumeMounts
  value:
    - {name: source-tls, mountPath: /etc/otelsink/tls, readOnly: true}
    - {name: ingest-token, mountPath: /etc/otelsink/ingest, readOnly: true}
# The sink's credentials for Kafka.
- op: add
  path: /spec/vertices/1/volumes
  value:
    - name: kafka-credentials
      secret:
        secretName: otelsink-kafka
        defaultMode: 288 # 0440: the pod's fsGroup may read
        items:
          - {key: ca.crt, path: ca.crt}
          - {key: password, path: password}
- op: add
  path: /spec/vertices/1/sink/udsink/container/volumeMounts
  value:
    - {name: kafka-credentials, mountPath: /etc/otelsink/kafka, readOnly: true}
