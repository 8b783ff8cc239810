# Example alerts on Tidemark's own metrics. docs/metrics.md describes them.
groups:
  - name: tidemark-consumers
    rules:
      - alert: ConsumerGroupTroubled
        expr: tidemark_group_troubled == 1
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.group }} on {{ $labels.cluster }} is in trouble"

      - alert: ConsumerGroupFarBehind
        expr: tidemark_group_time_lag_seconds > 1800 unless tidemark_group_dormant == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.group }} on {{ $labels.cluster }} is {{ $value | humanizeDuration }} behind"

      - alert: ConsumerGroupAboutToLoseData
        expr: tidemark_group_data_loss_in_seconds < 3600 unless tidemark_group_dormant == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.group }} on {{ $labels.cluster }} will lose unread records to retention in {{ $value | humanizeDuration }}"

  # Data that Tidemark cannot read has no series, so the rules above cannot fire for it.
  # The rules below report that case, and Tidemark's other failures.
  - name: tidemark-health
    rules:
      - alert: ConsumerGroupUnreadable
        expr: tidemark_group_status{status="unknown"} == 1 or ignoring(status) tidemark_group_unknown_partitions > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Tidemark cannot read some or all partitions of {{ $labels.group }} on {{ $labels.cluster }}"

      - alert: TidemarkClusterDown
        expr: tidemark_cluster_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Tidemark has no current figures for {{ $labels.cluster }}"

      - alert: TidemarkStoreDown
        expr: tidemark_store_up == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Tidemark is not writing the history of {{ $labels.cluster }}"

      # Every replica reports the same receivers, so these two rules take the maximum.
      - alert: TidemarkReceiverFailing
        expr: max without (instance, pod) (tidemark_receiver_failing) == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Tidemark cannot send notifications to {{ $labels.receiver }}"

      - alert: TidemarkNotificationsDelayed
        expr: max without (instance, pod) (tidemark_oldest_unsent_notification_age_seconds) > 600
        labels: { severity: warning }
        annotations:
          summary: "A notification for {{ $labels.receiver }} has waited for {{ $value | humanizeDuration }}"

      - alert: TidemarkNotificationsDropped
        expr: increase(tidemark_notifications_dropped_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "Tidemark dropped notifications for {{ $labels.receiver }}"

      - alert: TidemarkTaskRestarted
        expr: increase(tidemark_task_restarts_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "Tidemark restarted its task {{ $labels.task }} after a panic"

      - alert: TidemarkAbsent
        expr: absent(tidemark_build_info)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Prometheus gets no metrics from Tidemark
