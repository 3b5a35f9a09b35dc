{{- /* The served namespaces with `~` resolved, or `*`, separated by commas. */ -}}
{{- define "leadline.scope" -}}
{{- $names := list -}}
{{- range .Values.watchNamespaces -}}
{{- $names = append $names (eq . "~" | ternary (include "leadline.namespace" $) .) -}}
{{- end -}}
{{- $names | uniq | join "," -}}
{{- end -}}

{{- /* namespaceSelector as text, whichever way it was given. */ -}}
{{- define "leadline.selectorText" -}}
{{- $selector := .Values.namespaceSelector | default "" -}}
{{- if kindIs "string" $selector -}}
{{- trim $selector -}}
{{- else -}}
{{- $terms := list -}}
{{- range $key, $value := $selector.matchLabels -}}
{{- $terms = append $terms (printf "%s=%s" $key $value) -}}
{{- end -}}
{{- range $selector.matchExpressions -}}
{{- $values := join "," .values -}}
{{- $forms := dict
  "In" (printf "%s in (%s)" .key $values) "NotIn" (printf "%s notin (%s)" .key $values)
  "Exists" .key "DoesNotExist" (printf "!%s" .key) -}}
{{- $unknown := printf "namespaceSelector: the operator %v is not one of In, NotIn, Exists, DoesNotExist" .operator -}}
{{- $terms = append $terms (get $forms (toString .operator) | required $unknown) -}}
{{- end -}}
{{- join "," $terms -}}
{{- end -}}
{{- end -}}

{{- /* The scope as the matchExpressions of a namespace selector, in JSON. */ -}}
{{- define "leadline.scopeExpressions" -}}
{{- $expressions := list -}}
{{- if not (has "*" .Values.watchNamespaces) -}}
{{- $names := include "leadline.scope" . | splitList "," | sortAlpha -}}
{{- $expressions = list (dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" $names) -}}
{{- end -}}
{{- $word := "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?" -}}
{{- $key := printf "([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?%s" $word -}}
{{- $value := printf `\s*(%s)?\s*` $word -}}
{{- range regexFindAll `(\([^)]*\)|[^,])+` (include "leadline.selectorText" .) -1 -}}
{{- $term := trim . -}}
{{- $expression := dict "key" (regexFind $key $term) -}}
{{- if regexMatch (printf `^(!\s*)?%s$` $key) $term -}}
{{- $_ := set $expression "operator" (hasPrefix "!" $term | ternary "DoesNotExist" "Exists") -}}
{{- else if regexMatch (printf `^%s\s*[!=]?=%s$` $key $value) $term -}}
{{- $_ := set $expression "operator" (contains "!=" $term | ternary "NotIn" "In") -}}
{{- $_ := set $expression "values" (splitList "=" $term | last | trim | list) -}}
{{- else if regexMatch (printf `^%s\s+(not)?in\s*\(%s(,%s)*\)$` $key $value $value) $term -}}
{{- $_ := set $expression "operator" (regexMatch `\snotin\s*\(` $term | ternary "NotIn" "In") -}}
{{- $_ := set $expression "values" (splitList "(" $term | last | trimSuffix ")" | nospace | splitList ",") -}}
{{- else -}}
{{- fail (printf "namespaceSelector: %q is not one of key, !key, key=value, key!=value, key in (a,b), key notin (a,b)" $term) -}}
{{- end -}}
{{- $expressions = append $expressions $expression -}}
{{- end -}}
{{- toJson $expressions -}}
{{- end -}}
