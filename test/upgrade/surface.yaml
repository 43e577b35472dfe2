# What a release has offered. Add to this list with each release, and never take from it.

# Each command, with its flags.
commands:
  abandon: [-c, --config, -o, --output, --by, --reason]
  adopt: [-c, --config, -o, --output, --by, -l, --selector, --preview, -y, --yes]
  breaker: []
  breaker status: [-c, --config, -o, --output]
  breaker trip: [-c, --config, -o, --output, --by, --reason]
  breaker reset: [-c, --config, -o, --output, --by, --dismiss-held, --reason]
  config: []
  config check: [-c, --config, -o, --output]
  config schema: [-c, --config, -o, --output]
  config explain: [-c, --config, -o, --output, --live]
  config import: [-c, --config, -o, --output, --ignore]
  doctor: [-c, --config, -o, --output, --role, --account]
  drain: [-c, --config, -o, --output, --by, --force, --reason]
  handback: [-c, --config, -o, --output, --by, --release, --timeout, --preview, -y, --yes]
  history: [-c, --config, -o, --output, --limit]
  hold: [-c, --config, -o, --output, --by, --ticket, --for]
  pause: [-c, --config, -o, --output, --by, --reason, -l, --selector]
  release: [-c, --config, -o, --output, --by, -l, --selector, --reason, -y, --yes]
  repair: [-c, --config, -o, --output, --by, --action, --reason]
  replay: [-c, --config, -o, --output, --speed, --spares]
  resume: [-c, --config, -o, --output, --by, --reason]
  retry: [-c, --config, -o, --output, --by, --all, --reset-attempts, --rate]
  sandbox: [-c, --config, -o, --output, --once]
  send: [-c, --config, -o, --output, --url, --token-file, --ca-file]
  serve: [-c, --config, -o, --output, --role]
  silence: []
  silence add: [-c, --config, -o, --output, --by, --agent, --check, -l, --selector, --for, --reason]
  silence list: [-c, --config, -o, --output]
  silence remove: [-c, --config, -o, --output, --by, --reason]
  simulate:
    [-c, --config, -o, --output, --nodes, --cures, --repair-time, --job-time, --reset-after, --label, --group, --report]
  status: [-c, --config, -o, --output, --stuck, -w, --watch]
  unhold: [-c, --config, -o, --output, --by, --reason]
  validate:
    [
      -c,
      --config,
      -o,
      --output,
      --role,
      --node,
      --preflight,
      --require-summary,
      --startup-gate,
      --emit-events,
      --url,
      --token-file,
      --ca-file,
    ]

