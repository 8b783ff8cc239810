# promtool test rules prometheus-rules.test.yml
rule_files: [prometheus-rules.yml]

tests:
  - name: groups in trouble alert, and healthy or dormant ones do not
    interval: 1m
    input_series:
      - { series: 'tidemark_group_troubled{cluster="prod",group="billing"}', values: 1x10 }
      - { series: 'tidemark_group_troubled{cluster="prod",group="blip"}', values: 0x8 1 1 }
      - { series: 'tidemark_group_time_lag_seconds{cluster="prod",group="billing"}', values: 2400x10 }
      - { series: 'tidemark_group_time_lag_seconds{cluster="prod",group="blip"}', values: 400x10 }
      - { series: 'tidemark_group_time_lag_seconds{cluster="prod",group="old"}', values: 90000x10 }
      - { series: 'tidemark_group_data_loss_in_seconds{cluster="prod",group="billing"}', values: 600x10 }
      - { series: 'tidemark_group_data_loss_in_seconds{cluster="prod",group="blip"}', values: 90000x10 }
      - { series: 'tidemark_group_data_loss_in_seconds{cluster="prod",group="old"}', values: 600x10 }
      - { series: 'tidemark_group_dormant{cluster="prod",group="billing"}', values: 0x10 }
      - { series: 'tidemark_group_dormant{cluster="prod",group="old"}', values: 1x10 }
    alert_rule_test:
      - alertname: ConsumerGroupTroubled
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, cluster: prod, group: billing }
            exp_annotations: { summary: billing on prod is in trouble }
      - alertname: ConsumerGroupFarBehind
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, cluster: prod, group: billing }
            exp_annotations: { summary: billing on prod is 40m 0s behind }
      - alertname: ConsumerGroupAboutToLoseData
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, cluster: prod, group: billing }
            exp_annotations: { summary: Retention overtakes billing on prod in 10m 0s }

  - name: what Tidemark cannot read or write alerts, and so does its absence
    interval: 1m
    input_series:
      - { series: 'tidemark_build_info{version="1"}', values: 1x10 stale }
      - { series: 'tidemark_cluster_up{cluster="prod"}', values: 1x10 }
      - { series: 'tidemark_cluster_up{cluster="away"}', values: 0x10 }
      - { series: 'tidemark_store_up{cluster="prod"}', values: 0x10 }
      - { series: 'tidemark_group_status{cluster="prod",group="hidden",status="unknown"}', values: 1x10 }
      - { series: 'tidemark_group_status{cluster="prod",group="billing",status="ok"}', values: 1x10 }
      - { series: 'tidemark_group_unknown_partitions{cluster="prod",group="billing"}', values: 0x10 }
    alert_rule_test:
      - alertname: ConsumerGroupUnreadable
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, cluster: prod, group: hidden, status: unknown }
            exp_annotations: { summary: Tidemark cannot read all of hidden on prod }
      - alertname: TidemarkClusterDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, cluster: away }
            exp_annotations: { summary: Tidemark has no current figures for away }
      - alertname: TidemarkStoreDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, cluster: prod }
            exp_annotations: { summary: Tidemark is not writing the history of prod }
      - { alertname: TidemarkAbsent, eval_time: 10m, exp_alerts: [] }
      - alertname: TidemarkAbsent
        eval_time: 14m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: Prometheus gets no metrics from Tidemark }
