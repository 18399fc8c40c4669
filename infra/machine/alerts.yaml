# Prometheus rules for `equitri serve`, scraped as the job "equitri".
# The label `alarm` is the row of docs/operating/alarms.md.
groups:
  - name: equitri
    rules:
      - alert: EquitriDown
        expr: up{job="equitri"} == 0
        for: 5m
        labels: {alarm: down}
      - alert: EquitriLoop
        expr: increase(equitri_loop_limits_total[5m]) > 0
        labels: {alarm: loop}
      - alert: EquitriTestMismatch
        expr: increase(equitri_test_mismatches_total[5m]) > 0
        labels: {alarm: test-mismatch}
      - alert: EquitriInvalidTask
        expr: increase(equitri_invalid_tasks_total[5m]) > 0
        labels: {alarm: invalid-task}
      - alert: EquitriFetchFailing
        expr: increase(equitri_fetches_failing_total[5m]) > 0
        labels: {alarm: fetch-failing}
      - alert: EquitriCopyInDoubt
        expr: increase(equitri_copies_in_doubt_total[5m]) > 0
        labels: {alarm: copy-in-doubt}
      - alert: EquitriOurTokenRefused
        expr: increase(equitri_our_token_refused_total[5m]) > 0
        labels: {alarm: our-token-refused}
      - alert: EquitriUnknownOutcome
        expr: increase(equitri_unknown_outcomes_total[5m]) > 0
        labels: {alarm: unknown-outcome}
      - alert: EquitriDeliveryFailed
        expr: increase(equitri_deliveries_failed_total[5m]) > 0
        labels: {alarm: delivery-failed}
      - alert: EquitriMessageFailed
        expr: increase(equitri_messages_failed_total[5m]) > 0
        labels: {alarm: message-failed}
      - alert: EquitriUnanswered
        expr: equitri_oldest_unanswered_offer_seconds >= 3600
        labels: {alarm: unanswered}
      - alert: EquitriCallerRefused
        expr: increase(equitri_caller_refused_total[15m]) >= 5
        labels: {alarm: caller-refused}
      - alert: EquitriTargetDown
        expr: equitri_target_held > 0
        for: 15m
        labels: {alarm: target-down}
      - alert: EquitriPollStopped
        expr: equitri_poll_stopped > 0
        for: 5m
        labels: {alarm: poll-stopped}
      - alert: EquitriAttentionWaiting
        expr: equitri_oldest_attention_seconds >= 86400
        labels: {alarm: attention-waiting}
      - alert: EquitriAlertsFailing
        expr: equitri_alerts_failing > 0
        for: 15m
        labels: {alarm: alerts-failing}
      - alert: EquitriWorkStranded
        expr: equitri_work_stranded > 0
        for: 5m
        labels: {alarm: work-stranded}
      - alert: EquitriWorkFailing
        expr: equitri_work_failing > 0
        for: 5m
        labels: {alarm: work-failing}
      - alert: EquitriRestoreUnsettled
        expr: equitri_restore_unsettled > 0
        for: 5m
        labels: {alarm: restore-unsettled}
      - alert: EquitriDeadLetters
        expr: increase(equitri_wake_ups_failed_total[5m]) >= 5
        labels: {alarm: dead-letters}
      - alert: EquitriMergeBehind
        expr: equitri_oldest_wake_up_seconds{queue="merge"} >= 1800
        labels: {alarm: merge-behind}
      - alert: EquitriNotifyBehind
        expr: equitri_oldest_wake_up_seconds{queue="notify"} >= 1800
        labels: {alarm: notify-behind}
      - alert: EquitriDeliverBehind
        expr: equitri_oldest_wake_up_seconds{queue="deliver"} >= 1800
        labels: {alarm: deliver-behind}
      - alert: EquitriServerErrors
        expr: increase(equitri_requests_total{status="5xx"}[15m]) >= 5
        labels: {alarm: server-errors}
      - alert: EquitriScheduleStopped
        expr: increase(equitri_schedule_runs_total[10m]) == 0
        labels: {alarm: schedule-stopped}
