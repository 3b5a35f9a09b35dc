# For `promtool test rules`; scripts/check-monitoring runs it. One value is one minute.
# a/leadline and b/leadline are two installations, and `other` is somebody else's controller.
rule_files: [../../charts/leadline/files/alerts.yaml]
tests:
  - name: a stall is one alert, which lasts through a change of leader
    interval: 1m
    input_series:
      - series: leadline_unready_resources{job="a/leadline", pod="1", controller="submarine", namespace="team", state="stalled", reason="Refused"}
        values: 1x7 stale
      - series: leadline_unready_resources{job="a/leadline", pod="2", controller="submarine", namespace="team", state="stalled", reason="Refused"}
        values: _x9 1x5 stale
      - series: leadline_unready_resources{job="a/leadline", pod="1", controller="submarine", namespace="paused", state="suspended", reason="Suspended"}
        values: 1x30
    alert_rule_test:
      - {eval_time: 4m, alertname: LeadlineResourceStalled}
      - eval_time: 10m
        alertname: LeadlineResourceStalled
        exp_alerts:
          - exp_labels: {severity: warning, job: a/leadline, controller: submarine, namespace: team, reason: Refused}
            exp_annotations:
              summary: A resource needs a person.
              description: 1 submarine in team stalled with Refused. `leadline status -A --unready` has the details.
      - {eval_time: 18m, alertname: LeadlineResourceStalled}

  - name: a rollout may take a while, but not half an hour
    interval: 1m
    input_series:
      - series: leadline_unready_resources{job="a/leadline", pod="1", controller="submarine", namespace="stuck", state="reconciling", reason="DatabaseNotReady"}
        values: 1x40
      - series: leadline_unready_resources{job="a/leadline", pod="2", controller="submarine", namespace="slow", state="reconciling", reason="DatabaseNotReady"}
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 20m, alertname: LeadlineResourceNotReady}
      - eval_time: 31m
        alertname: LeadlineResourceNotReady
        exp_alerts:
          - exp_labels: {severity: warning, job: a/leadline, controller: submarine, namespace: stuck, reason: DatabaseNotReady}
            exp_annotations:
              summary: A resource has been unready for half an hour.
              description: 1 submarine in stuck unready with DatabaseNotReady. `leadline status -A --unready` has the details.

  - name: a forbidden namespace is one alert, however many replicas and kinds
    interval: 1m
    input_series:
      - {series: 'leadline_namespace_forbidden{job="a/leadline", pod="1", namespace="team", resource="secrets"}', values: 1x10}
      - {series: 'leadline_namespace_forbidden{job="a/leadline", pod="2", namespace="team", resource="secrets"}', values: 1x10}
      - {series: 'leadline_namespace_forbidden{job="a/leadline", pod="1", namespace="team", resource="services"}', values: 1x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: LeadlineNamespaceForbidden}
      - eval_time: 6m
        alertname: LeadlineNamespaceForbidden
        exp_alerts:
          - exp_labels: {severity: warning, job: a/leadline, namespace: team}
            exp_annotations:
              summary: The operator may not watch a namespace that it should serve.
              description: a/leadline is refused 2 of its kinds in team.

  - name: one replica is enough, but none is not
    interval: 1m
    input_series:
      - {series: 'up{job="a/leadline", pod="1"}', values: 0x30}
      - {series: 'up{job="a/leadline", pod="2"}', values: 1x10 stale}
      - {series: 'up{job="other"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: LeadlineDown}
      - eval_time: 17m
        alertname: LeadlineDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica of the operator answers.
              description: Prometheus can scrape no replica, so the other alerts are blind as well.

  - name: a standby is fine, but a shard that nobody holds is not, whoever holds its namesake
    interval: 1m
    input_series:
      - {series: 'leader_election_master_status{job="a/leadline", namespace="a", pod="1", name="shard-0"}', values: 1x20}
      - {series: 'leader_election_master_status{job="a/leadline", namespace="a", pod="2", name="shard-0"}', values: 0x20}
      - {series: 'leader_election_master_status{job="a/leadline", namespace="a", pod="1", name="shard-1"}', values: 0x20}
      - {series: 'leader_election_master_status{job="a/leadline", namespace="a", pod="2", name="shard-1"}', values: 1x8 0x11}
      - {series: 'leader_election_master_status{job="b/leadline", namespace="b", pod="3", name="shard-1"}', values: 1x20}
      - {series: 'leader_election_master_status{job="other", name="theirs"}', values: 0x20}
    alert_rule_test:
      - {eval_time: 8m, alertname: LeadlineNoLeader}
      - eval_time: 15m
        alertname: LeadlineNoLeader
        exp_alerts:
          - exp_labels: {severity: critical, job: a/leadline, namespace: a, name: shard-1}
            exp_annotations:
              summary: No replica holds a Lease, so its namespaces are not reconciled.
              description: Nobody holds the Lease shard-1 in a.

  - name: a watch that keeps failing is dead, unlike one that blinks or has no CRD
    interval: 1m
    input_series:
      - {series: 'leadline_watches{job="a/leadline", namespace="a", pod="1", resource="secrets", state="failing"}', values: 0x9 1 1 0 1 1 1 0 1 1 1 1}
      - {series: 'leadline_watches{job="a/leadline", namespace="a", pod="2", resource="secrets", state="failing"}', values: 0x20}
      - {series: 'leadline_watches{job="a/leadline", namespace="a", pod="1", resource="services", state="listing"}', values: 1 0x9 1 0x9}
      - {series: 'leadline_watches{job="a/leadline", namespace="a", pod="1", resource="routes", state="not_served"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: LeadlineWatchDown}
      - eval_time: 20m
        alertname: LeadlineWatchDown
        exp_alerts:
          - exp_labels: {severity: critical, job: a/leadline, namespace: a, resource: secrets}
            exp_annotations:
              summary: The operator does not see changes.
              description: a/leadline cannot keep its watch on secrets open.

  - name: failures count, but stalls and other controllers' errors do not
    interval: 1m
    input_series:
      - {series: 'controller_runtime_reconcile_total{job="a/leadline", namespace="a", pod="1", controller="c", result="success"}', values: 0+30x30}
      - {series: 'controller_runtime_reconcile_total{job="a/leadline", namespace="a", pod="1", controller="c", result="error"}', values: 0+10x30}
      - {series: 'controller_runtime_reconcile_errors_total{job="a/leadline", namespace="a", pod="1", controller="c"}', values: 0+10x30}
      - {series: 'controller_runtime_terminal_reconcile_errors_total{job="a/leadline", namespace="a", pod="1", controller="c"}', values: 0x30}
      - {series: 'controller_runtime_reconcile_total{job="a/leadline", namespace="a", pod="2", controller="c", result="error"}', values: 0x30}
      - {series: 'controller_runtime_reconcile_errors_total{job="a/leadline", namespace="a", pod="2", controller="c"}', values: 0x30}
      - {series: 'controller_runtime_terminal_reconcile_errors_total{job="a/leadline", namespace="a", pod="2", controller="c"}', values: 0x30}
      - {series: 'controller_runtime_reconcile_total{job="b/leadline", namespace="b", controller="c", result="error"}', values: 0+10x30}
      - {series: 'controller_runtime_reconcile_errors_total{job="b/leadline", namespace="b", controller="c"}', values: 0+10x30}
      - {series: 'controller_runtime_terminal_reconcile_errors_total{job="b/leadline", namespace="b", controller="c"}', values: 0+10x30}
      - {series: 'controller_runtime_reconcile_total{job="other", controller="c", result="error"}', values: 0+10x30}
      - {series: 'controller_runtime_reconcile_errors_total{job="other", controller="c"}', values: 0+10x30}
      - {series: 'controller_runtime_terminal_reconcile_errors_total{job="other", controller="c"}', values: 0x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: LeadlineReconcileErrors}
      - eval_time: 20m
        alertname: LeadlineReconcileErrors
        exp_alerts:
          - exp_labels: {severity: warning, job: a/leadline, namespace: a, controller: c}
            exp_annotations:
              summary: Many passes fail.
              description: 25% of c passes fail.

  - name: five slow passes in a hundred are too many, and an idle standby has none
    interval: 1m
    input_series:
      - {series: 'controller_runtime_reconcile_time_seconds_bucket{job="a/leadline", namespace="a", controller="slow", le="10.0"}', values: 0+95x30}
      - {series: 'controller_runtime_reconcile_time_seconds_bucket{job="a/leadline", namespace="a", controller="slow", le="30.0"}', values: 0+100x30}
      - {series: 'controller_runtime_reconcile_time_seconds_bucket{job="a/leadline", namespace="a", controller="slow", le="+Inf"}', values: 0+100x30}
      - {series: 'controller_runtime_reconcile_time_seconds_bucket{job="a/leadline", namespace="a", controller="quick", le="10.0"}', values: 0+999x30}
      - {series: 'controller_runtime_reconcile_time_seconds_bucket{job="a/leadline", namespace="a", controller="quick", le="+Inf"}', values: 0+1000x30}
      - {series: 'controller_runtime_reconcile_time_seconds_bucket{job="b/leadline", namespace="b", controller="slow", le="10.0"}', values: 0x30}
      - {series: 'controller_runtime_reconcile_time_seconds_bucket{job="b/leadline", namespace="b", controller="slow", le="+Inf"}', values: 0x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: LeadlineSlowReconciles}
      - eval_time: 20m
        alertname: LeadlineSlowReconciles
        exp_alerts:
          - exp_labels: {severity: warning, job: a/leadline, namespace: a, controller: slow}
            exp_annotations:
              summary: Passes are slow.
              description: More than 1% of slow passes take over 10 s.

  - name: a queue that grows and then stays long alerts, and a backlog that drains does not
    interval: 1m
    input_series:
      - {series: 'workqueue_depth{job="a/leadline", namespace="a", pod="1", controller="c", priority="0"}', values: 60+10x10 160x20}
      - {series: 'workqueue_depth{job="a/leadline", namespace="a", pod="2", controller="c", priority="0"}', values: 60x30}
      - {series: 'workqueue_depth{job="b/leadline", namespace="b", pod="3", controller="c", priority="-50"}', values: 5000-150x30}
      - {series: 'workqueue_depth{job="other", controller="c"}', values: 500+50x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: LeadlineQueueGrowing}
      - eval_time: 20m
        alertname: LeadlineQueueGrowing
        exp_alerts:
          - exp_labels: {severity: warning, job: a/leadline, namespace: a, controller: c}
            exp_annotations:
              summary: Work arrives faster than it is done.
              description: 220 keys wait for c, and it is not catching up.

  - name: one replica's old certificate is enough
    interval: 1m
    input_series:
      # Seven days and ten minutes, and ninety days, after the clock's start.
      - {series: 'leadline_certificate_expiry_timestamp_seconds{job="a/leadline", namespace="a", pod="1", certificate="serving"}', values: 605400x30}
      - {series: 'leadline_certificate_expiry_timestamp_seconds{job="a/leadline", namespace="a", pod="2", certificate="serving"}', values: 7776000x30}
      - {series: 'leadline_certificate_expiry_timestamp_seconds{job="a/leadline", namespace="a", pod="1", certificate="ca"}', values: 7776000x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: LeadlineCertificateExpiring}
      - eval_time: 30m
        alertname: LeadlineCertificateExpiring
        exp_alerts:
          - exp_labels: {severity: warning, job: a/leadline, namespace: a, certificate: serving}
            exp_annotations:
              summary: A webhook certificate was not renewed.
              description: The serving certificate has less than 7 days left.
