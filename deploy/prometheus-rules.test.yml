# Run with: promtool test rules prometheus-rules.test.yml
rule_files: [prometheus-rules.yml]

tests:
  - name: alerts fire for groups in trouble, but not for healthy or dormant groups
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
            exp_annotations: { summary: billing on prod will lose unread records to retention in 10m 0s }

  - name: alerts fire when Tidemark cannot read Kafka, cannot write history, or is absent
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
            exp_annotations: { summary: Tidemark cannot read some or all partitions of hidden on prod }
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

  - name: an alert fires for 15 minutes after a task restarts, but not when the counter resets
    interval: 1m
    input_series:
      - { series: 'tidemark_task_restarts_total{task="poller:prod"}', values: 0x4 1x20 }
      - { series: 'tidemark_task_restarts_total{task="leases"}', values: 0x25 }
      - { series: 'tidemark_task_restarts_total{task="heartbeat"}', values: 3x4 0x20 }
    alert_rule_test:
      - { alertname: TidemarkTaskRestarted, eval_time: 4m, exp_alerts: [] }
      - &restarted
        alertname: TidemarkTaskRestarted
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: warning, task: "poller:prod" }
            exp_annotations: { summary: "Tidemark restarted its task poller:prod after a panic" }
      - { <<: *restarted, eval_time: 18m }
      - { alertname: TidemarkTaskRestarted, eval_time: 21m, exp_alerts: [] }

  - name: alerts fire once for a failing receiver, and not for one that fails briefly
    interval: 1m
    input_series:
      - { series: 'tidemark_receiver_failing{instance="a",receiver="pager"}', values: 1x15 }
      - { series: 'tidemark_receiver_failing{instance="b",receiver="pager"}', values: 1x15 }
      - { series: 'tidemark_receiver_failing{instance="a",receiver="chat"}', values: 0x14 1 }
      - { series: 'tidemark_oldest_unsent_notification_age_seconds{instance="a",receiver="pager"}', values: 0+60x15 }
      - { series: 'tidemark_oldest_unsent_notification_age_seconds{instance="a",receiver="chat"}', values: 0x14 60 }
      - { series: 'tidemark_notifications_dropped_total{receiver="pager"}', values: 0x9 4x5 }
      - { series: 'tidemark_notifications_dropped_total{receiver="chat"}', values: 2x15 }
    alert_rule_test:
      - alertname: TidemarkReceiverFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical, receiver: pager }
            exp_annotations: { summary: Tidemark cannot send notifications to pager }
      - alertname: TidemarkNotificationsDelayed
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, receiver: pager }
            exp_annotations: { summary: A notification for pager has waited for 15m 0s }
      - alertname: TidemarkNotificationsDropped
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, receiver: pager }
            exp_annotations: { summary: Tidemark dropped notifications for pager }
