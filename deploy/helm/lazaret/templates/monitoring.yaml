{{- $metadata := include "lazaret.namespacedMetadata" (list . "monitoring") | fromYaml }}
{{- if .Values.monitoring.operator }}
{{- $selected := merge (dict "labels" (deepCopy .Values.monitoring.labels)) $metadata }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{ toJson $selected }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: lazaret
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
  podMetricsEndpoints:
    - port: http
      scheme: {{ include "lazaret.scheme" . }}
      {{- if eq (include "lazaret.scheme" .) "https" }}
      tlsConfig: {{ required "with config.auth.tls, monitoring.tlsConfig must tell Prometheus what to trust" .Values.monitoring.tlsConfig | toJson }}
      {{- end }}
      relabelings:
        - { action: replace, targetLabel: job, replacement: lazaret }
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ toJson $selected }}
spec: {{ .Files.Get "monitoring/alerts.yaml" | fromYaml | toJson }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{ merge (dict "labels" (dict "grafana_dashboard" "1")) $metadata | toJson }}
data:
  lazaret.json: {{ .Files.Get "monitoring/dashboard.json" | toJson }}
{{- end }}
