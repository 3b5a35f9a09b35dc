# Written by scripts/generate from the operator's code. Do not edit.
crds:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: submarines.submarine.apache.org
  spec:
    group: submarine.apache.org
    scope: Namespaced
    names:
      kind: Submarine
      plural: submarines
      singular: submarine
      shortNames:
      - sm
      categories:
      - all
    versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
      - name: Version
        type: string
        jsonPath: .spec.version
      - name: State
        type: string
        jsonPath: .status.submarineState.state
      - name: Servers
        type: integer
        jsonPath: .status.availableServerReplicas
      - name: Databases
        type: integer
        jsonPath: .status.availableDatabaseReplicas
        priority: 1
      - name: URL
        type: string
        jsonPath: .status.url
      - name: Ready
        type: string
        jsonPath: .status.conditions[?(@.type=="Ready")].status
      - name: Reason
        type: string
        jsonPath: .status.conditions[?(@.type=="Ready")].reason
      - name: Message
        type: string
        jsonPath: .status.conditions[?(@.type=="Ready")].message
        priority: 1
      - name: Age
        type: date
        jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required:
              - version
              properties:
                resources:
                  type: object
                  properties:
                    requests:
                      type: object
                      additionalProperties:
                        minimum: 0
                        pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                        x-kubernetes-int-or-string: true
                    limits:
                      type: object
                      additionalProperties:
                        minimum: 0
                        pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                        x-kubernetes-int-or-string: true
                  description: For each container. A component's replace the workspace's.
                nodeSelector:
                  type: object
                  additionalProperties:
                    type: string
                  maxProperties: 64
                  description: A component's are added to the workspace's.
                tolerations:
                  type: array
                  items:
                    type: object
                    properties:
                      key:
                        type: string
                      operator:
                        type: string
                        enum:
                        - Equal
                        - Exists
                      value:
                        type: string
                      effect:
                        type: string
                        enum:
                        - ""
                        - NoExecute
                        - NoSchedule
                        - PreferNoSchedule
                      tolerationSeconds:
                        type: integer
                  maxItems: 64
                  description: A component's are added to the workspace's.
                version:
                  type: string
                  maxLength: 100
                  pattern: ^[A-Za-z0-9_][-A-Za-z0-9_.]*$
                  description: The release of Apache Submarine, such as "0.8.0". It ends the images' tags.
                server:
                  type: object
                  description: The web interface and the API.
                  properties:
                    resources:
                      type: object
                      properties:
                        requests:
                          type: object
                          additionalProperties:
                            minimum: 0
                            pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        limits:
                          type: object
                          additionalProperties:
                            minimum: 0
                            pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                      description: For each container. A component's replace the workspace's.
                    nodeSelector:
                      type: object
                      additionalProperties:
                        type: string
                      maxProperties: 64
                      description: A component's are added to the workspace's.
                    tolerations:
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            type: string
                          operator:
                            type: string
                            enum:
                            - Equal
                            - Exists
                          value:
                            type: string
                          effect:
                            type: string
                            enum:
                            - ""
                            - NoExecute
                            - NoSchedule
                            - PreferNoSchedule
                          tolerationSeconds:
                            type: integer
                      maxItems: 64
                      description: A component's are added to the workspace's.
                    image:
                      type: string
                      maxLength: 1024
                      pattern: ^\S*$
                      description: Empty means the image that goes with `spec.version`.
                      default: ""
                    replicas:
                      type: integer
                      minimum: 1
                      maximum: 1000
                      default: 1
                    env:
                      type: array
                      items:
                        type: object
                        required:
                        - name
                        properties:
                          name:
                            type: string
                            minLength: 1
                          value:
                            type: string
                          valueFrom:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                      maxItems: 256
                      description: Placed after the operator's variables, and replacing those of the same
                        name.
                  default:
                    image: ""
                    replicas: 1
                database:
                  type: object
                  description: The MariaDB server.
                  properties:
                    resources:
                      type: object
                      properties:
                        requests:
                          type: object
                          additionalProperties:
                            minimum: 0
                            pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        limits:
                          type: object
                          additionalProperties:
                            minimum: 0
                            pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                      description: For each container. A component's replace the workspace's.
                    nodeSelector:
                      type: object
                      additionalProperties:
                        type: string
                      maxProperties: 64
                      description: A component's are added to the workspace's.
                    tolerations:
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            type: string
                          operator:
                            type: string
                            enum:
                            - Equal
                            - Exists
                          value:
                            type: string
                          effect:
                            type: string
                            enum:
                            - ""
                            - NoExecute
                            - NoSchedule
                            - PreferNoSchedule
                          tolerationSeconds:
                            type: integer
                      maxItems: 64
                      description: A component's are added to the workspace's.
                    image:
                      type: string
                      maxLength: 1024
                      pattern: ^\S*$
                      description: Empty means the image that goes with `spec.version`.
                      default: ""
                    replicas:
                      type: integer
                      minimum: 1
                      x-kubernetes-validations:
                      - rule: self <= 1
                        message: 'must be 1: two database servers on one data directory would corrupt
                          it'
                      default: 1
                    storageSize:
                      type: string
                      maxLength: 24
                      x-kubernetes-validations:
                      - rule: self.matches('^([1-9][0-9]*(?:[.][0-9]+)?|0[.]0*[1-9][0-9]*)([KMGTPE]i|[kMGTPE]|)$')
                        message: must be a size above zero, such as 10Gi or 500Mi
                      default: 1Gi
                    mysqlRootPasswordSecret:
                      type: string
                      maxLength: 253
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                      description: A Secret with the key MYSQL_ROOT_PASSWORD. Empty means a generated
                        password.
                      default: ""
                  default:
                    image: ""
                    replicas: 1
                    storageSize: 1Gi
                    mysqlRootPasswordSecret: ""
                tensorboard:
                  type: object
                  properties:
                    resources:
                      type: object
                      properties:
                        requests:
                          type: object
                          additionalProperties:
                            minimum: 0
                            pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        limits:
                          type: object
                          additionalProperties:
                            minimum: 0
                            pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                      description: For each container. A component's replace the workspace's.
                    nodeSelector:
                      type: object
                      additionalProperties:
                        type: string
                      maxProperties: 64
                      description: A component's are added to the workspace's.
                    tolerations:
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            type: string
                          operator:
                            type: string
                            enum:
                            - Equal
                            - Exists
                          value:
                            type: string
                          effect:
                            type: string
                            enum:
                            - ""
                            - NoExecute
                            - NoSchedule
                            - PreferNoSchedule
                          tolerationSeconds:
                            type: integer
                      maxItems: 64
                      description: A component's are added to the workspace's.
                    image:
                      type: string
                      maxLength: 1024
                      pattern: ^\S*$
                      description: Empty means the image that goes with `spec.version`.
                      default: ""
                    enabled:
                      type: boolean
                      description: False removes the workload and keeps its data.
                      default: true
                    storageSize:
                      type: string
                      maxLength: 24
                      x-kubernetes-validations:
                      - rule: self.matches('^([1-9][0-9]*(?:[.][0-9]+)?|0[.]0*[1-9][0-9]*)([KMGTPE]i|[kMGTPE]|)$')
                        message: must be a size above zero, such as 10Gi or 500Mi
                      default: 10Gi
                  default:
                    image: ""
                    enabled: true
                    storageSize: 10Gi
                mlflow:
                  type: object
                  properties:
                    resources:
                      type: object
                      properties:
                        requests:
                          type: object
                          additionalProperties:
                            minimum: 0
                            pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        limits:
                          type: object
                          additionalProperties:
                            minimum: 0
                            pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                      description: For each container. A component's replace the workspace's.
                    nodeSelector:
                      type: object
                      additionalProperties:
                        type: string
                      maxProperties: 64
                      description: A component's are added to the workspace's.
                    tolerations:
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            type: string
                          operator:
                            type: string
                            enum:
                            - Equal
                            - Exists
                          value:
                            type: string
                          effect:
                            type: string
                            enum:
                            - ""
                            - NoExecute
                            - NoSchedule
                            - PreferNoSchedule
                          tolerationSeconds:
                            type: integer
                      maxItems: 64
                      description: A component's are added to the workspace's.
                    image:
                      type: string
                      maxLength: 1024
                      pattern: ^\S*$
                      description: Empty means the image that goes with `spec.version`.
                      default: ""
                    enabled:
                      type: boolean
                      description: False removes the workload and keeps its data.
                      default: true
                    storageSize:
                      type: string
                      maxLength: 24
                      x-kubernetes-validations:
                      - rule: self.matches('^([1-9][0-9]*(?:[.][0-9]+)?|0[.]0*[1-9][0-9]*)([KMGTPE]i|[kMGTPE]|)$')
                        message: must be a size above zero, such as 10Gi or 500Mi
                      default: 10Gi
                  default:
                    image: ""
                    enabled: true
                    storageSize: 10Gi
                minio:
                  type: object
                  description: The object store for models and artifacts.
                  properties:
                    resources:
                      type: object
                      properties:
                        requests:
                          type: object
                          additionalProperties:
                            minimum: 0
                            pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        limits:
                          type: object
                          additionalProperties:
                            minimum: 0
                            pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                      description: For each container. A component's replace the workspace's.
                    nodeSelector:
                      type: object
                      additionalProperties:
                        type: string
                      maxProperties: 64
                      description: A component's are added to the workspace's.
                    tolerations:
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            type: string
                          operator:
                            type: string
                            enum:
                            - Equal
                            - Exists
                          value:
                            type: string
                          effect:
                            type: string
                            enum:
                            - ""
                            - NoExecute
                            - NoSchedule
                            - PreferNoSchedule
                          tolerationSeconds:
                            type: integer
                      maxItems: 64
                      description: A component's are added to the workspace's.
                    image:
                      type: string
                      maxLength: 1024
                      pattern: ^\S*$
                      description: Empty means the image that goes with `spec.version`.
                      default: ""
                    enabled:
                      type: boolean
                      description: False removes the workload and keeps its data.
                      default: true
                    storageSize:
                      type: string
                      maxLength: 24
                      x-kubernetes-validations:
                      - rule: self.matches('^([1-9][0-9]*(?:[.][0-9]+)?|0[.]0*[1-9][0-9]*)([KMGTPE]i|[kMGTPE]|)$')
                        message: must be a size above zero, such as 10Gi or 500Mi
                      default: 10Gi
                    accessKey:
                      type: string
                      maxLength: 128
                      pattern: ^(\S{3,})?$
                      description: Empty means a generated one.
                      default: ""
                    secretKey:
                      type: string
                      maxLength: 128
                      pattern: ^(\S{8,})?$
                      description: Empty means a generated one. Whoever can read this resource can read
                        a key given here.
                      default: ""
                  default:
                    image: ""
                    enabled: true
                    storageSize: 10Gi
                    accessKey: ""
                    secretKey: ""
                agent:
                  type: object
                  description: Records the state of jobs and notebooks. It runs where Kubeflow's CRDs
                    are installed.
                  properties:
                    resources:
                      type: object
                      properties:
                        requests:
                          type: object
                          additionalProperties:
                            minimum: 0
                            pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        limits:
                          type: object
                          additionalProperties:
                            minimum: 0
                            pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                      description: For each container. A component's replace the workspace's.
                    nodeSelector:
                      type: object
                      additionalProperties:
                        type: string
                      maxProperties: 64
                      description: A component's are added to the workspace's.
                    tolerations:
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            type: string
                          operator:
                            type: string
                            enum:
                            - Equal
                            - Exists
                          value:
                            type: string
                          effect:
                            type: string
                            enum:
                            - ""
                            - NoExecute
                            - NoSchedule
                            - PreferNoSchedule
                          tolerationSeconds:
                            type: integer
                      maxItems: 64
                      description: A component's are added to the workspace's.
                    image:
                      type: string
                      maxLength: 1024
                      pattern: ^\S*$
                      description: Empty means the image that goes with `spec.version`.
                      default: ""
                    enabled:
                      type: boolean
                      default: true
                  default:
                    image: ""
                    enabled: true
                common:
                  type: object
                  properties:
                    image:
                      type: object
                      properties:
                        busybox:
                          type: string
                          maxLength: 1024
                          pattern: ^\S*$
                          description: The image that waits for the database.
                          default: ""
                        mc:
                          type: string
                          maxLength: 1024
                          pattern: ^\S*$
                          description: The image that creates the buckets.
                          default: ""
                        pullSecrets:
                          type: array
                          items:
                            type: string
                            maxLength: 253
                            pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                          maxItems: 64
                          description: For every pod.
                      default:
                        busybox: ""
                        mc: ""
                  default:
                    image:
                      busybox: ""
                      mc: ""
                storage:
                  type: object
                  description: Where the data lives. Without a storageType, a StorageClass provides the
                    volumes.
                  properties:
                    storageClassName:
                      type: string
                      maxLength: 253
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                      description: Empty means the cluster's default.
                      default: ""
                    storageType:
                      type: string
                      enum:
                      - host
                      - nfs
                      description: Static volumes, in a place that the administrator has allowed.
                    hostPath:
                      type: string
                      maxLength: 1024
                      default: ""
                    nodeName:
                      type: string
                      maxLength: 253
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                      description: The node that holds hostPath. Needed on a cluster of several nodes.
                      default: ""
                    nfsIP:
                      type: string
                      maxLength: 253
                      default: ""
                    nfsPath:
                      type: string
                      maxLength: 1024
                      default: ""
                    accessMode:
                      type: string
                      enum:
                      - ReadWriteMany
                      - ReadWriteOnce
                      description: 'Default: ReadWriteOnce from a StorageClass, ReadWriteMany for static
                        volumes.'
                    deleteClaims:
                      type: boolean
                      description: True deletes the claims, and with them the data, when this resource
                        is deleted.
                      default: false
                  x-kubernetes-validations:
                  - rule: '!has(self.storageType) || self.storageType != ''host'' || (has(self.hostPath)
                      && self.hostPath != '''')'
                    message: storageType host needs hostPath
                  - rule: '!has(self.storageType) || self.storageType != ''nfs'' || (has(self.nfsIP) &&
                      self.nfsIP != '''') && (has(self.nfsPath) && self.nfsPath != '''')'
                    message: storageType nfs needs nfsIP and nfsPath
                  - rule: has(self.storageType) || !((has(self.hostPath) && self.hostPath != '') || (has(self.nfsIP)
                      && self.nfsIP != '') || (has(self.nfsPath) && self.nfsPath != ''))
                    message: hostPath needs storageType host, and nfsIP and nfsPath need storageType nfs
                  default:
                    storageClassName: ""
                    hostPath: ""
                    nodeName: ""
                    nfsIP: ""
                    nfsPath: ""
                    deleteClaims: false
                ingress:
                  type: object
                  description: The Ingress and Traefik's route. They exist once the administrator has
                    set a domain.
                  properties:
                    enabled:
                      type: boolean
                      default: true
                    host:
                      type: string
                      maxLength: 253
                      description: Empty means `<namespace>.<domain>`. Any other must lie under that name,
                        or be granted.
                      default: ""
                    className:
                      type: string
                      maxLength: 253
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                      description: Empty means the cluster's default IngressClass.
                      default: ""
                    tlsSecretName:
                      type: string
                      maxLength: 253
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                      description: A Secret with the host's certificate.
                      default: ""
                  default:
                    enabled: true
                    host: ""
                    className: ""
                    tlsSecretName: ""
                virtualservice:
                  type: object
                  description: Istio's route. It exists when hosts are given.
                  properties:
                    hosts:
                      type: array
                      items:
                        type: string
                        maxLength: 253
                      maxItems: 64
                      description: Each must be `<namespace>.<domain>`, lie under that name, or be granted.
                    gateways:
                      type: array
                      items:
                        type: string
                        maxLength: 253
                      maxItems: 64
                      description: Empty means submarine/submarine-gateway.
                  default: {}
                networkPolicy:
                  type: object
                  properties:
                    enabled:
                      type: boolean
                      description: Admit only this namespace and the ingress controllers to the workspace's
                        pods.
                      default: true
                  default:
                    enabled: true
                taints:
                  type: array
                  items:
                    type: string
                    maxLength: 512
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?(=([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)?:(NoSchedule|PreferNoSchedule|NoExecute(:[0-9]+)?)$
                  maxItems: 64
                  description: Taints that every pod tolerates, each as `key[=value]:Effect[:seconds]`.
            status:
              type: object
              properties:
                availableServerReplicas:
                  type: integer
                availableDatabaseReplicas:
                  type: integer
                submarineState:
                  type: object
                  properties:
                    state:
                      type: string
                      description: CREATING, RUNNING or FAILED.
                    errorMessage:
                      type: string
                url:
                  type: string
                  description: The route's address or, without a route, the server's inside the cluster.
                omitted:
                  type: array
                  items:
                    type: string
                  description: What the workspace goes without, because the cluster lacks a CRD.
                waitingFor:
                  type: string
                  description: The Submarine that holds this namespace's workspace, if it is another.
                observedGeneration:
                  type: integer
                  format: int64
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                  - type
                  items:
                    type: object
                    required:
                    - type
                    - status
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                        - "True"
                        - "False"
                        - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                        format: int64
                      lastTransitionTime:
                        type: string
                        format: date-time
              default:
                observedGeneration: -1
          description: 'A machine-learning workspace: server, database, TensorBoard, MLflow and MinIO.'
          required:
          - spec
    - name: v1alpha1
      served: true
      storage: false
      subresources:
        status: {}
      additionalPrinterColumns:
      - name: Version
        type: string
        jsonPath: .spec.version
      - name: State
        type: string
        jsonPath: .status.submarineState.state
      - name: Servers
        type: integer
        jsonPath: .status.availableServerReplicas
      - name: Databases
        type: integer
        jsonPath: .status.availableDatabaseReplicas
        priority: 1
      - name: URL
        type: string
        jsonPath: .status.url
      - name: Ready
        type: string
        jsonPath: .status.conditions[?(@.type=="Ready")].status
      - name: Reason
        type: string
        jsonPath: .status.conditions[?(@.type=="Ready")].reason
      - name: Message
        type: string
        jsonPath: .status.conditions[?(@.type=="Ready")].message
        priority: 1
      - name: Age
        type: date
        jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required:
              - version
              properties:
                resources:
                  type: object
                  properties:
                    requests:
                      type: object
                      additionalProperties:
                        minimum: 0
                        pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                        x-kubernetes-int-or-string: true
                    limits:
                      type: object
                      additionalProperties:
                        minimum: 0
                        pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                        x-kubernetes-int-or-string: true
                  description: For each container. A component's replace the workspace's.
                nodeSelector:
                  type: object
                  additionalProperties:
                    type: string
                  maxProperties: 64
                  description: A component's are added to the workspace's.
                tolerations:
                  type: array
                  items:
                    type: object
                    properties:
                      key:
                        type: string
                      operator:
                        type: string
                        enum:
                        - Equal
                        - Exists
                      value:
                        type: string
                      effect:
                        type: string
                        enum:
                        - ""
                        - NoExecute
                        - NoSchedule
                        - PreferNoSchedule
                      tolerationSeconds:
                        type: integer
                  maxItems: 64
                  description: A component's are added to the workspace's.
                version:
                  type: string
                  maxLength: 100
                  pattern: ^[A-Za-z0-9_][-A-Za-z0-9_.]*$
                  description: The release of Apache Submarine, such as "0.8.0". It ends the images' tags.
                server:
                  type: object
                  description: The web interface and the API.
                  properties:
                    resources:
                      type: object
                      properties:
                        requests:
                          type: object
                          additionalProperties:
                            minimum: 0
                            pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        limits:
                          type: object
                          additionalProperties:
                            minimum: 0
                            pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                      description: For each container. A component's replace the workspace's.
                    nodeSelector:
                      type: object
                      additionalProperties:
                        type: string
                      maxProperties: 64
                      description: A component's are added to the workspace's.
                    tolerations:
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            type: string
                          operator:
                            type: string
                            enum:
                            - Equal
                            - Exists
                          value:
                            type: string
                          effect:
                            type: string
                            enum:
                            - ""
                            - NoExecute
                            - NoSchedule
                            - PreferNoSchedule
                          tolerationSeconds:
                            type: integer
                      maxItems: 64
                      description: A component's are added to the workspace's.
                    image:
                      type: string
                      maxLength: 1024
                      pattern: ^\S*$
                      description: Empty means the image that goes with `spec.version`.
                      default: ""
                    replicas:
                      type: integer
                      minimum: 1
                      maximum: 1000
                      default: 1
                    env:
                      type: array
                      items:
                        type: object
                        required:
                        - name
                        properties:
                          name:
                            type: string
                            minLength: 1
                          value:
                            type: string
                          valueFrom:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                      maxItems: 256
                      description: Placed after the operator's variables, and replacing those of the same
                        name.
                  default:
                    image: ""
                    replicas: 1
                database:
                  type: object
                  description: The MariaDB server.
                  properties:
                    resources:
                      type: object
                      properties:
                        requests:
                          type: object
                          additionalProperties:
                            minimum: 0
                            pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        limits:
                          type: object
                          additionalProperties:
                            minimum: 0
                            pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                      description: For each container. A component's replace the workspace's.
                    nodeSelector:
                      type: object
                      additionalProperties:
                        type: string
                      maxProperties: 64
                      description: A component's are added to the workspace's.
                    tolerations:
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            type: string
                          operator:
                            type: string
                            enum:
                            - Equal
                            - Exists
                          value:
                            type: string
                          effect:
                            type: string
                            enum:
                            - ""
                            - NoExecute
                            - NoSchedule
                            - PreferNoSchedule
                          tolerationSeconds:
                            type: integer
                      maxItems: 64
                      description: A component's are added to the workspace's.
                    image:
                      type: string
                      maxLength: 1024
                      pattern: ^\S*$
                      description: Empty means the image that goes with `spec.version`.
                      default: ""
                    replicas:
                      type: integer
                      minimum: 1
                      x-kubernetes-validations:
                      - rule: self <= 1
                        message: 'must be 1: two database servers on one data directory would corrupt
                          it'
                      default: 1
                    storageSize:
                      type: string
                      maxLength: 24
                      x-kubernetes-validations:
                      - rule: self.matches('^([1-9][0-9]*(?:[.][0-9]+)?|0[.]0*[1-9][0-9]*)([KMGTPE]i|[kMGTPE]|)$')
                        message: must be a size above zero, such as 10Gi or 500Mi
                      default: 1Gi
                    mysqlRootPasswordSecret:
                      type: string
                      maxLength: 253
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                      description: A Secret with the key MYSQL_ROOT_PASSWORD. Empty means a generated
                        password.
                      default: ""
                  default:
                    image: ""
                    replicas: 1
                    storageSize: 1Gi
                    mysqlRootPasswordSecret: ""
                tensorboard:
                  type: object
                  properties:
                    resources:
                      type: object
                      properties:
                        requests:
                          type: object
                          additionalProperties:
                            minimum: 0
                            pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        limits:
                          type: object
                          additionalProperties:
                            minimum: 0
                            pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                      description: For each container. A component's replace the workspace's.
                    nodeSelector:
                      type: object
                      additionalProperties:
                        type: string
                      maxProperties: 64
                      description: A component's are added to the workspace's.
                    tolerations:
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            type: string
                          operator:
                            type: string
                            enum:
                            - Equal
                            - Exists
                          value:
                            type: string
                          effect:
                            type: string
                            enum:
                            - ""
                            - NoExecute
                            - NoSchedule
                            - PreferNoSchedule
                          tolerationSeconds:
                            type: integer
                      maxItems: 64
                      description: A component's are added to the workspace's.
                    image:
                      type: string
                      maxLength: 1024
                      pattern: ^\S*$
                      description: Empty means the image that goes with `spec.version`.
                      default: ""
                    enabled:
                      type: boolean
                      description: False removes the workload and keeps its data.
                      default: true
                    storageSize:
                      type: string
                      maxLength: 24
                      x-kubernetes-validations:
                      - rule: self.matches('^([1-9][0-9]*(?:[.][0-9]+)?|0[.]0*[1-9][0-9]*)([KMGTPE]i|[kMGTPE]|)$')
                        message: must be a size above zero, such as 10Gi or 500Mi
                      default: 10Gi
                  default:
                    image: ""
                    enabled: true
                    storageSize: 10Gi
                mlflow:
                  type: object
                  properties:
                    resources:
                      type: object
                      properties:
                        requests:
                          type: object
                          additionalProperties:
                            minimum: 0
                            pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        limits:
                          type: object
                          additionalProperties:
                            minimum: 0
                            pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                      description: For each container. A component's replace the workspace's.
                    nodeSelector:
                      type: object
                      additionalProperties:
                        type: string
                      maxProperties: 64
                      description: A component's are added to the workspace's.
                    tolerations:
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            type: string
                          operator:
                            type: string
                            enum:
                            - Equal
                            - Exists
                          value:
                            type: string
                          effect:
                            type: string
                            enum:
                            - ""
                            - NoExecute
                            - NoSchedule
                            - PreferNoSchedule
                          tolerationSeconds:
                            type: integer
                      maxItems: 64
                      description: A component's are added to the workspace's.
                    image:
                      type: string
                      maxLength: 1024
                      pattern: ^\S*$
                      description: Empty means the image that goes with `spec.version`.
                      default: ""
                    enabled:
                      type: boolean
                      description: False removes the workload and keeps its data.
                      default: true
                    storageSize:
                      type: string
                      maxLength: 24
                      x-kubernetes-validations:
                      - rule: self.matches('^([1-9][0-9]*(?:[.][0-9]+)?|0[.]0*[1-9][0-9]*)([KMGTPE]i|[kMGTPE]|)$')
                        message: must be a size above zero, such as 10Gi or 500Mi
                      default: 10Gi
                  default:
                    image: ""
                    enabled: true
                    storageSize: 10Gi
                minio:
                  type: object
                  description: The object store for models and artifacts.
                  properties:
                    resources:
                      type: object
                      properties:
                        requests:
                          type: object
                          additionalProperties:
                            minimum: 0
                            pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        limits:
                          type: object
                          additionalProperties:
                            minimum: 0
                            pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                      description: For each container. A component's replace the workspace's.
                    nodeSelector:
                      type: object
                      additionalProperties:
                        type: string
                      maxProperties: 64
                      description: A component's are added to the workspace's.
                    tolerations:
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            type: string
                          operator:
                            type: string
                            enum:
                            - Equal
                            - Exists
                          value:
                            type: string
                          effect:
                            type: string
                            enum:
                            - ""
                            - NoExecute
                            - NoSchedule
                            - PreferNoSchedule
                          tolerationSeconds:
                            type: integer
                      maxItems: 64
                      description: A component's are added to the workspace's.
                    image:
                      type: string
                      maxLength: 1024
                      pattern: ^\S*$
                      description: Empty means the image that goes with `spec.version`.
                      default: ""
                    enabled:
                      type: boolean
                      description: False removes the workload and keeps its data.
                      default: true
                    storageSize:
                      type: string
                      maxLength: 24
                      x-kubernetes-validations:
                      - rule: self.matches('^([1-9][0-9]*(?:[.][0-9]+)?|0[.]0*[1-9][0-9]*)([KMGTPE]i|[kMGTPE]|)$')
                        message: must be a size above zero, such as 10Gi or 500Mi
                      default: 10Gi
                    accessKey:
                      type: string
                      maxLength: 128
                      pattern: ^(\S{3,})?$
                      description: Empty means a generated one.
                      default: ""
                    secretKey:
                      type: string
                      maxLength: 128
                      pattern: ^(\S{8,})?$
                      description: Empty means a generated one. Whoever can read this resource can read
                        a key given here.
                      default: ""
                  default:
                    image: ""
                    enabled: true
                    storageSize: 10Gi
                    accessKey: ""
                    secretKey: ""
                agent:
                  type: object
                  description: Records the state of jobs and notebooks. It runs where Kubeflow's CRDs
                    are installed.
                  properties:
                    resources:
                      type: object
                      properties:
                        requests:
                          type: object
                          additionalProperties:
                            minimum: 0
                            pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        limits:
                          type: object
                          additionalProperties:
                            minimum: 0
                            pattern: ^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                      description: For each container. A component's replace the workspace's.
                    nodeSelector:
                      type: object
                      additionalProperties:
                        type: string
                      maxProperties: 64
                      description: A component's are added to the workspace's.
                    tolerations:
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            type: string
                          operator:
                            type: string
                            enum:
                            - Equal
                            - Exists
                          value:
                            type: string
                          effect:
                            type: string
                            enum:
                            - ""
                            - NoExecute
                            - NoSchedule
                            - PreferNoSchedule
                          tolerationSeconds:
                            type: integer
                      maxItems: 64
                      description: A component's are added to the workspace's.
                    image:
                      type: string
                      maxLength: 1024
                      pattern: ^\S*$
                      description: Empty means the image that goes with `spec.version`.
                      default: ""
                    enabled:
                      type: boolean
                      default: true
                  default:
                    image: ""
                    enabled: true
                common:
                  type: object
                  properties:
                    image:
                      type: object
                      properties:
                        busybox:
                          type: string
                          maxLength: 1024
                          pattern: ^\S*$
                          description: The image that waits for the database.
                          default: ""
                        mc:
                          type: string
                          maxLength: 1024
                          pattern: ^\S*$
                          description: The image that creates the buckets.
                          default: ""
                        pullSecrets:
                          type: array
                          items:
                            type: string
                            maxLength: 253
                            pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                          maxItems: 64
                          description: For every pod.
                      default:
                        busybox: ""
                        mc: ""
                  default:
                    image:
                      busybox: ""
                      mc: ""
                storage:
                  type: object
                  description: Where the data lives. Without a storageType, a StorageClass provides the
                    volumes.
                  properties:
                    storageClassName:
                      type: string
                      maxLength: 253
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                      description: Empty means the cluster's default.
                      default: ""
                    storageType:
                      type: string
                      enum:
                      - host
                      - nfs
                      description: Static volumes, in a place that the administrator has allowed.
                    hostPath:
                      type: string
                      maxLength: 1024
                      default: ""
                    nodeName:
                      type: string
                      maxLength: 253
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                      description: The node that holds hostPath. Needed on a cluster of several nodes.
                      default: ""
                    nfsIP:
                      type: string
                      maxLength: 253
                      default: ""
                    nfsPath:
                      type: string
                      maxLength: 1024
                      default: ""
                    accessMode:
                      type: string
                      enum:
                      - ReadWriteMany
                      - ReadWriteOnce
                      description: 'Default: ReadWriteOnce from a StorageClass, ReadWriteMany for static
                        volumes.'
                    deleteClaims:
                      type: boolean
                      description: True deletes the claims, and with them the data, when this resource
                        is deleted.
                      default: false
                  x-kubernetes-validations:
                  - rule: '!has(self.storageType) || self.storageType != ''host'' || (has(self.hostPath)
                      && self.hostPath != '''')'
                    message: storageType host needs hostPath
                  - rule: '!has(self.storageType) || self.storageType != ''nfs'' || (has(self.nfsIP) &&
                      self.nfsIP != '''') && (has(self.nfsPath) && self.nfsPath != '''')'
                    message: storageType nfs needs nfsIP and nfsPath
                  - rule: has(self.storageType) || !((has(self.hostPath) && self.hostPath != '') || (has(self.nfsIP)
                      && self.nfsIP != '') || (has(self.nfsPath) && self.nfsPath != ''))
                    message: hostPath needs storageType host, and nfsIP and nfsPath need storageType nfs
                  default:
                    storageClassName: ""
                    hostPath: ""
                    nodeName: ""
                    nfsIP: ""
                    nfsPath: ""
                    deleteClaims: false
                ingress:
                  type: object
                  description: The Ingress and Traefik's route. They exist once the administrator has
                    set a domain.
                  properties:
                    enabled:
                      type: boolean
                      default: true
                    host:
                      type: string
                      maxLength: 253
                      description: Empty means `<namespace>.<domain>`. Any other must lie under that name,
                        or be granted.
                      default: ""
                    className:
                      type: string
                      maxLength: 253
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                      description: Empty means the cluster's default IngressClass.
                      default: ""
                    tlsSecretName:
                      type: string
                      maxLength: 253
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                      description: A Secret with the host's certificate.
                      default: ""
                  default:
                    enabled: true
                    host: ""
                    className: ""
                    tlsSecretName: ""
                virtualservice:
                  type: object
                  description: Istio's route. It exists when hosts are given.
                  properties:
                    hosts:
                      type: array
                      items:
                        type: string
                        maxLength: 253
                      maxItems: 64
                      description: Each must be `<namespace>.<domain>`, lie under that name, or be granted.
                    gateways:
                      type: array
                      items:
                        type: string
                        maxLength: 253
                      maxItems: 64
                      description: Empty means submarine/submarine-gateway.
                  default: {}
                networkPolicy:
                  type: object
                  properties:
                    enabled:
                      type: boolean
                      description: Admit only this namespace and the ingress controllers to the workspace's
                        pods.
                      default: true
                  default:
                    enabled: true
                taints:
                  type: array
                  items:
                    type: string
                    maxLength: 512
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?(=([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)?:(NoSchedule|PreferNoSchedule|NoExecute(:[0-9]+)?)$
                  maxItems: 64
                  description: Taints that every pod tolerates, each as `key[=value]:Effect[:seconds]`.
            status:
              type: object
              properties:
                availableServerReplicas:
                  type: integer
                availableDatabaseReplicas:
                  type: integer
                submarineState:
                  type: object
                  properties:
                    state:
                      type: string
                      description: CREATING, RUNNING or FAILED.
                    errorMessage:
                      type: string
                url:
                  type: string
                  description: The route's address or, without a route, the server's inside the cluster.
                omitted:
                  type: array
                  items:
                    type: string
                  description: What the workspace goes without, because the cluster lacks a CRD.
                waitingFor:
                  type: string
                  description: The Submarine that holds this namespace's workspace, if it is another.
                observedGeneration:
                  type: integer
                  format: int64
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                  - type
                  items:
                    type: object
                    required:
                    - type
                    - status
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                        - "True"
                        - "False"
                        - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                        format: int64
                      lastTransitionTime:
                        type: string
                        format: date-time
              default:
                observedGeneration: -1
          description: 'A machine-learning workspace: server, database, TensorBoard, MLflow and MinIO.'
          required:
          - spec
