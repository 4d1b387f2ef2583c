# Alerts on what either of these writes for node_exporter's textfile collector:
#
#   collsight jobs DIR --follow --prometheus /var/lib/node_exporter/collsight.prom
#   collsight why run --follow --prometheus /var/lib/node_exporter/collsight.prom
groups:
  - name: collsight
    rules:
      # The file outlives the job, hence `collsight_running`.
      - alert: NcclJobHangs
        expr: collsight_finding{cause="hang"} and on (instance, job_id) collsight_running == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Job {{ $labels.job_id }} hangs{{ with $labels.rank }} at rank {{ . }} on {{ $labels.host }}{{ end }}

      # A tenth of the window of 120 s.
      - alert: NcclJobLosesTime
        expr: collsight_finding_lost_seconds{cause!="hang"} > 12 and on (instance, job_id) collsight_running == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Job {{ $labels.job_id }} loses time to {{ $labels.cause }}{{ with $labels.host }} on {{ . }}{{ end }}

      - alert: CollsightStoppedFollowing
        expr: time() - collsight_last_seen_timestamp_seconds > 300 and on (instance, job_id) collsight_running == 1
        labels:
          severity: warning
        annotations:
          summary: The metrics of job {{ $labels.job_id }} are stale

      - alert: CollsightStoppedLooking
        expr: time() - collsight_look_timestamp_seconds > 900
        labels:
          severity: warning
        annotations:
          summary: collsight jobs has not looked at its folder for 15 minutes

      # A busy host is blamed now and then for a fault of the job itself, hence the share.
      - alert: HostBlamedBySeveralJobs
        expr: collsight_host_blaming_jobs >= 3 and collsight_host_blaming_jobs / collsight_host_jobs >= 0.25
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} jobs blame {{ $labels.host }}"
