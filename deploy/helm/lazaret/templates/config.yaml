apiVersion: v1
kind: ConfigMap
metadata: {{- include "lazaret.namespacedMetadata" (list . "config") | nindent 2 }}
data:
  lazaret.yaml: |
    {{- include "lazaret.config" . | fromJson | toYaml | nindent 4 }}
