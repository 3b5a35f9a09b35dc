{{- define "leadline.name" -}}
{{- .Values.nameOverride | default .Chart.Name -}}
{{- end -}}

{{- /* At most 50 characters, which leaves room for suffixes. A hash keeps long names apart. */ -}}
{{- define "leadline.fullname" -}}
{{- $name := include "leadline.name" . -}}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) -}}
{{- $full := .Values.fullnameOverride | default $joined | replace "." "-" -}}
{{- if gt (len $full) 50 -}}
{{- $full = printf "%s-%s" (trunc 41 $full) (sha256sum $full | trunc 8) -}}
{{- end -}}
{{- $full -}}
{{- end -}}

{{- define "leadline.namespace" -}}
{{- .Values.namespaceOverride | default .Release.Namespace -}}
{{- end -}}

{{- /* For roles and bindings, which share a namespace or the cluster with other installations. */ -}}
{{- define "leadline.uniqueName" -}}
{{- include "leadline.fullname" . }}.{{ include "leadline.namespace" . -}}
{{- end -}}

{{- define "leadline.serviceAccountName" -}}
{{- .Values.serviceAccount.name | default (include "leadline.fullname" .) -}}
{{- end -}}

{{- define "leadline.webhookName" -}}
{{- include "leadline.fullname" . }}-webhook
{{- end -}}

{{- /* Prometheus' `job` label, by which the alerts keep to this release. */ -}}
{{- define "leadline.job" -}}
{{- include "leadline.namespace" . }}/{{ include "leadline.fullname" . -}}
{{- end -}}

{{- define "leadline.image" -}}
{{- with .Values.image -}}
{{- if .digest -}}
{{- .repository }}@{{ .digest -}}
{{- else -}}
{{- .repository }}:{{ .tag | default $.Chart.AppVersion -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{- define "leadline.selectorLabels" -}}
app.kubernetes.io/name: {{ include "leadline.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: operator
{{- end -}}

{{- define "leadline.labels" -}}
{{ include "leadline.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
leadline.dev/instance: {{ include "leadline.fullname" . | quote }}
leadline.dev/installed-in: {{ include "leadline.namespace" . | quote }}
{{- end -}}

{{- /* The metadata of an object in the operator's namespace: (list ROOT SUFFIX [LABELS]). */ -}}
{{- define "leadline.metadata" -}}
{{- $root := first . -}}
{{- $labels := include "leadline.labels" $root | fromYaml -}}
{{- range slice . 2 }}{{ $labels = merge $labels . }}{{ end -}}
name: {{ printf "%s%s" (include "leadline.fullname" $root) (index . 1) | quote }}
namespace: {{ include "leadline.namespace" $root | quote }}
labels: {{- toYaml $labels | nindent 2 }}
{{- end -}}
