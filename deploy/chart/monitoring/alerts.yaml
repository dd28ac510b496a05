# Prometheus alert rules. They expect the scrape job to be called wadmit.
groups:
  - name: wadmit
    rules:
      - alert: WadmitDown
        expr: absent(wadmit_ready{job="wadmit"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No wadmit replica is ready: requests are refused under Fail, and unchecked under Ignore."
          runbook: docs/runbook.md#wadmitdown
      - alert: WadmitOneReplica
        expr: sum by (namespace) (wadmit_ready{job="wadmit"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Only one wadmit replica is ready."
          runbook: docs/runbook.md#wadmitonereplica
      - alert: WadmitPluginFailing
        expr: sum by (namespace, path, plugin, cause) (rate(wadmit_failures_total{mode="enforce"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Plugin {{ $labels.plugin }} on {{ $labels.path }} keeps failing: {{ $labels.cause }}."
          runbook: docs/runbook.md#wadmitpluginfailing
      - alert: WadmitPluginNotLoaded
        expr: min by (namespace, path, plugin) (wadmit_plugin_loaded) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Plugin {{ $labels.plugin }} on {{ $labels.path }} has no module to run."
          runbook: docs/runbook.md#wadmitpluginnotloaded
      - alert: WadmitRemovalsDropped
        expr: sum by (namespace, path, plugin) (rate(wadmit_dropped_removals_total{mode="enforce"}[30m])) > 0
        for: 5m
        labels: {severity: info}
        annotations:
          summary: "Plugin {{ $labels.plugin }} on {{ $labels.path }} tries to remove fields, which the guard keeps."
          runbook: docs/runbook.md#wadmitremovalsdropped
      - alert: WadmitTaskRestarting
        expr: sum by (namespace, task) (increase(wadmit_task_restarts_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "wadmit's {{ $labels.task }} work died and was restarted."
          runbook: docs/runbook.md#wadmittaskrestarting
      - alert: WadmitMemoryShort
        expr: sum by (namespace) (rate(wadmit_memory_refusals_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "wadmit keeps refusing work to stay under its memory limit."
          runbook: docs/runbook.md#wadmitmemoryshort
      - alert: WadmitSlow
        expr: histogram_quantile(0.99, sum by (namespace, path, le) (rate(wadmit_request_duration_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One in a hundred requests to {{ $labels.path }} takes over half a second."
          runbook: docs/runbook.md#wadmitslow
      - alert: WadmitShedding
        expr: sum by (namespace, reason) (rate(wadmit_shed_connections_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "wadmit keeps closing connections that it cannot serve: {{ $labels.reason }}."
          runbook: docs/runbook.md#wadmitshedding
      - alert: WadmitReloadFailing
        expr: max by (namespace, what) (wadmit_reload_failing{what!="team"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "wadmit cannot use the new {{ $labels.what }}, and serves the last good version."
          runbook: docs/runbook.md#wadmitreloadfailing
      - alert: WadmitTeamFilesBroken
        expr: max by (namespace, team) (wadmit_reload_failing{what="team"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "wadmit cannot use the files of team {{ $labels.team }}."
          runbook: docs/runbook.md#wadmitteamfilesbroken
      - alert: WadmitCertificateExpiring
        expr: min by (namespace) (wadmit_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "wadmit's serving certificate expires within 14 days."
          runbook: docs/runbook.md#wadmitcertificateexpiring
      - alert: WadmitClusterSyncFailing
        expr: max by (namespace, what) (wadmit_cluster_sync_failing) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "wadmit cannot keep its {{ $labels.what }} up to date in the cluster."
          runbook: docs/runbook.md#wadmitclustersyncfailing
      - alert: WadmitRegistrationOutOfStep
        expr: min by (namespace) (wadmit_registration_in_step) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The registered webhooks are not what wadmit's config asks for."
          runbook: docs/runbook.md#wadmitregistrationoutofstep
      - alert: WadmitBreakGlass
        expr: max by (namespace) (wadmit_break_glass) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Break-glass is in force: no request reaches any plugin."
          runbook: docs/runbook.md#wadmitbreakglass
      - alert: WadmitLookupCacheStale
        expr: max by (namespace, resource) (wadmit_lookup_cache_stale_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The cache of {{ $labels.resource }} has stopped following the cluster."
          runbook: docs/runbook.md#wadmitlookupcachestale
      - alert: WadmitTrialPluginFailing
        expr: sum by (namespace, path, plugin, mode, cause) (rate(wadmit_failures_total{mode=~"warn|shadow"}[5m])) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "Plugin {{ $labels.plugin }} on {{ $labels.path }} keeps failing in {{ $labels.mode }} mode: {{ $labels.cause }}."
          runbook: docs/runbook.md#wadmittrialpluginfailing
      - alert: WadmitExceptionEnding
        expr: (max by (namespace, path, plugin, override) (wadmit_exception_expiry_timestamp_seconds) - time() > 0) < 14 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Override {{ $labels.override }} of plugin {{ $labels.plugin }} on {{ $labels.path }} ends within 14 days."
          runbook: docs/runbook.md#wadmitexceptionending
      - alert: WadmitExceptionEnded
        expr: max by (namespace, path, plugin, override) (wadmit_exception_expiry_timestamp_seconds) - time() < 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "Override {{ $labels.override }} of plugin {{ $labels.plugin }} on {{ $labels.path }} has ended."
          runbook: docs/runbook.md#wadmitexceptionended
      - alert: WadmitOverridesUndecided
        expr: sum by (namespace, path, plugin) (rate(wadmit_undecided_overrides_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Plugin {{ $labels.plugin }} on {{ $labels.path }} passes over overrides, as namespaces cannot be read."
          runbook: docs/runbook.md#wadmitoverridesundecided
      - alert: WadmitDecisionRecordsLost
        expr: sum by (namespace, path, plugin) (rate(wadmit_lost_decision_records_total[5m])) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "Plugin {{ $labels.plugin }} on {{ $labels.path }} makes more decision records than the limit allows."
          runbook: docs/runbook.md#wadmitdecisionrecordslost
      - alert: WadmitLogLinesLost
        expr: sum by (namespace) (rate(wadmit_lost_log_lines_total[5m])) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "wadmit's log is read too slowly, and lines are being dropped."
          runbook: docs/runbook.md#wadmitloglineslost
      - alert: WadmitTracesLost
        expr: sum by (namespace) (rate(wadmit_trace_spans_total{result="failed"}[5m])) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "wadmit cannot send its traces to the collector."
          runbook: docs/runbook.md#wadmittraceslost