# `[]` stands for the items of a list, and `*` for a name that the user chooses.
configKeys:
  - listen
  - listen.http
  - listen.grpc
  - listen.socket
  - auth
  - auth.mode
  - auth.tls
  - auth.tls.certFile
  - auth.tls.keyFile
  - auth.serviceAccounts
  - auth.serviceAccounts.ownNode
  - auth.serviceAccounts.anyNode
  - auth.serviceAccounts.force
  - auth.serviceAccounts.audiences
  - auth.serviceAccounts.cacheFor
  - auth.staticTokens
  - auth.staticTokens.*.secretFile
  - auth.staticTokens.*.secretEnv
  - auth.staticTokens.*.nodes
  - auth.staticTokens.*.force
  - auth.socketNode
  - log
  - log.level
  - temporal
  - temporal.address
  - temporal.namespace
  - temporal.taskQueue
  - mongodb
  - mongodb.uri
  - mongodb.database
  - mongodb.retention
  - kubernetes
  - kubernetes.kubeconfig
  - kubernetes.namespace
  - sweep
  - sweep.interval
  - dryRun
  - enforceSelector
  - enforceSelector.matchLabels
  - enforceSelector.matchExpressions
  - enforceSelector.matchExpressions[].key
  - enforceSelector.matchExpressions[].operator
  - enforceSelector.matchExpressions[].values
  - quarantine
  - quarantine.labelPrefix
  - quarantine.skipNodeLabels
  - quarantine.skipNodeLabels[].key
  - quarantine.skipNodeLabels[].value
  - quarantine.serialEntityTypes
  - quarantine.ruleSets
  - quarantine.ruleSets[].name
  - quarantine.ruleSets[].enabled
  - quarantine.ruleSets[].version
  - quarantine.ruleSets[].priority
  - quarantine.ruleSets[].match
  - quarantine.ruleSets[].match.all
  - quarantine.ruleSets[].match.all[].kind
  - quarantine.ruleSets[].match.all[].expression
  - quarantine.ruleSets[].match.any
  - quarantine.ruleSets[].match.any[].kind
  - quarantine.ruleSets[].match.any[].expression
  - quarantine.ruleSets[].for
  - quarantine.ruleSets[].clearedBy
  - quarantine.ruleSets[].cordon
  - quarantine.ruleSets[].cordon.shouldCordon
  - quarantine.ruleSets[].taint
  - quarantine.ruleSets[].taint.key
  - quarantine.ruleSets[].taint.value
  - quarantine.ruleSets[].taint.effect
  - quarantine.ruleSets[].label
  - quarantine.ruleSets[].label.key
  - quarantine.ruleSets[].label.value
  - conditions
  - conditions[].type
  - conditions[].status
  - conditions[].for
  - conditions[].action
  - breaker
  - breaker.enabled
  - breaker.percentage
  - breaker.maxNodes
  - breaker.duration
  - breaker.nodeSelector
  - breaker.nodeSelector.matchLabels
  - breaker.nodeSelector.matchExpressions
  - breaker.nodeSelector.matchExpressions[].key
  - breaker.nodeSelector.matchExpressions[].operator
  - breaker.nodeSelector.matchExpressions[].values
  - budgets
  - budgets[].name
  - budgets[].selector
  - budgets[].selector.matchLabels
  - budgets[].selector.matchExpressions
  - budgets[].selector.matchExpressions[].key
  - budgets[].selector.matchExpressions[].operator
  - budgets[].selector.matchExpressions[].values
  - budgets[].topologyKey
  - budgets[].maxQuarantined
  - budgets[].maxDisrupting
  - budgets[].maxUnhealthy
  - maintenanceWindows
  - maintenanceWindows[].days
  - maintenanceWindows[].start
  - maintenanceWindows[].end
  - maintenanceWindows[].timeZone
  - maintenanceWindows[].selector
  - maintenanceWindows[].selector.matchLabels
  - maintenanceWindows[].selector.matchExpressions
  - maintenanceWindows[].selector.matchExpressions[].key
  - maintenanceWindows[].selector.matchExpressions[].operator
  - maintenanceWindows[].selector.matchExpressions[].values
  - drain
  - drain.enabled
  - drain.policies
  - drain.policies[].namespace
  - drain.policies[].podSelector
  - drain.policies[].podSelector.matchLabels
  - drain.policies[].podSelector.matchExpressions
  - drain.policies[].podSelector.matchExpressions[].key
  - drain.policies[].podSelector.matchExpressions[].operator
  - drain.policies[].podSelector.matchExpressions[].values
  - drain.policies[].ownerKinds
  - drain.policies[].mode
  - drain.policies[].timeout
  - drain.timeout
  - drain.systemNamespaces
  - drain.emptyDir
  - drain.notice
  - drain.notice.period
  - drain.notice.webhook
  - drain.notice.webhook.url
  - drain.notice.webhook.secretFile
  - drain.notice.webhook.secretEnv
  - drain.external
  - drain.external.nodeSelector
  - drain.external.nodeSelector.matchLabels
  - drain.external.nodeSelector.matchExpressions
  - drain.external.nodeSelector.matchExpressions[].key
  - drain.external.nodeSelector.matchExpressions[].operator
  - drain.external.nodeSelector.matchExpressions[].values
  - drain.external.provider
  - drain.external.template
  - drain.external.template.apiVersion
  - drain.external.template.kind
  - drain.external.success
  - drain.external.success[].condition
  - drain.external.success[].status
  - drain.external.success[].phase
  - drain.external.failure
  - drain.external.failure[].condition
  - drain.external.failure[].status
  - drain.external.failure[].phase
  - drain.external.timeout
  - remediation
  - remediation.enabled
  - remediation.actions
  - remediation.actions.reboot
  - remediation.actions.reboot.provider
  - remediation.actions.reboot.template
  - remediation.actions.reboot.template.apiVersion
  - remediation.actions.reboot.template.kind
  - remediation.actions.reboot.success
  - remediation.actions.reboot.success[].condition
  - remediation.actions.reboot.success[].status
  - remediation.actions.reboot.success[].phase
  - remediation.actions.reboot.failure
  - remediation.actions.reboot.failure[].condition
  - remediation.actions.reboot.failure[].status
  - remediation.actions.reboot.failure[].phase
  - remediation.actions.reboot.timeout
  - remediation.actions.reboot.effect
  - remediation.actions.reboot.force
  - remediation.actions.reboot.templateRef
  - remediation.actions.reboot.templateRef.apiVersion
  - remediation.actions.reboot.templateRef.kind
  - remediation.actions.reboot.templateRef.name
  - remediation.actions.reboot.templateRef.namespace
  - remediation.actions.reboot.template.spec
  - remediation.actions.reboot.template.spec.template
  - remediation.actions.reboot.template.spec.template.spec
  - remediation.actions.reboot.template.spec.template.spec.containers
  - remediation.actions.reboot.url
  - remediation.actions.reboot.secretFile
  - remediation.actions.reboot.secretEnv
  - remediation.actions.gpu-reset
  - remediation.actions.gpu-reset.provider
  - remediation.actions.gpu-reset.template
  - remediation.actions.gpu-reset.template.apiVersion
  - remediation.actions.gpu-reset.template.kind
  - remediation.actions.gpu-reset.success
  - remediation.actions.gpu-reset.success[].condition
  - remediation.actions.gpu-reset.success[].status
  - remediation.actions.gpu-reset.success[].phase
  - remediation.actions.gpu-reset.failure
  - remediation.actions.gpu-reset.failure[].condition
  - remediation.actions.gpu-reset.failure[].status
  - remediation.actions.gpu-reset.failure[].phase
  - remediation.actions.gpu-reset.timeout
  - remediation.actions.gpu-reset.effect
  - remediation.actions.gpu-reset.force
  - remediation.actions.gpu-reset.templateRef
  - remediation.actions.gpu-reset.templateRef.apiVersion
  - remediation.actions.gpu-reset.templateRef.kind
  - remediation.actions.gpu-reset.templateRef.name
  - remediation.actions.gpu-reset.templateRef.namespace
  - remediation.actions.gpu-reset.template.spec
  - remediation.actions.gpu-reset.template.spec.template
  - remediation.actions.gpu-reset.template.spec.template.spec
  - remediation.actions.gpu-reset.template.spec.template.spec.containers
  - remediation.actions.gpu-reset.url
  - remediation.actions.gpu-reset.secretFile
  - remediation.actions.gpu-reset.secretEnv
  - remediation.actions.replace
  - remediation.actions.replace.provider
  - remediation.actions.replace.template
  - remediation.actions.replace.template.apiVersion
  - remediation.actions.replace.template.kind
  - remediation.actions.replace.success
  - remediation.actions.replace.success[].condition
  - remediation.actions.replace.success[].status
  - remediation.actions.replace.success[].phase
  - remediation.actions.replace.failure
  - remediation.actions.replace.failure[].condition
  - remediation.actions.replace.failure[].status
  - remediation.actions.replace.failure[].phase
  - remediation.actions.replace.timeout
  - remediation.actions.replace.effect
  - remediation.actions.replace.force
  - remediation.actions.replace.templateRef
  - remediation.actions.replace.templateRef.apiVersion
  - remediation.actions.replace.templateRef.kind
  - remediation.actions.replace.templateRef.name
  - remediation.actions.replace.templateRef.namespace
  - remediation.actions.replace.template.spec
  - remediation.actions.replace.template.spec.template
  - remediation.actions.replace.template.spec.template.spec
  - remediation.actions.replace.template.spec.template.spec.containers
  - remediation.actions.replace.url
  - remediation.actions.replace.secretFile
  - remediation.actions.replace.secretEnv
  - remediation.actions.*.provider
  - remediation.actions.*.template
  - remediation.actions.*.template.apiVersion
  - remediation.actions.*.template.kind
  - remediation.actions.*.success
  - remediation.actions.*.success[].condition
  - remediation.actions.*.success[].status
  - remediation.actions.*.success[].phase
  - remediation.actions.*.failure
  - remediation.actions.*.failure[].condition
  - remediation.actions.*.failure[].status
  - remediation.actions.*.failure[].phase
  - remediation.actions.*.timeout
  - remediation.actions.*.effect
  - remediation.actions.*.force
  - remediation.actions.*.templateRef
  - remediation.actions.*.templateRef.apiVersion
  - remediation.actions.*.templateRef.kind
  - remediation.actions.*.templateRef.name
  - remediation.actions.*.templateRef.namespace
  - remediation.actions.*.template.spec
  - remediation.actions.*.template.spec.template
  - remediation.actions.*.template.spec.template.spec
  - remediation.actions.*.template.spec.template.spec.containers
  - remediation.actions.*.url
  - remediation.actions.*.secretFile
  - remediation.actions.*.secretEnv
  - remediation.ladders
  - remediation.attemptWindow
  - remediation.backoff
  - remediation.replacementCooldown
  - remediation.collectLogs
  - remediation.collectLogs.provider
  - remediation.collectLogs.template
  - remediation.collectLogs.template.apiVersion
  - remediation.collectLogs.template.kind
  - remediation.collectLogs.success
  - remediation.collectLogs.success[].condition
  - remediation.collectLogs.success[].status
  - remediation.collectLogs.success[].phase
  - remediation.collectLogs.failure
  - remediation.collectLogs.failure[].condition
  - remediation.collectLogs.failure[].status
  - remediation.collectLogs.failure[].phase
  - remediation.collectLogs.timeout
  - remediation.collectLogs.template.spec
  - remediation.collectLogs.template.spec.template
  - remediation.collectLogs.template.spec.template.spec
  - remediation.collectLogs.template.spec.template.spec.containers
  - recovery
  - recovery.grace
  - recovery.timeout
  - recovery.settle
  - recovery.requireGpus
  - recovery.verify
  - recovery.verify.provider
  - recovery.verify.template
  - recovery.verify.template.apiVersion
  - recovery.verify.template.kind
  - recovery.verify.success
  - recovery.verify.success[].condition
  - recovery.verify.success[].status
  - recovery.verify.success[].phase
  - recovery.verify.failure
  - recovery.verify.failure[].condition
  - recovery.verify.failure[].status
  - recovery.verify.failure[].phase
  - recovery.verify.timeout
  - recovery.verify.template.spec
  - recovery.verify.template.spec.template
  - recovery.verify.template.spec.template.spec
  - recovery.verify.template.spec.template.spec.containers
  - recovery.verifyGpuReset
  - validation
  - validation.role
  - validation.skip
  - validation.installed
  - validation.namespaces
  - validation.quorumComponents
  - validation.highAvailability
  - validation.gpuOperatorNamespace
  - validation.gateways
  - validation.gateways.names
  - validation.gateways.routeLabels
  - validation.gateways.envoyNamespace
  - validation.gateways.requiredKinds
  - validation.gateways.optionalKinds
  - validation.endpoints
  - validation.endpoints[].name
  - validation.endpoints[].url
  - validation.endpoints[].timeout
  - validation.endpoints[].critical
  - validation.networkPolicies
  - validation.networkPolicies.pairs
  - validation.networkPolicies.pairs[].name
  - validation.networkPolicies.pairs[].a
  - validation.networkPolicies.pairs[].a.namespace
  - validation.networkPolicies.pairs[].a.podSelector
  - validation.networkPolicies.pairs[].b
  - validation.networkPolicies.pairs[].b.namespace
  - validation.networkPolicies.pairs[].b.podSelector
  - validation.networkPolicies.pairs[].port
  - validation.networkPolicies.pairs[].protocol
  - validation.networkPolicies.pairs[].critical
  - validation.networkPolicies.enforcement
  - validation.networkPolicies.enforcement.enabled
  - validation.networkPolicies.enforcement.critical
  - validation.probe
  - validation.probe.namespace
  - validation.probe.image
  - validation.probe.pullSecrets
  - validation.probe.tolerations
  - validation.probe.tolerations[].key
  - validation.probe.tolerations[].operator
  - validation.probe.tolerations[].value
  - validation.probe.tolerations[].effect
  - validation.probe.port
  - validation.probe.timeout
  - validation.probe.dialTimeout
  - validation.summary
  - validation.summary.name
  - validation.summary.namespace
  - validation.events
  - validation.events.action
  - validation.events.confirmAfter
  - notifications
  - notifications.source
  - notifications.webhooks
  - notifications.webhooks.*.url
  - notifications.webhooks.*.secretFile
  - notifications.webhooks.*.secretEnv
  - notifications.webhooks.*.topics
  - nvsentinel
  - nvsentinel.store
  - nvsentinel.store.uri
  - nvsentinel.store.database
  - nvsentinel.store.collection
  - nvsentinel.store.writeStatus
  - nvsentinel.metrics

