# Prometheus alert rules for raftid. They take each cluster to be one scrape job
# whose name begins with "raftid". docs/monitoring.md says what to do about each.
groups:
  - name: raftid-availability
    rules:
      - alert: RaftidNoLeader
        expr: max by (job) (raftid_leader) == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} has no leader: only cached numbers and snowflakes still flow"

      - alert: RaftidSealed
        expr: max by (job) (raftid_sealed) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} was restored and issues nothing until it is unsealed"

      - alert: RaftidNodeDown
        expr: up{job=~"raftid.*"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"

      - alert: RaftidNodeNotReady
        expr: raftid_ready == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is not ready; its /readyz says why"

      - alert: RaftidDiskTrouble
        expr: raftid_disk_trouble == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write to its disk"

      - alert: RaftidMemberSilent
        expr: max by (job) (raftid_silent_members) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "a member of {{ $labels.job }} does not answer the others"

      - alert: RaftidCallsFailing
        expr: sum by (job, instance, code) (rate(raftid_refusals_total{code=~"unavailable|internal"}[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} keeps failing calls as {{ $labels.code }}"

      # A rolling restart of three nodes changes the leader three times at most.
      - alert: RaftidFrequentElections
        expr: max by (job) (increase(raftid_elections_total[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} changed its leader more than 5 times in 15 minutes"

      - alert: RaftidSlowCommits
        expr: rate(raftid_commit_duration_seconds_sum[5m]) / rate(raftid_commit_duration_seconds_count[5m]) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "commits on {{ $labels.instance }} take over 100 ms on average"

      - alert: RaftidClockSkew
        expr: abs(raftid_clock_skew_seconds) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "the clock of {{ $labels.instance }} is over a second from the cluster's time"

      - alert: RaftidClocksDisagree
        expr: max by (job) (raftid_time_agreed) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "no majority of the clocks in {{ $labels.job }} agrees"

  - name: raftid-exhaustion
    rules:
      - alert: RaftidExhausted
        expr: sum by (job) (increase(raftid_refusals_total{code="exhausted"}[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} refuses calls for want of numbers or worker IDs"

      - alert: RaftidSequenceNearlyUsedUp
        expr: min by (job, sequence) (raftid_sequence_remaining / raftid_sequence_capacity) < 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "sequence {{ $labels.sequence }} has under a tenth of its numbers left"

      - alert: RaftidWorkerIDsNearlyUsedUp
        expr: max by (job, snowflake) (raftid_snowflake_leases / raftid_snowflake_worker_slots) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "namespace {{ $labels.snowflake }} has leased over 80% of its worker IDs"

      - alert: RaftidNamespaceEnding
        expr: min by (job, snowflake) (raftid_snowflake_last_usable_timestamp_seconds) - time() < 365 * 86400
        labels: {severity: warning}
        annotations:
          summary: "namespace {{ $labels.snowflake }} runs out of time bits within a year"
