{{- if and .Values.monitoring.enabled .Values.monitoring.alerts.enabled (not .Values.clusterSetupOnly) }}
{{- $job := printf `job="%s"` (include "leadline.job" .) }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "leadline.metadata" (list . "" .Values.monitoring.labels) | nindent 2 }}
spec: {{- .Files.Get "files/alerts.yaml" | replace `job=~".*leadline.*"` $job | fromYaml | toYaml | nindent 2 }}
{{- end }}
