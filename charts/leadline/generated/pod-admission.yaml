# Written by scripts/generate from the operator's code. Do not edit.
serves:
  resources: []
  children: []
grants:
- in: '*'
  rules:
  - apiGroups:
    - ""
    resources:
    - namespaces
    verbs:
    - list
    - watch
  - apiGroups:
    - scheduling.k8s.io
    resources:
    - priorityclasses
    verbs:
    - list
    - watch
- in: $(yunikorn-namespace)
  rules:
  - apiGroups:
    - ""
    resources:
    - configmaps
    resourceNames:
    - yunikorn-configs
    verbs:
    - list
    - watch
  - apiGroups:
    - ""
    resources:
    - configmaps
    resourceNames:
    - yunikorn-defaults
    verbs:
    - list
    - watch
- in: $(namespace)
  unless:
  - givenCertificates
  rules:
  - apiGroups:
    - ""
    resources:
    - secrets
    verbs:
    - create
  - apiGroups:
    - ""
    resources:
    - secrets
    resourceNames:
    - $(instance)-webhook-ca
    verbs:
    - list
    - watch
    - update
- in: '*'
  unless:
  - givenCertificates
  rules:
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - mutatingwebhookconfigurations
    - validatingwebhookconfigurations
    resourceNames:
    - pod-admission.$(instance).$(namespace)
    verbs:
    - list
    - watch
    - update
- in: $(namespace)
  when:
  - leaderElection
  rules:
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    verbs:
    - list
    - watch
    - create
    - update
    - delete
- in: $(namespace)
  when:
  - shards
  rules:
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    verbs:
    - list
    - watch
    - create
    - update
    - delete
webhooks:
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata:
    name: pod-admission.$(instance).$(namespace)
    labels:
      app.kubernetes.io/managed-by: leadline
      leadline.dev/instance: $(instance)
  webhooks:
  - name: mutate-pods.pod-admission.leadline.dev
    clientConfig:
      service:
        name: $(instance)-webhook
        namespace: $(namespace)
        port: 443
        path: /mutate
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      resources:
      - pods
      operations:
      - CREATE
      - UPDATE
      scope: Namespaced
    - apiGroups:
      - apps
      apiVersions:
      - v1
      resources:
      - deployments
      operations:
      - CREATE
      - UPDATE
      scope: Namespaced
    - apiGroups:
      - apps
      apiVersions:
      - v1
      resources:
      - replicasets
      operations:
      - CREATE
      - UPDATE
      scope: Namespaced
    - apiGroups:
      - apps
      apiVersions:
      - v1
      resources:
      - statefulsets
      operations:
      - CREATE
      - UPDATE
      scope: Namespaced
    - apiGroups:
      - apps
      apiVersions:
      - v1
      resources:
      - daemonsets
      operations:
      - CREATE
      - UPDATE
      scope: Namespaced
    - apiGroups:
      - batch
      apiVersions:
      - v1
      resources:
      - jobs
      operations:
      - CREATE
      - UPDATE
      scope: Namespaced
    - apiGroups:
      - batch
      apiVersions:
      - v1
      resources:
      - cronjobs
      operations:
      - CREATE
      - UPDATE
      scope: Namespaced
    matchConditions:
    - name: not-the-operator-itself
      expression: '!(has(request.namespace) && request.namespace == "$(namespace)" && request.kind.kind
        in ["Pod", "Deployment", "ReplicaSet"] && [object, oldObject].all(o, o == null || has(o.metadata.labels)
        && "leadline.dev/instance" in o.metadata.labels && o.metadata.labels["leadline.dev/instance"]
        == "$(instance)"))'
    matchPolicy: Equivalent
    reinvocationPolicy: Never
    failurePolicy: Ignore
    timeoutSeconds: 5
    sideEffects: None
    admissionReviewVersions:
    - v1
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata:
    name: pod-admission.$(instance).$(namespace)
    labels:
      app.kubernetes.io/managed-by: leadline
      leadline.dev/instance: $(instance)
  webhooks:
  - name: validate-conf.pod-admission.leadline.dev
    clientConfig:
      service:
        name: $(instance)-webhook
        namespace: $(namespace)
        port: 443
        path: /validate-conf
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      resources:
      - configmaps
      operations:
      - CREATE
      - UPDATE
      scope: Namespaced
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: In
        values:
        - $(yunikorn-namespace)
    matchConditions:
    - name: named
      expression: has(request.name) && request.name in ["yunikorn-defaults", "yunikorn-configs"]
    matchPolicy: Equivalent
    failurePolicy: Ignore
    timeoutSeconds: 5
    sideEffects: None
    admissionReviewVersions:
    - v1
