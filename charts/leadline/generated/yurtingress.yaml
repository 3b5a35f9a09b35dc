# Written by scripts/generate from the operator's code. Do not edit.
serves:
  resources:
  - apiVersion: apps.openyurt.io/v1alpha1
    kind: YurtIngress
    plural: yurtingresses
    namespaced: false
    finalizer: ingress.operator.openyurt.io
    defined: true
  children:
  - apiVersion: v1
    kind: Secret
    plural: secrets
    namespaced: true
  - apiVersion: v1
    kind: ConfigMap
    plural: configmaps
    namespaced: true
  - apiVersion: apps/v1
    kind: Deployment
    plural: deployments
    namespaced: true
  - apiVersion: v1
    kind: Service
    plural: services
    namespaced: true
  - apiVersion: v1
    kind: ServiceAccount
    plural: serviceaccounts
    namespaced: true
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    plural: roles
    namespaced: true
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    plural: rolebindings
    namespaced: true
  - apiVersion: v1
    kind: Namespace
    plural: namespaces
    namespaced: false
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    plural: clusterroles
    namespaced: false
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    plural: clusterrolebindings
    namespaced: false
  - apiVersion: networking.k8s.io/v1
    kind: IngressClass
    plural: ingressclasses
    namespaced: false
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    plural: validatingwebhookconfigurations
    namespaced: false
grants:
- in: '*'
  rules:
  - apiGroups:
    - ""
    resources:
    - configmaps
    - namespaces
    - secrets
    - serviceaccounts
    - services
    verbs:
    - get
    - list
    - watch
    - create
    - patch
    - delete
  - apiGroups:
    - ""
    resources:
    - endpoints
    - nodes
    - pods
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - ""
    resources:
    - events
    verbs:
    - create
    - patch
  - apiGroups:
    - ""
    resources:
    - limitranges
    - persistentvolumeclaims
    - podtemplates
    - replicationcontrollers
    - resourcequotas
    verbs:
    - get
    - list
  - apiGroups:
    - ""
    resources:
    - namespaces
    resourceNames:
    - $(yurtingress-namespace)
    verbs:
    - list
    - watch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - validatingwebhookconfigurations
    verbs:
    - get
    - list
    - watch
    - create
    - patch
    - delete
  - apiGroups:
    - apps
    resources:
    - daemonsets
    - replicasets
    - statefulsets
    verbs:
    - get
    - list
  - apiGroups:
    - apps
    resources:
    - deployments
    verbs:
    - get
    - list
    - watch
    - create
    - patch
    - delete
  - apiGroups:
    - apps.openyurt.io
    resources:
    - nodepools
    verbs:
    - list
    - watch
  - apiGroups:
    - apps.openyurt.io
    resources:
    - yurtingresses
    verbs:
    - get
    - list
    - watch
    - patch
  - apiGroups:
    - apps.openyurt.io
    resources:
    - yurtingresses/status
    verbs:
    - patch
  - apiGroups:
    - autoscaling
    resources:
    - horizontalpodautoscalers
    verbs:
    - get
    - list
  - apiGroups:
    - batch
    resources:
    - cronjobs
    - jobs
    verbs:
    - get
    - list
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    verbs:
    - get
    - list
    - watch
    - create
    - update
  - apiGroups:
    - discovery.k8s.io
    resources:
    - endpointslices
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - networking.k8s.io
    resources:
    - ingressclasses
    verbs:
    - get
    - list
    - watch
    - create
    - patch
    - delete
  - apiGroups:
    - networking.k8s.io
    resources:
    - ingresses
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - networking.k8s.io
    resources:
    - ingresses/status
    verbs:
    - update
  - apiGroups:
    - networking.k8s.io
    resources:
    - networkpolicies
    verbs:
    - get
    - list
  - apiGroups:
    - policy
    resources:
    - poddisruptionbudgets
    verbs:
    - get
    - list
  - apiGroups:
    - rbac.authorization.k8s.io
    resources:
    - clusterrolebindings
    - clusterroles
    - rolebindings
    - roles
    verbs:
    - get
    - list
    - watch
    - create
    - patch
    - delete
  - apiGroups:
    - resource.k8s.io
    resources:
    - resourceclaims
    - resourceclaimtemplates
    verbs:
    - get
    - list
- in: default
  rules:
  - apiGroups:
    - ""
    resources:
    - events
    verbs:
    - get
    - create
    - patch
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
    - validatingwebhookconfigurations
    resourceNames:
    - yurtingress.$(instance).$(namespace)
    verbs:
    - list
    - watch
    - update
- in: '*'
  when:
  - createCrds
  rules:
  - apiGroups:
    - apiextensions.k8s.io
    resources:
    - customresourcedefinitions
    verbs:
    - create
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
  kind: ValidatingWebhookConfiguration
  metadata:
    name: yurtingress.$(instance).$(namespace)
    labels:
      app.kubernetes.io/managed-by: leadline
      leadline.dev/instance: $(instance)
  webhooks:
  - name: check-pools.yurtingress.leadline.dev
    clientConfig:
      service:
        name: $(instance)-webhook
        namespace: $(namespace)
        port: 443
        path: /validate-apps-openyurt-io-v1alpha1-yurtingress
    rules:
    - apiGroups:
      - apps.openyurt.io
      apiVersions:
      - v1alpha1
      resources:
      - yurtingresses
      operations:
      - CREATE
      - UPDATE
      scope: Cluster
    matchPolicy: Equivalent
    failurePolicy: Ignore
    timeoutSeconds: 10
    sideEffects: None
    admissionReviewVersions:
    - v1
