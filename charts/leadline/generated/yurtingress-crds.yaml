# Written by scripts/generate from the operator's code. Do not edit.
crds:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: yurtingresses.apps.openyurt.io
  spec:
    group: apps.openyurt.io
    scope: Cluster
    names:
      kind: YurtIngress
      plural: yurtingresses
      singular: yurtingress
      shortNames:
      - ying
      categories:
      - all
    versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
      - name: Nginx-Ingress-Version
        type: string
        jsonPath: .status.nginx_ingress_controller_version
      - name: Replicas-Per-Pool
        type: integer
        jsonPath: .status.ingressControllerReplicasPerPool
      - name: ReadyNum
        type: integer
        jsonPath: .status.readyNum
      - name: NotReadyNum
        type: integer
        jsonPath: .status.unreadyNum
      - name: Ready
        type: string
        jsonPath: .status.readyConditions[?(@.type=="Ready")].status
      - name: Reason
        type: string
        jsonPath: .status.readyConditions[?(@.type=="Ready")].reason
      - name: Message
        type: string
        jsonPath: .status.readyConditions[?(@.type=="Ready")].message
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
              properties:
                pools:
                  type: array
                  items:
                    type: object
                    required:
                    - name
                    properties:
                      name:
                        type: string
                        maxLength: 253
                        description: The NodePool, and the IngressClass that selects its controller.
                      ingressIPs:
                        type: array
                        items:
                          type: string
                          maxLength: 64
                        maxItems: 64
                        description: The `externalIPs` of the pool's Service.
                      ingress_ips:
                        type: array
                        items:
                          type: string
                          maxLength: 64
                        maxItems: 64
                        description: The older spelling of ingressIPs.
                    x-kubernetes-validations:
                    - rule: '!has(self.ingressIPs) || !has(self.ingress_ips) || self.ingressIPs == self.ingress_ips'
                      message: 'ingressIPs and ingress_ips are one setting and disagree: remove one of
                        them'
                  maxItems: 1000
                  description: The node pools that get an ingress controller.
                ingressControllerReplicasPerPool:
                  type: integer
                  minimum: 0
                  format: int32
                  description: 'Controller pods in each pool. Default: 1.'
                ingress_controller_replicas_per_pool:
                  type: integer
                  minimum: 0
                  format: int32
                  description: The older spelling of ingressControllerReplicasPerPool.
                ingressControllerImage:
                  type: string
                  maxLength: 1024
                  pattern: ^\S*$
                  description: 'The ingress-nginx image. Default: its last release, v1.15.1.'
                ingress_controller_image:
                  type: string
                  maxLength: 1024
                  pattern: ^\S*$
                  description: The older spelling of ingressControllerImage.
                ingressWebhookCertGenImage:
                  type: string
                  maxLength: 1024
                  pattern: ^\S*$
                  description: 'Has no effect: the operator makes the certificates itself.'
                ingress_webhook_certgen_image:
                  type: string
                  maxLength: 1024
                  pattern: ^\S*$
                  description: The older spelling of ingressWebhookCertGenImage.
              x-kubernetes-validations:
              - rule: '!has(self.ingressControllerReplicasPerPool) || !has(self.ingress_controller_replicas_per_pool)
                  || self.ingressControllerReplicasPerPool == self.ingress_controller_replicas_per_pool'
                message: 'ingressControllerReplicasPerPool and ingress_controller_replicas_per_pool are
                  one setting and disagree: remove one of them'
              - rule: '!has(self.ingressControllerImage) || !has(self.ingress_controller_image) || self.ingressControllerImage
                  == self.ingress_controller_image'
                message: 'ingressControllerImage and ingress_controller_image are one setting and disagree:
                  remove one of them'
              - rule: '!has(self.ingressWebhookCertGenImage) || !has(self.ingress_webhook_certgen_image)
                  || self.ingressWebhookCertGenImage == self.ingress_webhook_certgen_image'
                message: 'ingressWebhookCertGenImage and ingress_webhook_certgen_image are one setting
                  and disagree: remove one of them'
              default: {}
            status:
              type: object
              properties:
                conditions:
                  type: object
                  properties:
                    ingressReadyPools:
                      type: array
                      items:
                        type: object
                        required:
                        - name
                        properties:
                          name:
                            type: string
                            maxLength: 253
                            description: The NodePool, and the IngressClass that selects its controller.
                          ingressIPs:
                            type: array
                            items:
                              type: string
                              maxLength: 64
                            maxItems: 64
                            description: The `externalIPs` of the pool's Service.
                          ingress_ips:
                            type: array
                            items:
                              type: string
                              maxLength: 64
                            maxItems: 64
                            description: The older spelling of ingressIPs.
                    ingressNotReadyPools:
                      type: array
                      items:
                        type: object
                        required:
                        - pool
                        - unreadyInfo
                        properties:
                          pool:
                            type: object
                            required:
                            - name
                            properties:
                              name:
                                type: string
                                maxLength: 253
                                description: The NodePool, and the IngressClass that selects its controller.
                              ingressIPs:
                                type: array
                                items:
                                  type: string
                                  maxLength: 64
                                maxItems: 64
                                description: The `externalIPs` of the pool's Service.
                              ingress_ips:
                                type: array
                                items:
                                  type: string
                                  maxLength: 64
                                maxItems: 64
                                description: The older spelling of ingressIPs.
                          unreadyInfo:
                            type: object
                            required:
                            - type
                            - reason
                            - message
                            - lastTransitionTime
                            properties:
                              type:
                                type: string
                                enum:
                                - Failure
                                - Pending
                              reason:
                                type: string
                              message:
                                type: string
                              lastTransitionTime:
                                type: string
                                format: date-time
                                description: When the type last changed.
                  description: The pools by readiness. The usual list of conditions is in readyConditions.
                readyNum:
                  type: integer
                unreadyNum:
                  type: integer
                ingressControllerReplicasPerPool:
                  type: integer
                ingress_controller_replicas_per_pool:
                  type: integer
                ingressControllerImage:
                  type: string
                ingressWebhookCertGenImage:
                  type: string
                nginx_ingress_controller_version:
                  type: string
                  description: The tag of the image.
                observedGeneration:
                  type: integer
                  format: int64
                readyConditions:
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
          description: Runs an nginx ingress controller in each of the listed node pools.
