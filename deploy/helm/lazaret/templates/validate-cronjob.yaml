{{- if .Values.validate.enabled }}
{{- $component := list . "validate" }}
{{- $name := include "lazaret.name" . }}
{{- $values := deepCopy .Values }}
{{- $args := list "validate" "--require-summary" }}
{{- if .Values.validate.emitEvents }}
{{- $url := printf "%s://%s-ingest.%s.svc:8080" (include "lazaret.scheme" .) $name .Release.Namespace }}
{{- $args = concat $args (list "--emit-events" "--url" $url "--token-file" "/etc/lazaret/token/token") }}
{{- $token := dict "serviceAccountToken" (dict "audience" (include "lazaret.audience" .) "path" "token") }}
{{- $_ := append $values.extraVolumes (dict "name" "token" "projected" (dict "sources" (list $token))) | set $values "extraVolumes" }}
{{- $_ = append $values.extraVolumeMounts (dict "name" "token" "mountPath" "/etc/lazaret/token" "readOnly" true) | set $values "extraVolumeMounts" }}
{{- if and ((.Values.config.auth).mode | toString | trim | lower | eq "token") (not ((.Values.config.auth).serviceAccounts).anyNode) }}
{{- fail (printf "validate.emitEvents needs %s/%s-validate in config.auth.serviceAccounts.anyNode" .Release.Namespace $name) }}
{{- end }}
{{- end }}
{{- $context := dict "Values" $values "Release" .Release "Chart" .Chart "Files" .Files }}
apiVersion: batch/v1
kind: CronJob
metadata: {{- include "lazaret.namespacedMetadata" $component | nindent 2 }}
spec:
  schedule: {{ .Values.validate.schedule | quote }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 3600
      # Status 3 is a verdict of not ready that was published, and 2 a wrong config. A retry would change neither.
      podFailurePolicy:
        rules:
          - action: FailJob
            onExitCodes: { operator: In, values: [2, 3] }
      template:
        metadata:
          labels: {{- include "lazaret.selector" $component | nindent 12 }}
          annotations: {{ toJson .Values.podAnnotations }}
        spec:
          serviceAccountName: {{ $name }}-validate
          restartPolicy: Never
          # Time to remove the probe's pods.
          terminationGracePeriodSeconds: 45
          {{- include "lazaret.pod" $context | nindent 10 }}
          containers:
            - name: lazaret
              args: {{ toJson $args }}
              {{- include "lazaret.container" $context | nindent 14 }}
              {{- with .Values.connectionSecret }}
              # The config is checked as a whole, and may need values from here.
              envFrom:
                - secretRef: { name: {{ quote . }}, optional: true }
              {{- end }}
              resources: {{ toJson .Values.validate.resources }}
{{- end }}
