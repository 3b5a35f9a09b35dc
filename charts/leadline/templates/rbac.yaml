{{- if and .Values.rbac.create (not .Values.clusterSetupOnly) }}
{{- /* Gather the rules by the namespace that they hold in, where `*` is the whole cluster. */}}
{{- $features := include "leadline.features" . | fromJson }}
{{- $rulesIn := dict }}
{{- range include "leadline.operators" . | fromJson }}
{{- range $grant := .grants }}
{{- if include "leadline.applies" (list $features $grant) }}
{{- range eq $grant.in "$(scope)" | ternary (include "leadline.scope" $) $grant.in | splitList "," }}
{{- $_ := set $rulesIn . (concat (get $rulesIn . | default list) $grant.rules | uniq) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- range $namespace, $rules := $rulesIn }}
{{- $kind := eq $namespace "*" | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" (include "leadline.uniqueName" $) "labels" (include "leadline.labels" $ | fromYaml) }}
{{- if ne $namespace "*" }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ quote $metadata.name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "leadline.serviceAccountName" $ | quote }}
    namespace: {{ include "leadline.namespace" $ | quote }}
{{- end }}
{{- end }}
