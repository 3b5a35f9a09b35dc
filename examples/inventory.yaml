apiVersion: v1
kind: ConfigMap
metadata:
  name: bolts
  labels:
    example.com/kind: Item
data:
  config: |
    description: M6, zinc-plated
    quantity: 250
