# Prometheus alert rules for Muster. docs/metrics.md says how to load them; alerts_test.yaml tests them.
groups:
  - name: muster
    rules:
      - alert: MusterNoLeader
        expr: absent(muster_leader == 1 and muster_dry_run == 0)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of Muster is scheduling.
          description: No gang starts. Look at the replicas' logs and at their Lease.

      - alert: MusterSeveralLeaders
        expr: count by (namespace, job) (muster_leader == 1 and muster_dry_run == 0) > 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} replicas of Muster are scheduling at once."
          description: They can give the same room away twice. Run them with --leader-elect=true.

      - alert: MusterOutOfSync
        expr: muster_synced == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no current view of the cluster."
          description: It decides nothing until it has one. Its log names the list or watch that fails.

      - alert: MusterWritesFailing
        expr: |
          sum by (lane) (rate(muster_api_writes_total{result=~"error|throttled"}[5m]))
            / sum by (lane) (rate(muster_api_writes_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of Muster's {{ $labels.lane }} writes fail."
          description: Its log has the server's answers. The usual causes are RBAC, a webhook and throttling.

      - alert: MusterBindingSlow
        expr: histogram_quantile(0.9, sum by (le) (rate(muster_binding_duration_seconds_bucket[10m]))) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One binding in ten takes more than 10 seconds.
          description: A gang's first pods idle until its last is bound. Look at the API server's latency.

      - alert: MusterHalfGang
        expr: max(muster_half_gangs) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Gangs that hold nodes without their quorum: {{ $value }}."
          description: "`muster status -A` lists them, and `muster explain` says what each lacks."

      - alert: MusterGangWaitsLong
        expr: max by (queue) (muster_queue_oldest_wait_seconds) > 6 * 3600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A gang in queue {{ $labels.queue }} has waited {{ $value | humanizeDuration }}."
          description: "`muster explain` says who is in its way and what would start it."

      - alert: MusterGangsCannotStart
        expr: max by (reason) (muster_gangs_waiting{reason=~"NeverFits|UnsupportedRule|InvalidObject|QueueUnavailable|QueueRule"}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Gangs that wait with the reason {{ $labels.reason }}: {{ $value }}."
          description: Waiting does not help them. Their owners must change them, or the cluster must change.

      - alert: MusterHoldsIdleRoom
        expr: max by (resource) (muster_held_idle / muster_cluster_allocatable) > 0.2
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Holds keep {{ $value | humanizePercentage }} of the cluster's {{ $labels.resource }} idle."
          description: Jobs that declare muster.scheduler/max-runtime can use held room while it drains.

      - alert: MusterEvictingSteadily
        expr: sum(rate(muster_evictions_total[10m])) * 60 > 10
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Muster has evicted more than 10 pods a minute for half an hour.
          description: The reason label of muster_evictions_total tells preemption from undone starts.

      - alert: MusterUsageNotStored
        expr: max(muster_usage_unstored) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Muster cannot store past use, and the monthly report will have a gap if it restarts.
          description: Its log says why. Most often its roles are those of an earlier release.
