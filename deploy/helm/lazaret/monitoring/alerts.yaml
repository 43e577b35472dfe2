# Every replica reports the same gauges, so they are taken with max. Counters are per process, and are summed.
groups:
  - name: lazaret
    rules:
      - alert: LazaretIngestDown
        expr: absent(lazaret_build_info{role=~"all|ingest"})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: 'No process takes in health events.'
          runbook: docs/monitoring.md#lazaretingestdown

      - alert: LazaretWorkersDown
        expr: absent(lazaret_build_info{role=~"all|worker"})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: 'No worker runs, so no node is quarantined or released.'
          runbook: docs/monitoring.md#lazaretworkersdown

      - alert: LazaretStoreDown
        expr: min without (instance, pod) (lazaret_store_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: 'Lazaret cannot read MongoDB.'
          runbook: docs/monitoring.md#lazaretstoredown

      - alert: LazaretRestored
        expr: max without (instance, pod) (lazaret_restored) == 1
        labels: { severity: critical }
        annotations:
          summary: 'The database has been restored or lost, so no node is drained, repaired or released.'
          runbook: docs/monitoring.md#lazaretrestored

      - alert: LazaretBacklog
        expr: max without (instance, pod) (lazaret_backlog_age_seconds) > 60
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: 'An event has waited {{ $value | humanizeDuration }} to reach its workflow.'
          runbook: docs/monitoring.md#lazaretbacklog

      - alert: LazaretSlowToCordon
        expr: max without (instance, pod) (lazaret_unmarked_age_seconds) > 30
        labels: { severity: warning }
        annotations:
          summary: 'A faulty node has awaited its marks for {{ $value | humanizeDuration }}, and no limit holds it.'
          runbook: docs/monitoring.md#lazaretslowtocordon

      - alert: LazaretNotActing
        expr: max without (instance, pod) (lazaret_unseen_age_seconds) > 120
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: 'No worker has looked at a fault from {{ $value | humanizeDuration }} ago.'
          runbook: docs/monitoring.md#lazaretnotacting

      - alert: LazaretBreakerTripped
        expr: max without (instance, pod) (lazaret_breaker_tripped) == 1
        labels: { severity: critical }
        annotations:
          summary: 'The breaker has tripped, and faulty nodes stay in service until it is reset.'
          runbook: docs/monitoring.md#lazaretbreakertripped

      - alert: LazaretNodesStuck
        expr: max without (instance, pod) (lazaret_nodes_stuck) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'Nodes that are stuck and need a person: {{ $value }}.'
          runbook: docs/monitoring.md#lazaretnodesstuck

      - alert: LazaretNodesHeld
        expr: max without (instance, pod) (lazaret_oldest_wait_seconds{phase="held"}) > 6 * 3600
        labels: { severity: warning }
        annotations:
          summary: 'A faulty node has been held for {{ $value | humanizeDuration }}.'
          runbook: docs/monitoring.md#lazaretnodesheld

      - alert: LazaretMaintenanceStuck
        expr: max without (instance, pod) (lazaret_maintenances_stuck) > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: 'Maintenances that have halted, or may miss their deadline: {{ $value }}.'
          runbook: docs/monitoring.md#lazaretmaintenancestuck

      - alert: LazaretRepairsFailing
        expr: sum without (instance, pod) (increase(lazaret_orders_total{purpose="repair", result="failed"}[2h])) >= 3
        labels: { severity: warning }
        annotations:
          summary: 'The repair {{ $labels.action }} keeps failing.'
          runbook: docs/monitoring.md#lazaretrepairsfailing

      - alert: LazaretEventsRefused
        expr: sum without (instance, pod) (rate(lazaret_refused_batches_total[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'Events are being refused with status {{ $labels.status }}.'
          runbook: docs/monitoring.md#lazareteventsrefused

      - alert: LazaretAlertsSkipped
        expr: sum without (instance, pod) (increase(lazaret_alerts_total{result=~"invalid|forbidden|truncated"}[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: 'Some alerts from Alertmanager were {{ $labels.result }}, and had no effect.'
          runbook: docs/monitoring.md#lazaretalertsskipped

      - alert: LazaretConfigRefused
        expr: sum without (instance, pod) (increase(lazaret_config_reloads_total{result="refused"}[30m])) > 0
        labels: { severity: warning }
        annotations:
          summary: 'A changed config was refused, and the old one is still in use.'
          runbook: docs/monitoring.md#lazaretconfigrefused

      - alert: LazaretRuleErrors
        expr: sum without (instance, pod) (increase(lazaret_rule_errors_total[30m])) > 0
        labels: { severity: warning }
        annotations:
          summary: 'The rule set {{ $labels.rule_set }} fails on some events, which then do not match.'
          runbook: docs/monitoring.md#lazaretruleerrors

      - alert: LazaretSourceStalled
        expr: time() - max without (instance, pod) (lazaret_source_reached_timestamp_seconds) > 300
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: 'Events from {{ $labels.source }} have not been read for {{ $value | humanizeDuration }}.'
          runbook: docs/monitoring.md#lazaretsourcestalled

      - alert: LazaretAgentsSilent
        expr: max without (instance, pod) (lazaret_agents{state="silent"}) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'The agent has gone silent on {{ $value }} nodes, whose faults now go unseen.'
          runbook: docs/monitoring.md#lazaretagentssilent

      - alert: LazaretNotificationsFailing
        expr: sum without (instance, pod) (rate(lazaret_notifications_total{result="failed"}[10m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'The webhook {{ $labels.webhook }} does not take its notifications.'
          runbook: docs/monitoring.md#lazaretnotificationsfailing

      - alert: LazaretValidationFailing
        expr: >-
          max without (instance, pod) (lazaret_validation_ready) == 0
          and max without (instance, pod) (lazaret_validation_last_run_timestamp_seconds) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'The last run of lazaret validate found the cluster unfit.'
          runbook: docs/monitoring.md#lazaretvalidationfailing
