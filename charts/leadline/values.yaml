# scripts/generate derives values.schema.json and the table in README.md from this file. A value's
# type is that of its default, and a `schema:` line in its comment adds to that.

# Namespaces to serve: names, `~` for the operator's own, or `*` alone for all.
# schema: {minItems: 1, items: {type: string, pattern: '^([*~]|[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)$'}}
watchNamespaces: ["*"]
# Narrows `*` by label and is followed live. Text such as `team in (a,b),!frozen`, or a
# LabelSelector.
# schema: {type: [string, object, "null"], additionalProperties: false,
#   properties: {matchLabels: {type: object, additionalProperties: {type: string}}, matchExpressions: {type: array}}}
namespaceSelector:

operators:
  submarine:
    # Run an ML workspace for each Submarine.
    enabled: true
    # Host paths that Submarines may store data under. Any grants cluster-wide rights on
    # PersistentVolumes, and the right to read Namespaces and Nodes.
    # schema: {items: {type: string, pattern: '^/[^,]*$'}}
    hostPaths: []
    # NFS exports, as `SERVER:/PATH`, that they may store data under. Any grants the same rights,
    # except on Nodes.
    # schema: {items: {type: string, pattern: '^[^\s,]+:/[^,]*$'}}
    nfsExports: []
    # Domain under which each workspace is routed as `<namespace>.<domain>`.
    # schema: {pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$'}
    ingressDomain: ""
    # Namespaces of the ingress controllers that may reach workspaces.
    # schema: namespaces
    ingressNamespaces: []
    # Further hosts, as `NAMESPACE=HOST`, that a namespace may route.
    # schema: {items: {type: string, pattern: '^[a-z0-9-]+=[a-z0-9.-]+$'}}
    hostGrants: []
  yurtingress:
    # Run an ingress controller in each OpenYurt node pool. nginx lists Secrets in every
    # namespace, so this grants the operator that right too.
    enabled: false
    # Namespace of the pools' ingress controllers.
    # schema: namespace
    namespace: ingress-nginx
    # Accept only the YurtIngress named `yurtingress-singleton`.
    singleton: false
  podAdmission:
    # Hand new pods to the YuniKorn scheduler. Without YuniKorn they would never be scheduled.
    enabled: false
    # Namespace of YuniKorn's ConfigMaps. Empty means the operator's own.
    # schema: optional-name
    yunikornNamespace: ""

app:
  # Your own operator, as `leadline run` finds it in the image. It replaces the built-in ones.
  target: ""
  # Its CRDs, rights and webhooks, which `leadline install --app` derives from its code.
  operators: {}
  # Read its entities from custom resources (true) or ConfigMaps (false), whatever it declares.
  # schema: {type: [boolean, "null"]}
  crd:

# Pods to run. One of them leads; with `shards`, each takes a share.
# schema: {minimum: 0}
replicaCount: 1
# Shares to split the namespaces into.
# schema: {minimum: 1, maximum: 256}
shards: 1
leaderElection:
  # Reconcile only while holding a Lease.
  enabled: true
  # Seconds after which a silent holder loses its Lease.
  # schema: {minimum: 2, maximum: 3600}
  leaseDuration: 15
# Passes whose steps each controller runs at once.
# schema: {minimum: 1, maximum: 1024}
workers: 16
# Seconds between passes over every cached resource.
# schema: seconds
resync: 180
# Seconds after which a watch is reopened, which bounds a silent outage.
# schema: seconds
watchTimeout: 60
# Address to listen on. Empty means every address of the pod.
bindAddress: ""
log:
  # `debug`, `info`, `warning` or `error`.
  # schema: {enum: [debug, info, warning, error]}
  level: info
  # `json` or `console`.
  # schema: {enum: [json, console]}
  format: json

image:
  # No image is published: build the Dockerfile and push it where your nodes can pull it.
  # schema: {pattern: '^\S+$'}
  repository: leadline
  # Empty means the chart's `appVersion`.
  tag: ""
  # A digest such as `sha256:...`, which wins over the tag.
  # schema: {pattern: '^([a-z0-9]+:[0-9a-f]{32,})?$'}
  digest: ""
  # `Always`, `IfNotPresent` or `Never`.
  # schema: {enum: [Always, IfNotPresent, Never]}
  pullPolicy: IfNotPresent
# Secrets to pull the image with, each as `{name: NAME}`.
# schema: objects
imagePullSecrets: []

crds:
  # Install and upgrade the CRDs of the enabled operators.
  enabled: true
  # Keep them, and so users' resources, when the release is uninstalled.
  keep: true
  # Names of CRDs to leave to the release that owns them.
  # schema: strings
  skip: []
  # Let the operator create missing CRDs at start, and grant it that right.
  createAtStart: false
# Install only the CRDs and their aggregated roles, for others to run operators beside.
clusterSetupOnly: false
rbac:
  # Create the roles and bindings that the scope and the enabled operators need.
  create: true
  # Let the built-in `view`, `edit` and `admin` roles cover this release's namespaced CRDs.
  aggregateClusterRoles: false
