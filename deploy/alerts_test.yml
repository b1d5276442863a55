# Run with: promtool test rules deploy/alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 30s

tests:
  - name: a failover is quiet, a lost quorum is not
    interval: 1m
    input_series:
      - {series: 'raftid_leader{job="raftid",instance="n1"}', values: '1 0 0 0 0 0'}
      - {series: 'raftid_leader{job="raftid",instance="n2"}', values: '0 0 1 1 0 0'}
    alert_rule_test:
      - {alertname: RaftidNoLeader, eval_time: 1m, exp_alerts: []}
      - {alertname: RaftidNoLeader, eval_time: 3m, exp_alerts: []}
      - alertname: RaftidNoLeader
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: raftid}
            exp_annotations: {summary: "raftid has no leader: only cached numbers and snowflakes still flow"}

  - name: a cluster that stays sealed
    interval: 1m
    input_series:
      - {series: 'raftid_sealed{job="raftid",instance="n1"}', values: '1x10'}
    alert_rule_test:
      - {alertname: RaftidSealed, eval_time: 2m, exp_alerts: []}
      - alertname: RaftidSealed
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: raftid}
            exp_annotations: {summary: "raftid was restored and issues nothing until it is unsealed"}

  - name: a restart is quiet, a dead node is not, and other jobs are not ours
    interval: 1m
    input_series:
      - {series: 'up{job="raftid",instance="n1"}', values: '1 0 1 0 0 0 0'}
      - {series: 'up{job="web",instance="w1"}', values: '0x6'}
    alert_rule_test:
      - {alertname: RaftidNodeDown, eval_time: 2m, exp_alerts: []}
      - alertname: RaftidNodeDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: raftid, instance: n1}
            exp_annotations: {summary: "n1 cannot be scraped"}

  - name: a node that stays unready
    interval: 1m
    input_series:
      - {series: 'raftid_ready{job="raftid",instance="n1"}', values: '0 1 0 0 0 0'}
      - {series: 'raftid_ready{job="raftid",instance="n2"}', values: '1x5'}
    alert_rule_test:
      - {alertname: RaftidNodeNotReady, eval_time: 3m, exp_alerts: []}
      - alertname: RaftidNodeNotReady
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, job: raftid, instance: n1}
            exp_annotations: {summary: "n1 is not ready; its /readyz says why"}

  - name: one burst of failures and callers' mistakes are quiet, lasting failures are not
    interval: 1m
    input_series:
      - {series: 'raftid_refusals_total{job="raftid",instance="n1",code="unavailable"}', values: '0+5x10'}
      - {series: 'raftid_refusals_total{job="raftid",instance="n2",code="unavailable"}', values: '0 900x9'}
      - {series: 'raftid_refusals_total{job="raftid",instance="n2",code="invalid"}', values: '0+900x10'}
    alert_rule_test:
      - {alertname: RaftidCallsFailing, eval_time: 4m, exp_alerts: []}
      - alertname: RaftidCallsFailing
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, job: raftid, instance: n1, code: unavailable}
            exp_annotations: {summary: "n1 keeps failing calls as unavailable"}

  - name: a rolling restart is quiet, a flapping leader is not
    interval: 1m
    input_series:
      - {series: 'raftid_elections_total{job="raftid",instance="n1"}', values: '1 2 3 4x20 5+1x10'}
    alert_rule_test:
      - {alertname: RaftidFrequentElections, eval_time: 10m, exp_alerts: []}
      - alertname: RaftidFrequentElections
        eval_time: 33m
        exp_alerts:
          - exp_labels: {severity: warning, job: raftid}
            exp_annotations: {summary: "raftid changed its leader more than 5 times in 15 minutes"}

  - name: slow commits fire, and a node that commits nothing does not
    interval: 1m
    input_series:
      - {series: 'raftid_commit_duration_seconds_sum{job="raftid",instance="n1"}', values: '0+20x15'}
      - {series: 'raftid_commit_duration_seconds_count{job="raftid",instance="n1"}', values: '0+100x15'}
      - {series: 'raftid_commit_duration_seconds_sum{job="raftid",instance="n2"}', values: '1x15'}
      - {series: 'raftid_commit_duration_seconds_count{job="raftid",instance="n2"}', values: '500x15'}
    alert_rule_test:
      - {alertname: RaftidSlowCommits, eval_time: 5m, exp_alerts: []}
      - alertname: RaftidSlowCommits
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: raftid, instance: n1}
            exp_annotations: {summary: "commits on n1 take over 100 ms on average"}

  - name: a clock that is behind
    interval: 1m
    input_series:
      - {series: 'raftid_clock_skew_seconds{job="raftid",instance="n1"}', values: '-3+0x10'}
      - {series: 'raftid_clock_skew_seconds{job="raftid",instance="n2"}', values: '0.016x10'}
    alert_rule_test:
      - alertname: RaftidClockSkew
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: raftid, instance: n1}
            exp_annotations: {summary: "the clock of n1 is over a second from the cluster's time"}

  - name: the first refusal for exhaustion
    interval: 1m
    input_series:
      - {series: 'raftid_refusals_total{job="raftid",instance="n1",code="exhausted"}', values: '0 0 0 1 1'}
    alert_rule_test:
      - {alertname: RaftidExhausted, eval_time: 2m, exp_alerts: []}
      - alertname: RaftidExhausted
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: raftid}
            exp_annotations: {summary: "raftid refuses calls for want of numbers or worker IDs"}

  - name: a sequence near its end fires once, however many nodes report it
    interval: 1m
    input_series:
      - {series: 'raftid_sequence_remaining{job="raftid",instance="n1",sequence="ticket"}', values: '500 500 90x10'}
      - {series: 'raftid_sequence_capacity{job="raftid",instance="n1",sequence="ticket"}', values: '1000x12'}
      - {series: 'raftid_sequence_remaining{job="raftid",instance="n2",sequence="ticket"}', values: '500 500 90x10'}
      - {series: 'raftid_sequence_capacity{job="raftid",instance="n2",sequence="ticket"}', values: '1000x12'}
    alert_rule_test:
      - {alertname: RaftidSequenceNearlyUsedUp, eval_time: 5m, exp_alerts: []}
      - alertname: RaftidSequenceNearlyUsedUp
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, job: raftid, sequence: ticket}
            exp_annotations: {summary: "sequence ticket has under a tenth of its numbers left"}

  - name: a namespace short of worker IDs
    interval: 1m
    input_series:
      - {series: 'raftid_snowflake_leases{job="raftid",instance="n1",snowflake="default"}', values: '800x5 900x10'}
      - {series: 'raftid_snowflake_worker_slots{job="raftid",instance="n1",snowflake="default"}', values: '1024x16'}
    alert_rule_test:
      - {alertname: RaftidWorkerIDsNearlyUsedUp, eval_time: 7m, exp_alerts: []}
      - alertname: RaftidWorkerIDsNearlyUsedUp
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, job: raftid, snowflake: default}
            exp_annotations: {summary: "namespace default has leased over 80% of its worker IDs"}

  - name: a namespace in its last year (the clock here starts at zero)
    interval: 1m
    input_series:
      - {series: 'raftid_snowflake_last_usable_timestamp_seconds{job="raftid",instance="n1",snowflake="old"}', values: '31536120x5'}
    alert_rule_test:
      - {alertname: RaftidNamespaceEnding, eval_time: 1m, exp_alerts: []}
      - alertname: RaftidNamespaceEnding
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, job: raftid, snowflake: old}
            exp_annotations: {summary: "namespace old runs out of time bits within a year"}

  - name: a full disk
    interval: 1m
    input_series:
      - {series: 'raftid_disk_trouble{job="raftid",instance="n1"}', values: '0 1'}
    alert_rule_test:
      - {alertname: RaftidDiskTrouble, eval_time: 0m, exp_alerts: []}
      - alertname: RaftidDiskTrouble
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, job: raftid, instance: n1}
            exp_annotations: {summary: "n1 cannot write to its disk"}

  - name: a member that stays silent
    interval: 1m
    input_series:
      - {series: 'raftid_silent_members{job="raftid",instance="n1"}', values: '1x10'}
    alert_rule_test:
      - {alertname: RaftidMemberSilent, eval_time: 2m, exp_alerts: []}
      - alertname: RaftidMemberSilent
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: raftid}
            exp_annotations: {summary: "a member of raftid does not answer the others"}

  - name: clocks that no node finds in agreement
    interval: 1m
    input_series:
      - {series: 'raftid_time_agreed{job="raftid",instance="n1"}', values: '0x15'}
      - {series: 'raftid_time_agreed{job="raftid",instance="n2"}', values: '1x6 0x8'}
    alert_rule_test:
      - {alertname: RaftidClocksDisagree, eval_time: 6m, exp_alerts: []}
      - alertname: RaftidClocksDisagree
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: warning, job: raftid}
            exp_annotations: {summary: "no majority of the clocks in raftid agrees"}
