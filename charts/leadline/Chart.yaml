apiVersion: v2
name: leadline
description: A fair, fast Kubernetes controller for clusters that many teams share
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
keywords: [operator, multi-tenancy, submarine, openyurt, yunikorn]
