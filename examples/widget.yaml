apiVersion: bench.example.com/v1
kind: Widget
metadata:
  name: small
spec:
  size: 3
  message: hello
