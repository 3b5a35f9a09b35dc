# An ingress controller in each of two node pools, whose NodePools must exist.
# An Ingress chooses one with `ingressClassName: hangzhou`.
apiVersion: apps.openyurt.io/v1alpha1
kind: YurtIngress
metadata:
  name: yurtingress-singleton
spec:
  ingressControllerReplicasPerPool: 1
  pools:
    - name: beijing
    - name: hangzhou
      ingressIPs: [192.0.2.10]