# Each metric, with its labels.
metrics:
  lazaret_events_total: [result]
  lazaret_refused_batches_total: [status]
  lazaret_rule_errors_total: [rule_set]
  lazaret_config_reloads_total: [result]
  lazaret_step_failures_total: [step]
  lazaret_episodes_total: [outcome]
  lazaret_time_to_cordon_seconds: []
  lazaret_drain_duration_seconds: []
  lazaret_orders_total: [purpose, action, result]
  lazaret_repair_duration_seconds: [action]
  lazaret_out_of_service_seconds: []
  lazaret_notifications_total: [webhook, result]
  lazaret_source_reached_timestamp_seconds: [source]
  lazaret_build_info: [version, role]
  lazaret_store_up: []
  lazaret_validation_ready: []
  lazaret_validation_check_status: [check]
  lazaret_validation_endpoint_reachable: [endpoint, critical]
  lazaret_validation_netpol_pair_passed: [pair, direction, policy_side]
  lazaret_validation_last_run_timestamp_seconds: []
  lazaret_validation_last_run_duration_seconds: []
  process_cpu_seconds_total: []
  process_resident_memory_bytes: []
  lazaret_nodes: [phase]
  lazaret_oldest_wait_seconds: [phase]
  lazaret_unseen_age_seconds: []
  lazaret_nodes_stuck: []
  lazaret_nodes_failing: []
  lazaret_backlog_age_seconds: []
  lazaret_breaker_tripped: []
  lazaret_limit_utilization: [name, bound]
  lazaret_permits: [gate]
  lazaret_permit_waiters: [gate]
  lazaret_pauses: []
  lazaret_silences: []
  fault_quarantine_events_received_total: []
  fault_quarantine_events_successfully_processed_total: []
  fault_quarantine_event_handling_duration_seconds: []
  fault_quarantine_processing_errors_total: [error_type]
  fault_quarantine_ruleset_evaluations_total: [ruleset, status]
  fault_quarantine_nodes_quarantined_total: [node]
  fault_quarantine_nodes_unquarantined_total: [node]
  fault_quarantine_nodes_manually_uncordoned_total: [node]
  fault_quarantine_nodes_manually_untainted_total: [node]
  fault_quarantine_taints_applied_total: [taint_key, taint_effect]
  fault_quarantine_taints_removed_total: [taint_key, taint_effect]
  fault_quarantine_labels_applied_total: [label_key]
  fault_quarantine_labels_removed_total: [label_key]
  fault_quarantine_cordons_applied_total: []
  fault_quarantine_cordons_removed_total: []
  fault_quarantine_dry_run_actions_total: [action]
  fault_quarantine_node_quarantine_duration_seconds: []
  fault_quarantine_node_remediation_duration_seconds: [recommended_action]
  fault_quarantine_node_remediation_duration_excluding_drain_seconds: [recommended_action]
  fault_quarantine_event_backlog_count: []
  fault_quarantine_current_quarantined_nodes: [node]
  fault_quarantine_breaker_state: [state]
  fault_quarantine_breaker_utilization: []
  fault_quarantine_breaker_threshold_nodes: [bound]
  node_drainer_events_received_total: []
  node_drainer_events_processed_total: [drain_status, node, drain_scope]
  node_drainer_event_handling_duration_seconds: []
  node_drainer_processing_errors_total: [error_type, node]
  node_drainer_cancelled_event_total: [node, check_name]
  node_drainer_pod_eviction_duration_seconds: []
  node_drainer_force_delete_pods_after_timeout: [node, namespace]
  node_drainer_partial_drains_total: [node, entity_type, entity_value]
  node_drainer_queue_depth: []
  node_drainer_waiting_for_timeout: [node]
  node_drainer_awaiting_completion_event_timestamp_seconds: [node]
  fault_remediation_events_received_total: []
  fault_remediation_events_processed_total: [cr_status, node_name]
  fault_remediation_event_handling_duration_seconds: []
  fault_remediation_processing_errors_total: [error_type, node_name]
  fault_remediation_unsupported_actions_total: [action, node_name]
  fault_remediation_cr_generate_duration_seconds: []
  fault_remediation_log_collector_jobs_total: [node_name, status]
  fault_remediation_log_collector_job_duration_seconds: [node_name, status]
  fault_remediation_log_collector_errors_total: [error_type, node_name]

