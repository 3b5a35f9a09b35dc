# The fields that each of Apache Submarine's releases knew, oldest first.
apiVersion: submarine.k8s.io/v1alpha1
kind: Submarine
metadata: {name: before-0-6}
spec:
  version: 0.6.0-SNAPSHOT
  server: {replicas: 1}
  database: {replicas: 1, storageSize: 2Gi, mysqlRootPasswordSecret: root-pass-secret}
  tensorboard: {enabled: true, storageSize: 3Gi}
  mlflow: {enabled: true, storageSize: 3Gi}
  storage: {storageType: host, hostPath: /var/workspaces}
---
apiVersion: submarine.apache.org/v1alpha1
kind: Submarine
metadata: {name: release-0-6}
spec:
  version: 0.6.0
  server: {replicas: 1}
  database: {replicas: 1, storageSize: 2Gi, mysqlRootPasswordSecret: root-pass-secret}
  tensorboard: {enabled: true, storageSize: 3Gi}
  mlflow: {enabled: true, storageSize: 3Gi}
  minio: {enabled: true, storageSize: 3Gi}
---
apiVersion: submarine.apache.org/v1alpha1
kind: Submarine
metadata: {name: release-0-7}
spec:
  version: 0.7.0
  server: {replicas: 1}
  database: {storageSize: 2Gi, mysqlRootPasswordSecret: root-pass-secret}
  tensorboard: {enabled: true, storageSize: 3Gi}
  mlflow: {enabled: true, storageSize: 3Gi}
  minio: {enabled: true, storageSize: 3Gi}
---
apiVersion: submarine.apache.org/v1
kind: Submarine
metadata: {name: release-0-8}
spec:
  version: 0.8.0
  server: {image: mirror/server, replicas: 1, env: [{name: TZ, value: UTC}]}
  database: {image: mirror/database, storageSize: 2Gi, mysqlRootPasswordSecret: ""}
  virtualservice: {hosts: [], gateways: []}
  tensorboard: {image: mirror/tensorboard, enabled: true, storageSize: 3Gi}
  mlflow: {image: mirror/mlflow, enabled: true, storageSize: 3Gi}
  minio: {enabled: true, storageSize: 3Gi, accessKey: someone, secretKey: some-secret}
  agent: {image: mirror/agent}
  common: {image: {busybox: mirror/busybox, mc: mirror/mc, pullSecrets: [mirror]}}
