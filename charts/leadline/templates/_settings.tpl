{{- /* Settings that rights, ports or webhook configurations follow, so only values may set them. */ -}}
{{- define "leadline.boundSettings" -}}
{{- $submarine := .Values.operators.submarine -}}
{{- $webhooks := include "leadline.hasWebhooks" . | empty | not -}}
{{- $mounted := and $webhooks (ne .Values.webhook.certificates "self") -}}
{{- dict
  "WATCH_NAMESPACE" (list "watchNamespaces" (include "leadline.scope" .))
  "LEADLINE_NAMESPACE_SELECTOR" (list "namespaceSelector" (include "leadline.selectorText" .))
  "LEADLINE_ENABLE" (list "operators.*.enabled" (.Values.app.target | empty | ternary (include "leadline.builtIn" .) ""))
  "LEADLINE_INSTANCE" (list "fullnameOverride" (include "leadline.fullname" .))
  "LEADLINE_CREATE_CRDS" (list "crds.createAtStart" .Values.crds.createAtStart)
  "LEADLINE_LEADER_ELECT" (list "leaderElection.enabled" .Values.leaderElection.enabled)
  "LEADLINE_SHARDS" (list "shards" .Values.shards)
  "METRICS_PORT" (list "monitoring.port" .Values.monitoring.port)
  "LEADLINE_HEALTH_PORT" (list "health.port" .Values.health.port)
  "LEADLINE_WEBHOOK_PORT" (list "webhook.port" ($webhooks | ternary .Values.webhook.port ""))
  "LEADLINE_WEBHOOK_URL" (list "webhook.url" .Values.webhook.url)
  "LEADLINE_WEBHOOK_SERVICE" (list "fullnameOverride" ($webhooks | ternary (include "leadline.webhookName" .) ""))
  "LEADLINE_WEBHOOK_CERT_DIR" (list "webhook.certificates" ($mounted | ternary "/etc/leadline/tls" ""))
  "LEADLINE_SUBMARINE_HOST_PATH" (list "operators.submarine.hostPaths" (join "," $submarine.hostPaths))
  "LEADLINE_SUBMARINE_NFS_EXPORT" (list "operators.submarine.nfsExports" (join "," $submarine.nfsExports))
  "LEADLINE_YURTINGRESS_NAMESPACE" (list "operators.yurtingress.namespace" .Values.operators.yurtingress.namespace)
  "LEADLINE_YUNIKORN_NAMESPACE" (list "operators.podAdmission.yunikornNamespace" .Values.operators.podAdmission.yunikornNamespace)
  "CRD" (list "app.crd" .Values.app.crd)
  | toJson -}}
{{- end -}}

{{- /* The container's `env`: every setting, then extraEnv, which wins. */ -}}
{{- define "leadline.env" -}}
{{- $submarine := .Values.operators.submarine -}}
{{- $settings := dict
  "LEADLINE_WORKERS" .Values.workers
  "FULL_RECONCILIATION_INTERVAL_S" .Values.resync
  "LEADLINE_WATCH_TIMEOUT" .Values.watchTimeout
  "LEADLINE_BIND_ADDRESS" .Values.bindAddress
  "LEADLINE_LEASE_DURATION" .Values.leaderElection.leaseDuration
  "LEADLINE_LOG_LEVEL" .Values.log.level
  "LEADLINE_LOG_FORMAT" .Values.log.format
  "LEADLINE_SUBMARINE_INGRESS_DOMAIN" $submarine.ingressDomain
  "LEADLINE_SUBMARINE_INGRESS_NAMESPACE" (join "," $submarine.ingressNamespaces)
  "LEADLINE_SUBMARINE_HOST_GRANT" (join "," $submarine.hostGrants)
  "LEADLINE_YURTINGRESS_SINGLETON" .Values.operators.yurtingress.singleton -}}
{{- $bound := include "leadline.boundSettings" . | fromJson -}}
{{- range $name, $entry := $bound }}{{ $_ := set $settings $name (last $entry) }}{{ end -}}
{{- range .Values.extraEnv -}}
{{- with get $bound .name -}}
{{- fail (printf "extraEnv cannot set what the value %s sets, since rights, ports and webhooks follow that value. Set it instead" (first .)) -}}
{{- end -}}
{{- if has .name (list "POD_NAME" "POD_NAMESPACE" "OLM_TARGET_NAMESPACES") -}}
{{- fail (printf "extraEnv cannot set %s, which the cluster provides" .name) -}}
{{- end -}}
{{- $_ := unset $settings .name -}}
{{- end -}}
- name: POD_NAME
  valueFrom: {fieldRef: {fieldPath: metadata.name}}
- name: POD_NAMESPACE
  valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
{{- range $name, $value := $settings }}
{{- if not (has (toJson $value) (list `""` "null")) }}
- name: {{ $name }}
  value: {{ kindIs "string" $value | ternary $value (toJson $value) | toJson }}
{{- end }}
{{- end }}
{{- with .Values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end -}}
