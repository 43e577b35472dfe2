apiVersion: v2
name: lazaret
description: Takes unhealthy Kubernetes nodes out of service, repairs them and brings them back.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.27.0-0'
