{{- /* Bind these to the accounts of your operators. They give no right in the cluster itself. */}}
{{- range $role, $verbs := dict "viewer" (list "view") "operator" (list "view" "operate") "admin" (list "view" "operate" "administer") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "lazaret.metadata" (list $ $role) | nindent 2 }}
rules:
  - { apiGroups: [lazaret.dev], resources: [fleet], verbs: {{ toJson $verbs }} }
{{- end }}
{{- if include "lazaret.hasApi" . }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "lazaret.namespacedMetadata" (list . "api") | nindent 2 }}
  annotations: {{ toJson .Values.apiService.annotations }}
spec:
  type: {{ .Values.apiService.type }}
  selector: {{- include "lazaret.selector" (list . "worker") | nindent 4 }}
  ports:
    - { name: http, port: 8080, targetPort: http }
{{- end }}
