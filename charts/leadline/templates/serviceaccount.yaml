{{- if and .Values.serviceAccount.create (not .Values.clusterSetupOnly) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "leadline.serviceAccountName" . | quote }}
  namespace: {{ include "leadline.namespace" . | quote }}
  labels: {{- include "leadline.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
