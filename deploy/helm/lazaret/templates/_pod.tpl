{{/* Takes the root context and a component. */}}
{{- define "lazaret.selector" -}}
app.kubernetes.io/name: lazaret
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{/* What every pod's spec has. */}}
{{- define "lazaret.pod" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile: { type: RuntimeDefault }
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $key := list "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- with get $.Values $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
volumes:
  - name: config
    configMap: { name: {{ include "lazaret.name" . }}-config }
  {{- range $index, $name := .Values.mountSecrets }}
  - name: secret-{{ $index }}
    secret: { secretName: {{ quote $name }}, defaultMode: 0440 }
  {{- end }}
  {{- with include "lazaret.theirSecretName" . }}
  - name: nvsentinel
    secret: { secretName: {{ quote . }}, defaultMode: 0440 }
  {{- end }}
  {{- range .Values.extraVolumes }}
  - {{ toJson . }}
  {{- end }}
{{- end -}}

{{/* What every container has. With LAZARET_CONFIG set, `kubectl exec ... -- lazaret status` needs no options. */}}
{{- define "lazaret.container" -}}
image: {{ printf "%s:%v" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
env:
  - { name: LAZARET_CONFIG, value: /etc/lazaret/config/lazaret.yaml }
  {{- range .Values.extraEnv }}
  - {{ toJson . }}
  {{- end }}
volumeMounts:
  # A whole folder, since Kubernetes never updates a subPath.
  - { name: config, mountPath: /etc/lazaret/config, readOnly: true }
  {{- range $index, $name := .Values.mountSecrets }}
  - { name: secret-{{ $index }}, mountPath: {{ printf "/etc/lazaret/secrets/%s" $name | quote }}, readOnly: true }
  {{- end }}
  {{- if include "lazaret.theirSecretName" . }}
  - { name: nvsentinel, mountPath: /etc/lazaret/nvsentinel, readOnly: true }
  {{- end }}
  {{- range .Values.extraVolumeMounts }}
  - {{ toJson . }}
  {{- end }}
{{- end -}}

{{- define "lazaret.scheme" -}}
{{ if dig "auth" "tls" "" .Values.config }}https{{ else }}http{{ end }}
{{- end -}}
