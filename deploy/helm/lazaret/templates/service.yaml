apiVersion: v1
kind: Service
metadata:
  {{- include "lazaret.namespacedMetadata" (list . "ingest") | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "lazaret.selector" (list . "ingest") | nindent 4 }}
  ports:
    - { name: http, port: 8080, targetPort: http }
    - { name: grpc, port: 50051, targetPort: grpc }
