# A starting point; see docs/rules.md. Try a change on your own data before you deploy it:
#   go run ./cmd/sinkdev --rules-file rules.yaml --dead-letter-payloads keep traces.pb
- name: credential-attributes
  remove:
    - "*authorization"
    - "*cookie"
    - "*password"
    - "*secret"
    - "*api-key"
    - "*api_key"
- name: credentials-in-text
  mask: [bearer, jwt]
- name: email-addresses
  mask: [email]
# Dropping a span leaves its children without a parent, so check that these have none.
# - name: health-checks
#   signal: traces
#   when: attributes["url.path"] in ["/healthz", "/readyz", "/livez"]
#   drop: true
