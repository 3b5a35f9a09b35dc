{{- /* They are templates because Helm never upgrades the folder crds/. */ -}}
{{- if .Values.crds.enabled }}
{{- $crds := dict }}
{{- range $name, $operator := include "leadline.operators" . | fromJson }}
{{- range $.Values.app.target | empty | ternary ($.Files.Get (printf "generated/%s-crds.yaml" $name) | fromYaml) $operator | dig "crds" list }}
{{- if not (has .metadata.name $.Values.crds.skip) }}{{ $_ := set $crds .metadata.name . }}{{ end }}
{{- end }}
{{- end }}
{{- range $name, $crd := $crds }}
{{- $metadata := dict "labels" (include "leadline.labels" $ | fromYaml) "annotations" (include "leadline.record" $ | fromJson) }}
{{- if $.Values.crds.keep }}{{ $_ := set $metadata.annotations "helm.sh/resource-policy" "keep" }}{{ end }}
---
{{ mergeOverwrite $crd (dict "metadata" $metadata) | toYaml }}
{{- if and $.Values.rbac.aggregateClusterRoles (eq $crd.spec.scope "Namespaced") }}
{{- range $role, $verbs := dict "view" (list "get" "list" "watch") "edit" (list "create" "update" "patch" "delete" "deletecollection") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "leadline.uniqueName" $ }}:{{ $name }}:{{ $role }}
  labels:
    {{- include "leadline.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - apiGroups: [{{ quote $crd.spec.group }}]
    resources: [{{ quote $crd.spec.names.plural }}]
    verbs: {{ toJson $verbs }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
