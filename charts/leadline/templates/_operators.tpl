{{- /* The enabled built-in operators, as `--enable` takes them. */ -}}
{{- define "leadline.builtIn" -}}
{{- $enabled := list -}}
{{- with .Values.operators -}}
{{- if .submarine.enabled }}{{ $enabled = append $enabled "submarine" }}{{ end -}}
{{- if .yurtingress.enabled }}{{ $enabled = append $enabled "yurtingress" }}{{ end -}}
{{- if .podAdmission.enabled }}{{ $enabled = append $enabled "pod-admission" }}{{ end -}}
{{- end -}}
{{- join "," $enabled -}}
{{- end -}}

{{- /*
The profile of each operator that runs, by name, as JSON. A profile holds what the operator's code
declares (see controller/install/profiles.py), with placeholders for the names that values choose.
*/ -}}
{{- define "leadline.operators" -}}
{{- $operators := .Values.app.operators -}}
{{- if not .Values.app.target -}}
{{- $operators = dict -}}
{{- range include "leadline.builtIn" . | splitList "," | compact -}}
{{- $_ := set $operators . ($.Files.Get (printf "generated/%s.yaml" .) | fromYaml) -}}
{{- end -}}
{{- end -}}
{{- $namespace := include "leadline.namespace" . -}}
{{- toJson $operators
  | replace "$(instance)" (include "leadline.fullname" .)
  | replace "$(namespace)" $namespace
  | replace "$(yunikorn-namespace)" (.Values.operators.podAdmission.yunikornNamespace | default $namespace)
  | replace "$(yurtingress-namespace)" .Values.operators.yurtingress.namespace -}}
{{- end -}}

{{- define "leadline.hasWebhooks" -}}
{{- range include "leadline.operators" . | fromJson }}{{ if .webhooks }}true{{ end }}{{ end -}}
{{- end -}}

{{- define "leadline.hasLeases" -}}
{{- if or .Values.leaderElection.enabled (gt (int .Values.shards) 1) }}true{{ end -}}
{{- end -}}

{{- /* What a profile's entries can name under `when`: a JSON map of each feature to on or off. */ -}}
{{- define "leadline.features" -}}
{{- $submarine := .Values.operators.submarine -}}
{{- dict
  "allNamespaces" (has "*" .Values.watchNamespaces)
  "namespaceSelector" (include "leadline.selectorText" . | empty | not)
  "leaderElection" .Values.leaderElection.enabled
  "shards" (gt (int .Values.shards) 1)
  "createCrds" .Values.crds.createAtStart
  "hostPaths" (empty $submarine.hostPaths | not)
  "nfsExports" (empty $submarine.nfsExports | not)
  "givenCertificates" (ne .Values.webhook.certificates "self")
  | toJson -}}
{{- end -}}

{{- /* Prints something if every feature under `when` is on, and none under `unless`: (list FEATURES ENTRY). */ -}}
{{- define "leadline.applies" -}}
{{- $features := first . -}}
{{- $applies := true -}}
{{- range (last .).when }}{{ $applies = and $applies (get $features .) }}{{ end -}}
{{- range (last .).unless }}{{ $applies = and $applies (not (get $features .)) }}{{ end -}}
{{- if $applies }}true{{ end -}}
{{- end -}}

{{- /*
An annotation, in JSON, that says who serves what and where. `leadline install` reads it to refuse
an overlap, and `leadline uninstall` to release finalizers. The CRDs keep it after the pods are gone.
*/ -}}
{{- define "leadline.record" -}}
{{- $record := dict "scope" (include "leadline.scopeExpressions" . | fromJsonArray) "operators" dict -}}
{{- if .Values.clusterSetupOnly }}{{ $_ := set $record "scope" nil }}{{ end -}}
{{- range $name, $operator := include "leadline.operators" . | fromJson -}}
{{- $_ := set $record.operators $name $operator.serves -}}
{{- end -}}
{{- dict "leadline.dev/installation" (toJson $record) | toJson -}}
{{- end -}}
