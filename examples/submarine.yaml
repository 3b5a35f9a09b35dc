# The least that makes a workspace. The cluster's default StorageClass provides the volumes, and
# the passwords are generated.
apiVersion: submarine.apache.org/v1
kind: Submarine
metadata:
  name: workspace
spec:
  version: "0.8.0"
