{{- if and (include "leadline.hasWebhooks" .) (not .Values.clusterSetupOnly) }}
{{- $values := .Values.webhook }}
{{- if not $values.url }}
apiVersion: v1
kind: Service
metadata: {{- include "leadline.metadata" (list . "-webhook") | nindent 2 }}
spec:
  selector: {{- include "leadline.selectorLabels" . | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
{{- end }}

{{- if eq $values.certificates "self" }}
{{- /* The operator fills it. It is here so that the CA goes with the release. */}}
---
apiVersion: v1
kind: Secret
metadata: {{- include "leadline.metadata" (list . "-webhook-ca") | nindent 2 }}
type: Opaque
{{- end }}

{{- $configurations := list }}
{{- range include "leadline.operators" . | fromJson }}
{{- $configurations = concat $configurations .webhooks }}
{{- end }}

{{- $expressions := concat (include "leadline.scopeExpressions" . | fromJsonArray) ($values.namespaceSelector.matchExpressions | default list) }}
{{- range $key, $value := $values.namespaceSelector.matchLabels }}
{{- $expressions = append $expressions (dict "key" $key "operator" "In" "values" (list $value)) }}
{{- end }}

{{- range $configurations }}
{{- $metadata := dict "labels" (include "leadline.labels" $ | fromYaml) }}
{{- if eq $values.certificates "certManager" }}
{{- $certificate := printf "%s/%s" (include "leadline.namespace" $) (include "leadline.webhookName" $) }}
{{- $_ := set $metadata "annotations" (dict "cert-manager.io/inject-ca-from" $certificate) }}
{{- end }}
{{- range $webhook := .webhooks }}
{{- with $values.failurePolicy }}{{ $_ := set $webhook "failurePolicy" . }}{{ end }}
{{- with $values.timeoutSeconds }}{{ $_ := set $webhook "timeoutSeconds" . }}{{ end }}
{{- /* One that has a selector already guards a namespace of its own, in the scope or not. */}}
{{- if and $expressions (not $webhook.namespaceSelector) }}
{{- $_ := set $webhook "namespaceSelector" (dict "matchExpressions" $expressions) }}
{{- end }}
{{- with $values.url }}
{{- $_ := set $webhook "clientConfig" (dict "url" (print (trimSuffix "/" .) $webhook.clientConfig.service.path)) }}
{{- end }}
{{- with $values.caBundle }}{{ $_ := set $webhook.clientConfig "caBundle" (b64enc .) }}{{ end }}
{{- end }}
---
{{ mergeOverwrite . (dict "metadata" $metadata) | toYaml }}
{{- end }}
{{- end }}
