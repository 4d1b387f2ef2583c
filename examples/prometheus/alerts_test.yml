# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: collsight_running{job_id="7"}
        values: 1x9 0x9
      - series: collsight_last_seen_timestamp_seconds{job_id="7"}
        values: 0x19
      - series: collsight_finding{job_id="7",cause="hang",rank="2",host="node-b"}
        values: 1x19
      - series: collsight_finding_lost_seconds{job_id="7",cause="late_rank",rank="3",host="node-c"}
        values: 40x19
      - series: collsight_finding_lost_seconds{job_id="7",cause="late_rank",rank="1",host="node-a"}
        values: 3x19
      - series: collsight_look_timestamp_seconds
        values: 0x19
      - series: collsight_host_blaming_jobs{host="node-b"}
        values: 3x19
      - series: collsight_host_jobs{host="node-b"}
        values: 4x19
      - series: collsight_host_blaming_jobs{host="node-c"}
        values: 3x19
      - series: collsight_host_jobs{host="node-c"}
        values: 400x19
    alert_rule_test:
      - alertname: NcclJobHangs
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical, job_id: "7", cause: hang, rank: "2", host: node-b }
            exp_annotations: { summary: Job 7 hangs at rank 2 on node-b }
      - alertname: NcclJobHangs
        eval_time: 15m
      - alertname: NcclJobLosesTime
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, job_id: "7", cause: late_rank, rank: "3", host: node-c }
            exp_annotations: { summary: Job 7 loses time to late_rank on node-c }
      - alertname: CollsightStoppedFollowing
        eval_time: 4m
      - alertname: CollsightStoppedFollowing
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, job_id: "7" }
            exp_annotations: { summary: The metrics of job 7 are stale }
      - alertname: CollsightStoppedLooking
        eval_time: 14m
      - alertname: CollsightStoppedLooking
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: collsight jobs has not looked at its folder for 15 minutes }
      - alertname: HostBlamedBySeveralJobs
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: warning, host: node-b }
            exp_annotations: { summary: 3 jobs blame node-b }
