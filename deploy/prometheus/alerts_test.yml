# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: an outage, but not a short one
    interval: 1m
    input_series:
      - {series: 'zkfc_active_namenodes{nameservice="a"}', values: 1 0 1 0 0 0}
      - {series: 'zkfc_serving{nameservice="a"}', values: 0x5}
    promql_expr_test:
      - expr: &firing group by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 2m
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="NoActiveNameNode"}', value: 1}
  - name: an active that denies the survey still serves
    interval: 1m
    input_series:
      - {series: 'zkfc_active_namenodes{nameservice="a"}', values: 0x5}
      - {series: 'zkfc_serving{nameservice="a"}', values: 1x5}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m}
  - name: two actives
    interval: 1m
    input_series:
      - {series: 'zkfc_active_namenodes{nameservice="a"}', values: 2x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="SeveralActiveNameNodes"}', value: 1}
  - name: a drill excuses its victim's absence while it runs
    interval: 1m
    input_series:
      - {series: 'zkfc_finding{nameservice="a",severity="blocker",code="namenode-down",subject="nn1"}', values: 1x40}
      - {series: 'zkfc_drill_running{nameservice="a"}', values: 1x20 0x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m}
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="FailoverImpossible"}', value: 1}
  - name: a pause is an operator's choice, until it is forgotten
    interval: 1m
    input_series:
      - {series: 'zkfc_finding{nameservice="a",severity="blocker",code="failover-paused"}', values: 1x250}
      - {series: 'zkfc_failover_paused{nameservice="a"}', values: 1x250}
    promql_expr_test:
      - {expr: *firing, eval_time: 3h}
      - expr: *firing
        eval_time: 245m
        exp_samples:
          - {labels: '{alertname="FailoverPausedForLong"}', value: 1}
  - name: a warning
    interval: 1m
    input_series:
      - {series: 'zkfc_finding{nameservice="a",severity="warning",code="member-down",subject="zk1:2181"}', values: 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m}
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="FailoverAtRisk"}', value: 1}
    alert_rule_test:
      - alertname: FailoverAtRisk
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, nameservice: a, code: member-down, subject: "zk1:2181"}
            exp_annotations: {summary: "a needs attention: member-down (zk1:2181).", runbook: "docs/runbook.md"}
  - name: one failover, and then three
    interval: 1m
    input_series:
      - {series: 'zkfc_failovers_total{nameservice="a",cause="slow"}', values: 0x10 1x10 2x10 3x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="FailoverHappened"}', value: 1}
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="FailoverHappened"}', value: 1}
          - {labels: '{alertname="FailoverFlapping"}', value: 1}
  - name: failovers that were asked for
    interval: 1m
    input_series:
      - {series: 'zkfc_failovers_total{nameservice="a",cause="ceded"}', values: 0+1x20}
      - {series: 'zkfc_failovers_total{nameservice="a",cause="died"}', values: 0x10 1x10}
      - {series: 'zkfc_drills_total{nameservice="a",result="passed"}', values: 0x10 1x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 12m}
  - name: one controller is down, and then both
    interval: 1m
    input_series:
      - {series: 'up{job="zkfc",instance="1"}', values: 0x10}
      - {series: 'up{job="zkfc",instance="2"}', values: 1x4 0x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - {labels: '{alertname="DaemonDown"}', value: 1}
      - expr: *firing
        eval_time: 9m
        exp_samples:
          - {labels: '{alertname="DaemonDown"}', value: 1}
          - {labels: '{alertname="NoControllerScraped"}', value: 1}
  - name: a controller in trouble
    interval: 1m
    input_series:
      - {series: 'zkfc_live', values: 0x20}
      - {series: 'zkfc_rehearsal{outcome="failed"}', values: 1x20}
      - {series: 'zkfc_credential_failed{topic="keytab"}', values: 1x20}
      - {series: 'zkfc_hook_runs_total{result="timed-out"}', values: 0 1x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="ControllerStuck"}', value: 1}
          - {labels: '{alertname="FencingRehearsalFailed"}', value: 1}
          - {labels: '{alertname="CredentialFailed"}', value: 1}
          - {labels: '{alertname="HookFailing"}', value: 1}
  - name: a ticket that ends at 30 minutes
    interval: 1m
    input_series:
      - {series: 'zkfc_credential_expiry_timestamp_seconds{topic="ticket"}', values: 1800x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m}
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="TicketNotRenewed"}', value: 1}
  - name: a certificate that ends in a week
    interval: 1m
    input_series:
      - {series: 'journalnode_certificate_expiry_timestamp_seconds', values: 604800x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="CertificateExpiring"}', value: 1}
  - name: drills
    interval: 1m
    input_series:
      - {series: 'zkfc_drills_halted{nameservice="a"}', values: 1x5}
      - {series: 'zkfc_drills_total{nameservice="a",result="refused"}', values: 0 1x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="DrillFailed"}', value: 1}
          - {labels: '{alertname="DrillRefused"}', value: 1}
  - name: an unformatted JournalNode
    interval: 1m
    input_series:
      - {series: 'journalnode_formatted', values: 0x20}
      - {series: 'journalnode_writing', values: 0x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="JournalNodeOutOfService"}', value: 1}
  - name: a JournalNode that waits for a roll
    interval: 1m
    input_series:
      - {series: 'journalnode_formatted', values: 1x20}
      - {series: 'journalnode_writing', values: 0x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="JournalNodeBehind"}', value: 1}
  - name: a bad disk
    interval: 1m
    input_series:
      - {series: 'journalnode_sync_seconds_bucket{le="0.25"}', values: 0+90x20}
      - {series: 'journalnode_sync_seconds_bucket{le="1"}', values: 0+100x20}
      - {series: 'journalnode_sync_seconds_bucket{le="+Inf"}', values: 0+100x20}
      - {series: 'journalnode_damaged_segments', values: 1x20}
      - {series: 'journalnode_disk_free_bytes', values: 5x20}
      - {series: 'journalnode_disk_total_bytes', values: 100x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="JournalSyncSlow"}', value: 1}
          - {labels: '{alertname="JournalStorageFailing"}', value: 1}
          - {labels: '{alertname="JournalDiskLow"}', value: 1}
  - name: an ensemble in trouble
    interval: 1m
    input_series:
      - {series: 'serving{job="zkserver"}', values: 0x20}
      - {series: 'synced_followers{job="zkserver"}', values: 1x20}
      - {series: 'quorum_size{job="zkserver"}', values: 3x20}
      - {series: 'zxid_epoch{job="zkserver"}', values: 1+1x20}
      - {series: 'request_latency_us_total{job="zkserver"}', values: 0+2000000x20}
      - {series: 'requests_answered_total{job="zkserver"}', values: 0+10x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="EnsembleMemberNotServing"}', value: 1}
          - {labels: '{alertname="EnsembleMemberMissing"}', value: 1}
          - {labels: '{alertname="EnsembleFlapping"}', value: 1}
          - {labels: '{alertname="EnsembleSlow"}', value: 1}