exports: [SendError, connect, sendEvents]

# Each exported type, with its methods, fields or values.
types:
  Pause: [name, selector, by, at, reason]
  Silence: [id, agent, check, selector, until, by, at, reason]
  HistoryEntry: [node, at, kind, text, episode, phase, outcome, by, ended, took]
  BreakerView: [state, trip, problem, permits, waiting, disrupting, usage, pauses, silences]
  Outcome: [released, overridden, node-gone, no-action]
  Phase: [pending, held, quarantined, draining, remediating, awaiting-healthy, verifying, needs-attention, opted-out]
  FaultView:
    [
      summary,
      agent,
      componentClass,
      checkName,
      errorCode,
      entitiesImpacted,
      isFatal,
      recommendedAction,
      message,
      firstSeen,
      lastSeen,
    ]
  NodeView: [node, phase, since, waitingFor, remedy, place, stuck, failing, faults, outcome]
  Breaker: [status, trip, reset]
  ConnectOptions: [mongodb, by, temporal]
  Lazaret: [nodes, fleet, breaker, close]
  Fleet: [pause, resume, silences, silence, unsilence]
  SilenceTerms: [agent, check, selector, duration, reason]
  Nodes: [status, open, history, retry, planRelease, hold, unhold, forceDrain, repair, abandon]
  ReleasePlan: [nodes, skipped, apply]
  SendError: [status, name, message, stack]
  EventInput:
    [
      nodeName,
      agent,
      componentClass,
      checkName,
      version,
      id,
      isFatal,
      isHealthy,
      message,
      recommendedAction,
      customRecommendedAction,
      errorCode,
      entitiesImpacted,
      metadata,
      generatedTimestamp,
      quarantineOverrides,
      drainOverrides,
      processingStrategy,
    ]
  Receipt: [accepted, repeats]
  SendOptions: [token, ca, retryFor]
