{{- $enabled := .Values.podDisruptionBudget.enabled }}
{{- if not (kindIs "bool" $enabled) }}{{ $enabled = gt (int .Values.replicaCount) 1 }}{{ end }}
{{- if and $enabled (not .Values.clusterSetupOnly) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "leadline.metadata" (list . "") | nindent 2 }}
spec:
  maxUnavailable: {{ toJson .Values.podDisruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "leadline.selectorLabels" . | nindent 6 }}
{{- end }}
