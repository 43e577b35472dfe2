{{- $listen := dict "http" "0.0.0.0:8080" "grpc" "0.0.0.0:50051" }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "lazaret.namespacedMetadata" (list . "config") | nindent 2 }}
data:
  lazaret.yaml: |
    {{- mergeOverwrite (deepCopy .Values.config) (dict "listen" $listen) | toYaml | nindent 4 }}
