# Numaflow's probes pass throughout a Kafka outage, so only these show one.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: otelsink
spec:
  groups:
    - name: otelsink
      rules:
        - alert: OtelsinkNotDelivering
          expr: |
            sum by (namespace, pod) (rate(otelsink_messages_total{outcome="failed"}[2m])) > 0
            unless sum by (namespace, pod) (rate(otelsink_messages_total{outcome="written"}[2m])) > 0
          for: 3m
          labels: {severity: critical}
          annotations:
            summary: Every write fails. The sink's log names the cause.
        - alert: OtelsinkDown
          expr: up{job="otelsink"} == 0 or absent(up{job="otelsink"})
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: The sink is not running, or is not being scraped.
        - alert: OtelsinkWritesFailing
          expr: sum by (namespace, pod) (rate(otelsink_messages_total{outcome="failed"}[5m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Writes keep failing and being retried. The sink's log names the cause.
        - alert: OtelsinkIdle
          expr: time() - max by (namespace) (otelsink_last_success_timestamp_seconds) > 900
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: No replica has delivered anything lately. Check the senders and the source.
        - alert: OtelsinkDeadLettersUnwritable
          expr: otelsink_dead_letters_writable == 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Dead letters cannot be written, so one invalid payload would stall the sink.
        - alert: OtelsinkDeadLetters
          expr: sum by (namespace, reason) (increase(otelsink_dead_letters_total[15m])) > 0
          labels: {severity: warning}
          annotations:
            summary: Input was set aside. Run sink dead-letters list.
        - alert: OtelsinkDropping
          expr: sum by (namespace, reason) (increase(otelsink_dropped_total[15m])) > 0
          labels: {severity: warning}
          annotations:
            summary: Input was discarded under OTELSINK_ON_INVALID=drop or OTELSINK_DEAD_LETTER_PAYLOADS=omit.
        - alert: OtelsinkSlowAcknowledgements
          expr: histogram_quantile(0.99, sum by (namespace, le) (rate(otelsink_ack_latency_seconds_bucket[5m]))) > 5
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Kafka takes over 5 s to acknowledge the slowest writes.
    - name: otelsink-source
      rules:
        - alert: OtelsinkSourceDown
          expr: up{job="otelsink-source"} == 0 or absent(up{job="otelsink-source"})
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: The source is not running, or is not being scraped.
        - alert: OtelsinkSourceDisconnected
          expr: otelsink_source_connected == 0
          for: 3m
          labels: {severity: critical}
          annotations:
            summary: Numaflow is not reading from the source, so senders are turned away. Read the numa container's log.
        - alert: OtelsinkSourceBacklogged
          expr: sum by (namespace) (rate(otelsink_source_requests_total{outcome=~"queue_full|timeout|abandoned|nacked"}[2m])) > 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: Senders keep having to try again, and will drop data. Check the sink and the buffer.
        - alert: OtelsinkSourceRefusing
          expr: sum by (namespace, outcome) (rate(otelsink_source_requests_total{outcome=~"too_large|unauthenticated|bad_request"}[15m])) > 0
          labels: {severity: warning}
          annotations:
            summary: Requests were refused for good, and their senders have dropped them.
