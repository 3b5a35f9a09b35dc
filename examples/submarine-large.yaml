# A team's workspace: two servers, more room, and pods that may run on nodes kept for ML.
apiVersion: submarine.apache.org/v1
kind: Submarine
metadata:
  name: workspace
spec:
  version: "0.8.0"
  server:
    replicas: 2
    resources:
      requests: {cpu: 500m, memory: 1Gi}
      limits: {memory: 2Gi}
  database:
    storageSize: 20Gi
  minio:
    storageSize: 200Gi
  nodeSelector:
    kubernetes.io/os: linux
  taints:
    - dedicated=ml:NoSchedule
