apiVersion: example.com/v1
kind: Site
metadata:
  name: hello
spec:
  image: nginx:1.27
  replicas: 2
