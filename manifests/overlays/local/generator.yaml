# A second source, beside the OTLP one, that sends the same span every second.
- op: add
  path: /spec/vertices/-
  value:
    name: generator
    scale: {min: 1, max: 1}
    containerTemplate:
      envFrom:
        - configMapRef: {name: otelsink-tracing}
    source:
      generator:
        rpu: 1
        duration: 1s
        # OTLP/JSON in base64: the span "GET /cart" of the service "demo".
        valueBlob: eyJyZXNvdXJjZVNwYW5zIjpbeyJyZXNvdXJjZSI6eyJhdHRyaWJ1dGVzIjpbeyJrZXkiOiJzZXJ2aWNlLm5hbWUiLCJ2YWx1ZSI6eyJzdHJpbmdWYWx1ZSI6ImRlbW8ifX1dfSwic2NvcGVTcGFucyI6W3sic3BhbnMiOlt7InRyYWNlSWQiOiI3ZDNmMWM5YTUyZTg0YjA2YTFjNGU5ZjIwYjZkOGEzNSIsInNwYW5JZCI6IjNlOTFiN2MwNWEyZDZmNDgiLCJuYW1lIjoiR0VUIC9jYXJ0Iiwia2luZCI6Miwic3RhcnRUaW1lVW5peE5hbm8iOiIxNzY3MjI1NjAwMDAwMDAwMDAwIiwiZW5kVGltZVVuaXhOYW5vIjoiMTc2NzIyNTYwMDAyNTAwMDAwMCJ9XX1dfV19
- op: add
  path: /spec/edges/-
  value: {from: generator, to: out}
