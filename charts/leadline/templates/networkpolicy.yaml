{{- if and .Values.networkPolicy.enabled (not .Values.clusterSetupOnly) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "leadline.metadata" (list . "") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "leadline.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- /* The kubelet and the API server are no pods, so a peer cannot name them. */}}
    - ports:
        - port: health
        {{- if include "leadline.hasWebhooks" . }}
        - port: webhook
        {{- end }}
    - ports:
        - port: metrics
      {{- with .Values.networkPolicy.metricsFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
