# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - name: A standby and a shadow are no leader; a handover is no alarm
    interval: 1m
    input_series:
      - {series: 'muster_leader{instance="a"}', values: 1x9 0x2 1x7 0x20}
      - {series: 'muster_dry_run{instance="a"}', values: 0x40}
      - {series: 'muster_leader{instance="shadow"}', values: 1x40}
      - {series: 'muster_dry_run{instance="shadow"}', values: 1x40}
    alert_rule_test:
      - {alertname: MusterNoLeader, eval_time: 12m, exp_alerts: []}
      - alertname: MusterNoLeader
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No replica of Muster is scheduling."
              description: "No gang starts. Look at the replicas' logs and at their Lease."

  - name: Two leaders, once it is no handover
    interval: 1m
    input_series:
      - {series: 'muster_leader{instance="a"}', values: 1x30}
      - {series: 'muster_dry_run{instance="a"}', values: 0x30}
      - {series: 'muster_leader{instance="b"}', values: 0x10 1x20}
      - {series: 'muster_dry_run{instance="b"}', values: 0x30}
    alert_rule_test:
      - {alertname: MusterSeveralLeaders, eval_time: 12m, exp_alerts: []}
      - alertname: MusterSeveralLeaders
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "2 replicas of Muster are scheduling at once."
              description: "They can give the same room away twice. Run them with --leader-elect=true."

  - name: A replica that stays out of step
    interval: 1m
    input_series:
      - {series: 'muster_synced{instance="a"}', values: 0x5 1x5 0x20}
    alert_rule_test:
      - {alertname: MusterOutOfSync, eval_time: 15m, exp_alerts: []}
      - alertname: MusterOutOfSync
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "a has no current view of the cluster."
              description: "It decides nothing until it has one. Its log names the list or watch that fails."

  - name: Errors count, and conflicts do not
    interval: 1m
    input_series:
      - {series: 'muster_api_writes_total{lane="binding",result="success"}', values: 0+30x60}
      - {series: 'muster_api_writes_total{lane="binding",result="error"}', values: 0x20 0+10x40}
      - {series: 'muster_api_writes_total{lane="status",result="conflict"}', values: 0+30x60}
    alert_rule_test:
      - {alertname: MusterWritesFailing, eval_time: 20m, exp_alerts: []}
      - alertname: MusterWritesFailing
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, lane: binding}
            exp_annotations:
              summary: "25% of Muster's binding writes fail."
              description: "Its log has the server's answers. The usual causes are RBAC, a webhook and throttling."

  - name: Bindings that become slow
    interval: 1m
    input_series:
      - {series: 'muster_binding_duration_seconds_bucket{le="10"}', values: 0+10x30 300x30}
      - {series: 'muster_binding_duration_seconds_bucket{le="60"}', values: 0+10x60}
      - {series: 'muster_binding_duration_seconds_bucket{le="+Inf"}', values: 0+10x60}
    alert_rule_test:
      - {alertname: MusterBindingSlow, eval_time: 30m, exp_alerts: []}
      - alertname: MusterBindingSlow
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "One binding in ten takes more than 10 seconds."
              description: "A gang's first pods idle until its last is bound. Look at the API server's latency."

  - name: A half gang that is not repaired
    interval: 1m
    input_series:
      - {series: 'muster_half_gangs', values: 1x5 0x5 2x30}
    alert_rule_test:
      - {alertname: MusterHalfGang, eval_time: 20m, exp_alerts: []}
      - alertname: MusterHalfGang
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Gangs that hold nodes without their quorum: 2."
              description: "`muster status -A` lists them, and `muster explain` says what each lacks."

  - name: Only the queue that starves
    interval: 1m
    input_series:
      - {series: 'muster_queue_oldest_wait_seconds{queue="a"}', values: 21000+60x40}
      - {series: 'muster_queue_oldest_wait_seconds{queue="b"}', values: 0+60x40}
    alert_rule_test:
      - {alertname: MusterGangWaitsLong, eval_time: 15m, exp_alerts: []}
      - alertname: MusterGangWaitsLong
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, queue: a}
            exp_annotations:
              summary: "A gang in queue a has waited 6h 20m 0s."
              description: "`muster explain` says who is in its way and what would start it."

  - name: Only reasons that waiting cannot help
    interval: 1m
    input_series:
      - {series: 'muster_gangs_waiting{reason="NeverFits"}', values: 1x70}
      - {series: 'muster_gangs_waiting{reason="NotEnoughResources"}', values: 9x70}
    alert_rule_test:
      - {alertname: MusterGangsCannotStart, eval_time: 50m, exp_alerts: []}
      - alertname: MusterGangsCannotStart
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: info, reason: NeverFits}
            exp_annotations:
              summary: "Gangs that wait with the reason NeverFits: 1."
              description: "Waiting does not help them. Their owners must change them, or the cluster must change."

  - name: Only the resource that idles
    interval: 1m
    input_series:
      - {series: 'muster_held_idle{resource="nvidia.com/gpu"}', values: 24x70}
      - {series: 'muster_cluster_allocatable{resource="nvidia.com/gpu"}', values: 80x70}
      - {series: 'muster_held_idle{resource="cpu"}', values: 24x70}
      - {series: 'muster_cluster_allocatable{resource="cpu"}', values: 800x70}
    alert_rule_test:
      - {alertname: MusterHoldsIdleRoom, eval_time: 50m, exp_alerts: []}
      - alertname: MusterHoldsIdleRoom
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, resource: nvidia.com/gpu}
            exp_annotations:
              summary: "Holds keep 30% of the cluster's nvidia.com/gpu idle."
              description: "Jobs that declare muster.scheduler/max-runtime can use held room while it drains."

  - name: One large preemption is no storm
    interval: 1m
    input_series:
      - {series: 'muster_evictions_total{reason="preempt"}', values: 0 512x39 512+20x60}
    alert_rule_test:
      - {alertname: MusterEvictingSteadily, eval_time: 35m, exp_alerts: []}
      - alertname: MusterEvictingSteadily
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Muster has evicted more than 10 pods a minute for half an hour."
              description: "The reason label of muster_evictions_total tells preemption from undone starts."

  - name: A short failure to store past use is no alarm
    interval: 1m
    input_series:
      - {series: muster_usage_unstored, values: 1x5 0x5 1x30}
    alert_rule_test:
      - {alertname: MusterUsageNotStored, eval_time: 20m, exp_alerts: []}
      - alertname: MusterUsageNotStored
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Muster cannot store past use, and the monthly report will have a gap if it restarts."
              description: "Its log says why. Most often its roles are those of an earlier release."
