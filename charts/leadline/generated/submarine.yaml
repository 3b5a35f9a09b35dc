# Written by scripts/generate from the operator's code. Do not edit.
serves:
  resources:
  - apiVersion: submarine.apache.org/v1
    kind: Submarine
    plural: submarines
    namespaced: true
    finalizer: ""
    defined: true
  children:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    plural: persistentvolumeclaims
    namespaced: true
  - apiVersion: v1
    kind: Secret
    plural: secrets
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
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    plural: networkpolicies
    namespaced: true
  - apiVersion: apps/v1
    kind: Deployment
    plural: deployments
    namespaced: true
  - apiVersion: apps/v1
    kind: StatefulSet
    plural: statefulsets
    namespaced: true
  - apiVersion: v1
    kind: Service
    plural: services
    namespaced: true
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    plural: ingresses
    namespaced: true
  - apiVersion: traefik.io/v1alpha1
    kind: IngressRoute
    plural: ingressroutes
    namespaced: true
  - apiVersion: traefik.containo.us/v1alpha1
    kind: IngressRoute
    plural: ingressroutes
    namespaced: true
  - apiVersion: networking.istio.io/v1
    kind: VirtualService
    plural: virtualservices
    namespaced: true
  - apiVersion: v1
    kind: PersistentVolume
    plural: persistentvolumes
    namespaced: false
grants:
- in: $(scope)
  rules:
  - apiGroups:
    - ""
    resources:
    - configmaps
    verbs:
    - create
    - delete
  - apiGroups:
    - ""
    resources:
    - events
    verbs:
    - get
    - create
    - patch
  - apiGroups:
    - ""
    resources:
    - persistentvolumeclaims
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
    - pods
    verbs:
    - list
  - apiGroups:
    - ""
    resources:
    - pods/log
    verbs:
    - get
  - apiGroups:
    - apps
    resources:
    - deployments
    - statefulsets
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
    - deployments/status
    verbs:
    - get
  - apiGroups:
    - kubeflow.org
    resources:
    - notebooks
    verbs:
    - get
    - list
    - watch
    - create
    - delete
  - apiGroups:
    - kubeflow.org
    resources:
    - pytorchjobs
    - tfjobs
    - xgboostjobs
    verbs:
    - get
    - list
    - watch
    - create
    - patch
    - delete
  - apiGroups:
    - machinelearning.seldon.io
    resources:
    - seldondeployments
    verbs:
    - create
    - delete
  - apiGroups:
    - networking.istio.io
    resources:
    - virtualservices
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
    - networkpolicies
    verbs:
    - get
    - list
    - watch
    - create
    - patch
    - delete
  - apiGroups:
    - rbac.authorization.k8s.io
    resources:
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
    - submarine.apache.org
    resources:
    - submarines
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - submarine.apache.org
    resources:
    - submarines/finalizers
    verbs:
    - update
  - apiGroups:
    - submarine.apache.org
    resources:
    - submarines/status
    verbs:
    - patch
  - apiGroups:
    - traefik.containo.us
    resources:
    - ingressroutes
    verbs:
    - get
    - list
    - watch
    - create
    - patch
    - delete
  - apiGroups:
    - traefik.io
    resources:
    - ingressroutes
    verbs:
    - get
    - list
    - watch
    - create
    - patch
    - delete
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
- in: '*'
  when:
  - hostPaths
  rules:
  - apiGroups:
    - ""
    resources:
    - namespaces
    verbs:
    - get
    - list
  - apiGroups:
    - ""
    resources:
    - nodes
    verbs:
    - list
    - watch
  - apiGroups:
    - ""
    resources:
    - persistentvolumes
    verbs:
    - get
    - list
    - watch
    - create
    - patch
    - delete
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
- in: '*'
  when:
  - namespaceSelector
  rules:
  - apiGroups:
    - ""
    resources:
    - namespaces
    verbs:
    - list
    - watch
- in: '*'
  when:
  - nfsExports
  rules:
  - apiGroups:
    - ""
    resources:
    - namespaces
    verbs:
    - get
    - list
  - apiGroups:
    - ""
    resources:
    - persistentvolumes
    verbs:
    - get
    - list
    - watch
    - create
    - patch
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
webhooks: []
