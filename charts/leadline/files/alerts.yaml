# Alerts for Leadline. docs/operations.md says what to do about each.
#
# Other controllers export the same controller_runtime_* and workqueue_* names, so every selector
# names the job. The chart narrows that matcher to its own release.
# No alert names a pod: it carries on when another replica takes the work over.
groups:
  - name: leadline.tenants
    rules:
      # The windows bridge a change of leader, during which nobody reports a resource.
      - alert: LeadlineResourceStalled
        expr: |
          max by (job, controller, namespace, reason) (
            max_over_time(leadline_unready_resources{job=~".*leadline.*", state="stalled"}[2m])
          ) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A resource needs a person.
          description: >-
            {{ $value }} {{ $labels.controller }} in {{ $labels.namespace }} stalled with
            {{ $labels.reason }}. `leadline status -A --unready` has the details.

      - alert: LeadlineResourceNotReady
        expr: |
          max by (job, controller, namespace, reason) (
            max_over_time(leadline_unready_resources{job=~".*leadline.*", state="reconciling"}[2m])
          ) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A resource has been unready for half an hour.
          description: >-
            {{ $value }} {{ $labels.controller }} in {{ $labels.namespace }} unready with
            {{ $labels.reason }}. `leadline status -A --unready` has the details.

      - alert: LeadlineNamespaceForbidden
        expr: |
          count by (job, namespace) (
            max by (job, namespace, resource) (leadline_namespace_forbidden{job=~".*leadline.*"})
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The operator may not watch a namespace that it should serve.
          description: >-
            {{ $labels.job }} is refused {{ $value }} of its kinds in {{ $labels.namespace }}.

  - name: leadline.operator
    rules:
      - alert: LeadlineDown
        expr: absent(up{job=~".*leadline.*"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of the operator answers.
          description: Prometheus can scrape no replica, so the other alerts are blind as well.

      - alert: LeadlineNoLeader
        expr: max by (job, namespace, name) (leader_election_master_status{job=~".*leadline.*"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica holds a Lease, so its namespaces are not reconciled.
          description: Nobody holds the Lease {{ $labels.name }} in {{ $labels.namespace }}.

      # An average, as a watch that breaks again and again is open for a moment each time.
      - alert: LeadlineWatchDown
        expr: |
          max by (job, namespace, resource) (
            sum without (state) (
              avg_over_time(leadline_watches{job=~".*leadline.*", state=~"failing|listing"}[5m])
            )
          ) > 0.5
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The operator does not see changes.
          description: "{{ $labels.job }} cannot keep its watch on {{ $labels.resource }} open."

      # Stalled passes count as errors too, but they are a tenant's matter and have their own alert.
      - alert: LeadlineReconcileErrors
        expr: |
          sum by (job, namespace, controller) (
            rate(controller_runtime_reconcile_errors_total{job=~".*leadline.*"}[10m])
            - rate(controller_runtime_terminal_reconcile_errors_total{job=~".*leadline.*"}[10m])
          )
          / sum by (job, namespace, controller) (
            rate(controller_runtime_reconcile_total{job=~".*leadline.*"}[10m])
          ) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Many passes fail.
          description: "{{ $value | humanizePercentage }} of {{ $labels.controller }} passes fail."

      - alert: LeadlineSlowReconciles
        expr: |
          histogram_quantile(0.99, sum by (job, namespace, controller, le) (
            rate(controller_runtime_reconcile_time_seconds_bucket{job=~".*leadline.*"}[10m])
          )) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Passes are slow.
          description: More than 1% of {{ $labels.controller }} passes take over 10 s.

      # A queue holds each key once, so under overload it stops growing without getting shorter.
      - alert: LeadlineQueueGrowing
        expr: |
          sum by (job, namespace, controller) (workqueue_depth{job=~".*leadline.*"}) > 100
          unless sum by (job, namespace, controller) (workqueue_depth{job=~".*leadline.*"})
            < 0.9 * sum by (job, namespace, controller) (
              workqueue_depth{job=~".*leadline.*"} offset 5m
            )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Work arrives faster than it is done.
          description: "{{ $value }} keys wait for {{ $labels.controller }}, and it is not catching up."

      - alert: LeadlineCertificateExpiring
        expr: |
          min by (job, namespace, certificate) (
            leadline_certificate_expiry_timestamp_seconds{job=~".*leadline.*"}
          ) - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A webhook certificate was not renewed.
          description: The {{ $labels.certificate }} certificate has less than 7 days left.
