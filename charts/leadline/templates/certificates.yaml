{{- if and (eq .Values.webhook.certificates "certManager") (include "leadline.hasWebhooks" .) (not .Values.clusterSetupOnly) }}
{{- $name := include "leadline.webhookName" . }}
{{- if not .Values.webhook.issuerRef }}
{{- /* A lasting CA signs the serving certificate, so a renewal leaves the caBundle valid. */}}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "leadline.metadata" (list . "-self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "leadline.metadata" (list . "-issuer") | nindent 2 }}
spec:
  isCA: true
  commonName: {{ $name }}-ca
  duration: 87600h
  secretName: {{ $name }}-issuer
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef:
    name: {{ include "leadline.fullname" . }}-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "leadline.metadata" (list . "-webhook") | nindent 2 }}
spec:
  ca:
    secretName: {{ $name }}-issuer
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "leadline.metadata" (list . "-webhook") | nindent 2 }}
spec:
  secretName: {{ $name }}-tls
  dnsNames:
    - {{ $name }}.{{ include "leadline.namespace" . }}.svc
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {{- .Values.webhook.issuerRef | default (dict "name" $name) | toYaml | nindent 4 }}
{{- end }}
