{{- range $role := list "ingest" "worker" }}
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "lazaret.name" $ }}-doctor-{{ $role }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "lazaret.selector" (list $ "doctor") | nindent 4 }}
  annotations: {{ merge (dict "helm.sh/hook" "test") ($.Values.podAnnotations | default dict) | toJson }}
spec:
  serviceAccountName: {{ include "lazaret.name" $ }}-{{ $role }}
  restartPolicy: Never
  {{- include "lazaret.pod" $ | nindent 2 }}
  containers:
    - name: lazaret
      args: [doctor, --role, {{ $role }}]
      {{- include "lazaret.container" $ | nindent 6 }}
      {{- include "lazaret.connections" $ | nindent 6 }}
      resources: {{ toJson $.Values.ingest.resources }}
{{- end }}
