# Example alerting rules, for a scrape job named dropdex. docs/api.md lists the metrics.
groups:
  - name: dropdex
    rules:
      - alert: DropdexDown
        expr: up{job="dropdex"} == 0 or absent(up{job="dropdex"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The watcher does not answer, so nothing is indexed and it sends no alerts.

      - alert: DropdexPipelineFault
        expr: dropdex_pipeline_ok == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A service fault stops indexing. `dropdex status` has the cause and the remedy.

      - alert: DropdexUpsertsFailing
        expr: increase(dropdex_upsert_failures_total[15m]) >= 3
        labels: { severity: warning }
        annotations:
          summary: Chroma keeps refusing or losing writes.

      - alert: DropdexBacklogStuck
        # An import may run for hours, so old pending files alone are not a fault.
        expr: >-
          dropdex_oldest_pending_seconds > 900
          unless sum without (stage) (increase(dropdex_stage_seconds_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Files wait, and no work has been done for 15 minutes.

      - alert: DropdexFilesFailed
        expr: dropdex_open_alerts_by_kind{kind="file_failed"} > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Some files are not searchable in their current version, and nobody has acknowledged it.

      - alert: DropdexAnswerLost
        expr: dropdex_open_alerts_by_kind{kind="answer_lost"} > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A question in checks.jsonl is no longer answered. `dropdex alerts` names it.

      - alert: DropdexNeedsOwner
        expr: dropdex_open_alerts_by_kind{kind=~"bad_checks|tokens_waiting"} > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Some checks cannot be run, or tokens wait to be confirmed. `dropdex alerts` has the remedy.

      - alert: DropdexAlertsUndelivered
        expr: dropdex_failing_alert_channels > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: dropdex cannot deliver notifications to one of its alert channels.

      - alert: DropdexWorkerRefused
        expr: dropdex_workers{state="refused"} > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A worker has another embedder or an incompatible release. `dropdex status` names it.
