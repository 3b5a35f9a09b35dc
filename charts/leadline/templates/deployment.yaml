{{- if not .Values.clusterSetupOnly }}
{{- $webhooks := include "leadline.hasWebhooks" . }}
{{- $certificates := and $webhooks (ne .Values.webhook.certificates "self") }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "leadline.metadata" (list . "") | nindent 2 }}
spec:
  replicas: {{ int .Values.replicaCount }}
  {{- if include "leadline.hasLeases" . }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  {{- else }}
  {{- /* Without a Lease, only this keeps two pods from reconciling at once. */}}
  strategy:
    type: Recreate
  {{- end }}
  selector:
    matchLabels: {{- include "leadline.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "leadline.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{- merge (include "leadline.record" . | fromJson) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "leadline.serviceAccountName" . | quote }}
      automountServiceAccountToken: true
      {{- /* A Service named leadline-webhook would set LEADLINE_WEBHOOK_PORT to an address. */}}
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ int .Values.terminationGracePeriodSeconds }}
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "affinity" "topologySpreadConstraints" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with deepCopy .Values.tolerations }}
      {{- /* Helm reads numbers as floats, so seconds above 2^53 come as text. */}}
      {{- range . }}
      {{- if .tolerationSeconds }}{{ $_ := set . "tolerationSeconds" (int64 .tolerationSeconds) }}{{ end }}
      {{- end }}
      tolerations: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if and (gt (int .Values.replicaCount) 1) (not .Values.topologySpreadConstraints) }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- include "leadline.selectorLabels" $ | nindent 14 }}
        {{- end }}
      {{- end }}
      containers:
        - name: operator
          image: {{ include "leadline.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          terminationMessagePolicy: FallbackToLogsOnError
          command: [leadline]
          args: {{- concat (list "run" .Values.app.target | compact) .Values.extraArgs | toYaml | nindent 12 }}
          env: {{- include "leadline.env" . | nindent 12 }}
          ports:
            - {name: metrics, containerPort: {{ int .Values.monitoring.port }}}
            - {name: health, containerPort: {{ int .Values.health.port }}}
            {{- if $webhooks }}
            - {name: webhook, containerPort: {{ int .Values.webhook.port }}}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{- .Values.resources | default (dict "requests" (dict "cpu" "100m" "memory" "128Mi")) | toYaml | nindent 12 }}
          securityContext: {{- toYaml .Values.containerSecurityContext | nindent 12 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if $certificates }}
            - {name: tls, mountPath: /etc/leadline/tls, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 64Mi}
        {{- if $certificates }}
        - name: tls
          secret:
            secretName: {{ .Values.webhook.secretName | default (printf "%s-tls" (include "leadline.webhookName" .)) | quote }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
