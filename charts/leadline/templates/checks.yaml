{{- /* Values that contradict each other. This file renders nothing. */ -}}
{{- $all := has "*" .Values.watchNamespaces -}}
{{- if and $all (gt (len (uniq .Values.watchNamespaces)) 1) -}}
{{- fail "watchNamespaces: '*' means every namespace. Give it alone, or list names without it" -}}
{{- end -}}
{{- if and (include "leadline.selectorText" .) (not $all) -}}
{{- fail "namespaceSelector narrows '*'. Set watchNamespaces to [\"*\"], or drop the selector" -}}
{{- end -}}
{{- $_ := include "leadline.scopeExpressions" . -}}

{{- if and .Values.app.target (not .Values.app.operators) -}}
{{- fail "app.target needs app.operators. Run `leadline install --app APP`, which derives them" -}}
{{- end -}}
{{- if not (include "leadline.operators" . | fromJson) -}}
{{- fail "no operator is enabled. Set operators.submarine.enabled, operators.yurtingress.enabled or operators.podAdmission.enabled" -}}
{{- end -}}
{{- if and (gt (int .Values.replicaCount) 1) (not (include "leadline.hasLeases" .)) -}}
{{- fail "several replicas would all reconcile the same resources. Set leaderElection.enabled, or replicaCount to 1" -}}
{{- end -}}

{{- $ports := list (int .Values.monitoring.port) (int .Values.health.port) -}}
{{- if include "leadline.hasWebhooks" . }}{{ $ports = append $ports (int .Values.webhook.port) }}{{ end -}}
{{- if ne (len $ports) (len (uniq $ports)) -}}
{{- fail (printf "monitoring.port, health.port and webhook.port must differ, but they are %v" $ports) -}}
{{- end -}}

{{- with .Values.webhook -}}
{{- if and (eq .certificates "secret") (not (and .secretName .caBundle)) -}}
{{- fail "webhook.certificates=secret needs webhook.secretName and webhook.caBundle" -}}
{{- end -}}
{{- if and (ne .certificates "secret") (or .secretName .caBundle) -}}
{{- fail "webhook.secretName and webhook.caBundle need webhook.certificates=secret" -}}
{{- end -}}
{{- if and (ne .certificates "certManager") .issuerRef -}}
{{- fail "webhook.issuerRef needs webhook.certificates=certManager" -}}
{{- end -}}
{{- if and (eq .certificates "certManager") .url -}}
{{- fail "cert-manager's certificate names the Service. With webhook.url, set webhook.certificates to self or secret" -}}
{{- end -}}
{{- end -}}
