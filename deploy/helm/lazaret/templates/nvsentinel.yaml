{{- $nvsentinel := .Values.nvsentinel }}
{{- with include "lazaret.theirCertificate" . }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "lazaret.namespacedMetadata" (list $ "nvsentinel") | nindent 2 }}
data: {{ . }}
{{- end }}
{{- if and $nvsentinel.store.enabled $nvsentinel.store.networkPolicy (ne $nvsentinel.namespace .Release.Namespace) }}
---
# Theirs admits only their own namespace to MongoDB. Policies add up.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "lazaret.metadata" (list . "store") | nindent 2 }}
  namespace: {{ quote $nvsentinel.namespace }}
spec:
  podSelector:
    matchLabels:
      {{- if eq $nvsentinel.store.flavor "percona" }}
      app.kubernetes.io/name: percona-server-mongodb
      {{- else }}
      app.kubernetes.io/name: mongodb
      app.kubernetes.io/component: mongodb
      {{- end }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: 27017, protocol: TCP }]
      from:
        {{- range $role := list "ingest" "worker" "doctor" }}
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: {{ quote $.Release.Namespace }} }
          podSelector:
            matchLabels: {{- include "lazaret.selector" (list $ $role) | nindent 14 }}
        {{- end }}
        # Their own pods stay admitted, also where their policy does not select MongoDB.
        - podSelector: {}
{{- end }}
{{- if and $nvsentinel.store.enabled $nvsentinel.store.networkPolicy (eq $nvsentinel.namespace .Release.Namespace) }}
{{- range $role := list "ingest" "worker" }}
---
# Their policy `metrics-access` closes the other ports of every pod in their namespace.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "lazaret.namespacedMetadata" (list $ $role) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "lazaret.selector" (list $ $role) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: 8080, protocol: TCP }, { port: 50051, protocol: TCP }]
{{- end }}
{{- end }}
