# For promtool. manifests/check puts the built rules beside this file.
rule_files: [rules.yaml]
evaluation_interval: 30s
tests:
  - name: a Kafka outage on one replica, from minute 10 to 20
    interval: 1m
    input_series:
      - {series: 'up{job="otelsink",pod="a"}', values: 1x30}
      - {series: 'up{job="otelsink-source",pod="in"}', values: 1x30}
      - {series: 'otelsink_messages_total{pod="a",outcome="written"}', values: 0+60x10 600x9 660+60x9}
      - {series: 'otelsink_messages_total{pod="a",outcome="failed"}', values: 0x10 2+2x9 20x9}
      - {series: 'otelsink_messages_total{pod="b",outcome="written"}', values: 0+60x30}
      - {series: 'otelsink_messages_total{pod="b",outcome="failed"}', values: 0x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 9m, exp_samples: []}
      - expr: &firing count by (alertname, pod) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples: [{labels: '{alertname="OtelsinkNotDelivering",pod="a"}', value: 1}]
      - {expr: ALERTS, eval_time: 28m, exp_samples: []}

  - name: one failed batch alerts nobody
    interval: 1m
    input_series:
      - {series: 'up{job="otelsink",pod="a"}', values: 1x30}
      - {series: 'up{job="otelsink-source",pod="in"}', values: 1x30}
      - {series: 'otelsink_messages_total{pod="a",outcome="written"}', values: 0+60x5 300x20}
      - {series: 'otelsink_messages_total{pod="a",outcome="failed"}', values: 0x4 50x21}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[25m])', eval_time: 25m, exp_samples: []}

  - name: no sink is scraped
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x10}
      - {series: 'up{job="otelsink-source",pod="in"}', values: 1x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="OtelsinkDown"}', value: 1}]

  - name: nothing ever succeeds, and dead letters cannot be written
    interval: 1m
    input_series:
      - {series: 'up{job="otelsink",pod="a"}', values: 1x40}
      - {series: 'up{job="otelsink-source",pod="in"}', values: 1x40}
      - {series: 'otelsink_last_success_timestamp_seconds{pod="a"}', values: 0x40}
      - {series: 'otelsink_dead_letters_writable{pod="a"}', values: 0x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="OtelsinkIdle"}', value: 1}
          - {labels: '{alertname="OtelsinkDeadLettersUnwritable",pod="a"}', value: 1}

  - name: a single dead letter
    interval: 1m
    input_series:
      - {series: 'up{job="otelsink",pod="a"}', values: 1x10}
      - {series: 'up{job="otelsink-source",pod="in"}', values: 1x10}
      - {series: 'otelsink_dead_letters_total{pod="a",reason="too_deep"}', values: 0x4 1x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 7m
        exp_samples: [{labels: '{alertname="OtelsinkDeadLetters"}', value: 1}]

  - name: the source loses Numaflow on one replica, fills up on another, and meets a wrong token
    interval: 1m
    input_series:
      - {series: 'up{job="otelsink",pod="a"}', values: 1x10}
      - {series: 'otelsink_source_connected{pod="in"}', values: 0x10}
      - {series: 'otelsink_source_requests_total{pod="in2",outcome="queue_full"}', values: 0+5x10}
      - {series: 'otelsink_source_requests_total{pod="in2",outcome="unauthenticated"}', values: 0x4 1x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples:
          - {labels: '{alertname="OtelsinkSourceDown"}', value: 1}
          - {labels: '{alertname="OtelsinkSourceDisconnected",pod="in"}', value: 1}
          - {labels: '{alertname="OtelsinkSourceBacklogged"}', value: 1}
          - {labels: '{alertname="OtelsinkSourceRefusing"}', value: 1}
