{{- if and .Values.monitoring.enabled .Values.monitoring.dashboard.enabled (not .Values.clusterSetupOnly) }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "leadline.metadata" (list . "-dashboard" .Values.monitoring.dashboard.labels) | nindent 2 }}
data: {{- dict "leadline.json" (.Files.Get "files/dashboard.json") | toYaml | nindent 2 }}
{{- end }}