serviceAccount:
  # Create the ServiceAccount.
  create: true
  # Empty means the release's full name.
  name: ""
  # Annotations of the ServiceAccount.
  # schema: string-map
  annotations: {}

health:
  # Port of `/healthz` and `/readyz`.
  # schema: port
  port: 8081
monitoring:
  # Add a monitor, alert rules and a dashboard. It needs the Prometheus Operator's CRDs.
  enabled: false
  # Port of `/metrics`, which is always served.
  # schema: port
  port: 8080
  # `PodMonitor` or `ServiceMonitor`.
  # schema: {enum: [PodMonitor, ServiceMonitor]}
  kind: PodMonitor
  # Labels by which your Prometheus selects the monitor and the rules.
  # schema: string-map
  labels: {}
  # Time between scrapes.
  interval: 30s
  # Time that a scrape may take.
  scrapeTimeout: 10s
  # Relabelings of the target.
  # schema: objects
  relabelings: []
  # Relabelings of the samples.
  # schema: objects
  metricRelabelings: []
  alerts:
    # Add the PrometheusRule.
    enabled: true
  dashboard:
    # Add the dashboard as a ConfigMap.
    enabled: true
    # Labels by which Grafana finds it.
    # schema: string-map
    labels: {grafana_dashboard: "1"}

webhook:
  # Port of the admission webhooks.
  # schema: port
  port: 9443
  # `Fail` or `Ignore`. Empty leaves each webhook its own; pod admission's is `Ignore`.
  # schema: {enum: ["", Fail, Ignore]}
  failurePolicy: ""
  # Seconds that the API server waits for an answer. Unset leaves each webhook its own.
  # schema: {type: [integer, "null"], minimum: 1, maximum: 30}
  timeoutSeconds:
  # A LabelSelector that narrows the webhooks further than the scope does.
  # schema: {additionalProperties: false,
  #   properties: {matchLabels: {type: object, additionalProperties: {type: string}}, matchExpressions: {type: array}}}
  namespaceSelector: {}
  # Register the webhooks under this URL instead of a Service.
  # schema: {pattern: '^(https://[^/\s]+/?)?$'}
  url: ""
  # Where certificates come from: `self` (the operator's own CA), `certManager` or `secret`.
  # schema: {enum: [self, certManager, secret]}
  certificates: self
  # For `certManager`: the issuer. Empty means a self-signed CA made for this release.
  issuerRef: {}
  # For `secret`: the Secret with `tls.crt` and `tls.key`.
  secretName: ""
  # For `secret`: the PEM certificates that the API server is to trust.
  caBundle: ""

# The container's requests and limits. Empty means requests of 100m CPU and 128Mi memory.
resources: {}
# Labels of the nodes that the pods may run on.
# schema: string-map
nodeSelector: {}
# The pods' tolerations.
# schema: objects
tolerations: []
# The pods' affinity.
affinity: {}
# Empty means that several replicas spread over nodes and zones where they can.
# schema: objects
topologySpreadConstraints: []
# The pods' PriorityClass.
priorityClassName: ""
# Seconds that a pod gets to finish its reconciles and release its Leases.
# schema: {minimum: 30}
terminationGracePeriodSeconds: 30
# Further labels of the pods.
# schema: string-map
podLabels: {}
# Annotations of the pods.
# schema: string-map
podAnnotations: {}
# The pods' security context. On OpenShift, set `runAsUser` and `runAsGroup` to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
# The container's security context.
containerSecurityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
podDisruptionBudget:
  # Unset means on for several replicas.
  # schema: {type: [boolean, "null"]}
  enabled:
  # Pods that a drain may take at once, as a number or a percentage.
  # schema: {type: [integer, string]}
  maxUnavailable: 1
networkPolicy:
  # Admit traffic to the pods only on the metrics, health and webhook ports.
  enabled: false
  # Peers that may read `/metrics`, which names every served namespace. Empty means all.
  # schema: objects
  metricsFrom: []

# Replaces the chart's name in names and labels.
# schema: optional-name
nameOverride: ""
# Replaces the name of the Deployment and of what goes with it.
# schema: optional-name
fullnameOverride: ""
# Namespace to run in. Empty means the release's.
# schema: optional-name
namespaceOverride: ""
# Further arguments of `leadline run`.
# schema: strings
extraArgs: []
# Further environment variables, as in a container's `env`.
# schema: {items: {type: object, required: [name]}}
extraEnv: []
# Further volumes of the pods.
# schema: objects
extraVolumes: []
# Further mounts of the container.
# schema: objects
extraVolumeMounts: []
# Further manifests, as objects or text. They are rendered as templates.
# schema: {items: {type: [object, string]}}
extraObjects: []
# Helm passes this to every subchart. This chart reads nothing from it.
global: {}
