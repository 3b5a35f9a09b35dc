# A scratch workspace: no MLflow, small claims, and the data goes when the resource does.
apiVersion: submarine.apache.org/v1
kind: Submarine
metadata:
  name: workspace
spec:
  version: "0.8.0"
  mlflow:
    enabled: false
  tensorboard:
    storageSize: 1Gi
  minio:
    storageSize: 2Gi
  storage:
    deleteClaims: true
