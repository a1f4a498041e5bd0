# critical needs somebody now, warning within a working day, and info is news.
# Each runbook is a page of Understudy's manual, where docs/runbook.md has a row for each code.
groups:
  - name: understudy-failover
    rules:
      - alert: NoActiveNameNode
        expr: max by (nameservice) (zkfc_active_namenodes) + max by (nameservice) (zkfc_serving) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.nameservice }} has no active NameNode. haadmin -status says why."
          runbook: docs/runbook.md#no-namenode-is-active
      - alert: SeveralActiveNameNodes
        expr: max by (nameservice) (zkfc_active_namenodes) > 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} NameNodes of {{ $labels.nameservice }} say that they are active."
          runbook: docs/runbook.md#the-active-is-in-trouble
      - alert: FailoverImpossible
        # A drill waits for its victim, and fails by itself if that takes too long.
        expr: |
          max by (nameservice, code, subject) (zkfc_finding{severity="blocker", code!="failover-paused"})
            unless on (nameservice) zkfc_drill_running == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.nameservice }} could not fail over: {{ $labels.code }} ({{ $labels.subject }})."
          runbook: docs/runbook.md
      - alert: FailoverAtRisk
        expr: max by (nameservice, code, subject) (zkfc_finding{severity=~"doubt|warning"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.nameservice }} needs attention: {{ $labels.code }} ({{ $labels.subject }})."
          runbook: docs/runbook.md
      - alert: FailoverPausedForLong
        expr: max by (nameservice) (zkfc_failover_paused) == 1
        for: 4h
        labels: {severity: warning}
        annotations:
          summary: "Automatic failover of {{ $labels.nameservice }} has been paused for 4 hours."
          runbook: docs/runbook.md#no-namenode-is-active
      - alert: FailoverHappened
        expr: |
          sum by (nameservice, namenode, cause) (increase(zkfc_failovers_total{cause!="ceded"}[10m])) > 0
            unless on (nameservice) (zkfc_drill_running == 1 or increase(zkfc_drills_total{result="passed"}[10m]) > 0)
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.namenode }} took over {{ $labels.nameservice }} ({{ $labels.cause }}). See haadmin -history."
          runbook: docs/failover.md#noticing-a-fault
      - alert: FailoverFlapping
        expr: sum by (nameservice) (increase(zkfc_failovers_total{cause!="ceded"}[1h])) > 2.5
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.nameservice }} has failed over three times or more in an hour. See haadmin -history."
          runbook: docs/failover.md#noticing-a-fault

  - name: understudy-controller
    rules:
      - alert: DaemonDown
        expr: up{job=~"zkfc|journalnode|zkserver"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.job }} at {{ $labels.instance }} cannot be scraped."
          runbook: docs/runbook.md
      - alert: NoControllerScraped
        # Every other alert about failover is silent then.
        expr: max(up{job="zkfc"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No controller can be scraped, so nothing may be watching the NameNodes.
          runbook: docs/runbook.md#no-standby-could-take-over
      - alert: ControllerStuck
        expr: zkfc_live == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The decision loop of {{ $labels.namenode }}'s controller does not answer. Restart the controller."
          runbook: docs/runbook.md#no-standby-could-take-over
      - alert: FencingRehearsalFailed
        expr: zkfc_rehearsal{outcome="failed"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namenode }}'s controller could not fence {{ $labels.victim }} by {{ $labels.method }}."
          runbook: docs/runbook.md#no-standby-could-take-over
      - alert: CredentialFailed
        expr: zkfc_credential_failed == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namenode }}'s controller failed its {{ $labels.topic }} test. See haadmin -check."
          runbook: docs/runbook.md#no-standby-could-take-over
      - alert: TicketNotRenewed
        expr: zkfc_credential_expiry_timestamp_seconds{topic="ticket"} - time() < 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The Kerberos ticket of {{ $labels.namenode }}'s controller is running out."
          runbook: docs/runbook.md#no-standby-could-take-over
      - alert: CertificateExpiring
        expr: |
          (zkfc_credential_expiry_timestamp_seconds{topic!="ticket"} or journalnode_certificate_expiry_timestamp_seconds)
            - time() < 14 * 86400
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A certificate at {{ $labels.instance }} ends in {{ $value | humanizeDuration }}."
          runbook: docs/runbook.md#no-standby-could-take-over
      - alert: DrillFailed
        expr: max by (nameservice) (zkfc_drills_halted) == 1
        labels: {severity: warning}
        annotations:
          summary: "A drill of {{ $labels.nameservice }} failed, and none is scheduled until haadmin -drill -acknowledge."
          runbook: docs/drills.md#the-schedule
      - alert: DrillRefused
        expr: sum by (nameservice) (increase(zkfc_drills_total{result="refused"}[1h])) > 0
        labels: {severity: info}
        annotations:
          summary: "A drill of {{ $labels.nameservice }} met a closed gate. See haadmin -drill -dryRun."
          runbook: docs/drills.md#gates
      - alert: HookFailing
        expr: increase(zkfc_hook_runs_total{result!="succeeded"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A hook of {{ $labels.namenode }}'s controller did not succeed: {{ $labels.result }}."
          runbook: docs/monitoring.md#hooks

  - name: understudy-journalnode
    rules:
      - alert: JournalNodeOutOfService
        expr: journalnode_formatted == 0 or journalnode_faulted == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is out of the quorum of {{ $labels.journal }}: unformatted, or its storage failed."
          runbook: docs/runbook.md#the-journal
      - alert: JournalNodeBehind
        # It rejoins at the next roll, which comes every 2 minutes by default.
        expr: journalnode_writing == 0 and journalnode_formatted == 1 or journalnode_lag_txns > 10000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is not keeping up with {{ $labels.journal }}."
          runbook: docs/runbook.md#the-journal
      - alert: JournalSyncSlow
        expr: histogram_quantile(0.99, rate(journalnode_sync_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The slowest 1% of syncs at {{ $labels.instance }} take {{ $value | humanizeDuration }} or more."
          runbook: docs/runbook.md#the-journal
      - alert: JournalStorageFailing
        expr: journalnode_damaged_segments > 0 or increase(journalnode_storage_errors_total[1h]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has storage errors, or damaged segments of {{ $labels.journal }}."
          runbook: docs/journalnode.md
      - alert: JournalDiskLow
        expr: journalnode_disk_free_bytes / journalnode_disk_total_bytes < 0.1 and journalnode_disk_free_bytes < 10e9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of its disk left for {{ $labels.journal }}."
          runbook: docs/runbook.md#the-journal

  - name: understudy-zkserver
    rules:
      - alert: EnsembleMemberNotServing
        expr: serving{job="zkserver"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is in no quorum. zkserver status says why."
          runbook: docs/runbook.md#zookeeper
      - alert: EnsembleMemberMissing
        expr: synced_followers{job="zkserver"} + 1 < quorum_size{job="zkserver"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Only {{ $value }} voters are in step with the leader at {{ $labels.instance }}, itself included."
          runbook: docs/runbook.md#zookeeper
      - alert: EnsembleFlapping
        expr: changes(zxid_epoch{job="zkserver"}[1h]) > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has seen {{ $value }} elections in an hour."
          runbook: docs/zab.md
      - alert: EnsembleSlow
        expr: rate(request_latency_us_total{job="zkserver"}[5m]) / rate(requests_answered_total{job="zkserver"}[5m]) / 1e6 > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Requests to {{ $labels.instance }} take {{ $value | humanizeDuration }} on average."
          runbook: docs/runbook.md#zookeeper
