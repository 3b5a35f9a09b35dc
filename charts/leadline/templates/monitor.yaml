{{- if and .Values.monitoring.enabled (not .Values.clusterSetupOnly) }}
{{- $byService := eq .Values.monitoring.kind "ServiceMonitor" }}
{{- $serviceLabels := dict "leadline.dev/serves" "metrics" }}
{{- if $byService }}
apiVersion: v1
kind: Service
metadata: {{- include "leadline.metadata" (list . "-metrics" $serviceLabels) | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "leadline.selectorLabels" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ int .Values.monitoring.port }}, targetPort: metrics}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: {{ .Values.monitoring.kind }}
metadata: {{- include "leadline.metadata" (list . "" .Values.monitoring.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "leadline.selectorLabels" . | nindent 6 }}
      {{- if $byService }}
      {{- toYaml $serviceLabels | nindent 6 }}
      {{- end }}
  {{ $byService | ternary "endpoints" "podMetricsEndpoints" }}:
    - port: metrics
      path: /metrics
      {{- /* Otherwise the operator's namespace would replace the tenant's in each series. */}}
      honorLabels: true
      relabelings:
        - {action: replace, targetLabel: job, replacement: {{ include "leadline.job" . | quote }}}
        {{- with .Values.monitoring.relabelings }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- range $field := list "interval" "scrapeTimeout" "metricRelabelings" }}
      {{- with get $.Values.monitoring $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}
