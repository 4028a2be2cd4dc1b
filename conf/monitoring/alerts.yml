# Alert rules for Prometheus. Add this file to rule_files, and suit the limits to your servers.
groups:
  - name: pgtrail
    rules:
      - alert: PgtrailAbended
        expr: pgtrail_group_abended == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.group }} has abended. INFO {{ $labels.group }} has the cause and the remedy."
      - alert: PgtrailStopped
        expr: pgtrail_group_up == 0 and pgtrail_group_abended == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} is stopped, so WAL or trail files pile up. START or DELETE it."
      - alert: PgtrailTableNeedsLoad
        expr: pgtrail_tables{state="needs_load"} > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} tables of {{ $labels.group }} need a load. INFO {{ $labels.group }} names them."
      - alert: PgtrailTaskFailed
        expr: pgtrail_task_failed == 1 and on (instance, job, group) pgtrail_group_warnings > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The last {{ $labels.task }} of {{ $labels.group }} has failed. INFO {{ $labels.group }} has the way on."
      - alert: PgtrailSlotDown
        expr: pgtrail_slot_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The source does not answer for {{ $labels.slot }}, or has lost it. INFO {{ $labels.group }} says which."
      - alert: PgtrailGone
        # A group that serves its own metrics takes them along when it ends.
        expr: up == 0 and on (instance, job) last_over_time(pgtrail_group_up[1d])
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "pgtrail at {{ $labels.instance }} does not answer."
      - alert: PgtrailLagging
        expr: pgtrail_lag_seconds > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} is {{ $value | humanizeDuration }} behind its source."
      - alert: PgtrailWalRetained
        expr: pgtrail_slot_retained_bytes > 10 * 1024 ^ 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The source keeps {{ $value | humanize1024 }}B of WAL for {{ $labels.slot }}."
      - alert: PgtrailTrailDiskLow
        expr: pgtrail_trail_disk_free_bytes / pgtrail_trail_disk_size_bytes < 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.trail }} has {{ $value | humanizePercentage }} free."
