{{/* Takes the root context and a component. */}}
{{- define "lazaret.selector" -}}
app.kubernetes.io/name: lazaret
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "lazaret.pullSecrets" -}}
{{- $secrets := list }}
{{- range .Values.image.pullSecrets }}{{ $secrets = append $secrets (dict "name" .) }}{{ end }}
{{- toJson $secrets }}
{{- end -}}

{{/* What the spec of every pod but the agent's has. */}}
{{- define "lazaret.anyPod" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile: { type: RuntimeDefault }
imagePullSecrets: {{ include "lazaret.pullSecrets" . }}
{{- range $key := list "nodeSelector" "priorityClassName" }}
{{- with get $.Values $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
# It must be able to start on a node that Lazaret has quarantined, or that node might never be released.
tolerations:
  - { key: node.kubernetes.io/unschedulable, operator: Exists, effect: NoSchedule }
  {{- range (.Values.config.quarantine).ruleSets }}
  {{- with (.taint).key }}
  - { key: {{ quote . }}, operator: Exists }
  {{- end }}
  {{- end }}
  {{- range .Values.tolerations }}
  - {{ toJson . }}
  {{- end }}
{{- /* A drained node is the emptiest, so the scheduler would otherwise like it best. */}}
{{- $inService := dict "matchExpressions" (list (dict "key" "dgxc.nvidia.com/nvsentinel-state" "operator" "DoesNotExist")) }}
{{- $affinity := deepCopy (.Values.affinity | default dict) }}
{{- $ofNodes := $affinity.nodeAffinity | default dict }}
{{- $key := "preferredDuringSchedulingIgnoredDuringExecution" }}
{{- $_ := set $ofNodes $key (append (get $ofNodes $key | default list) (dict "weight" 100 "preference" $inService)) }}
affinity: {{ set $affinity "nodeAffinity" $ofNodes | toJson }}
{{- end -}}

{{- define "lazaret.confined" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end -}}

{{/* What the spec of a pod that reads the config has. */}}
{{- define "lazaret.pod" -}}
{{ include "lazaret.anyPod" . }}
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
  {{- if include "lazaret.hasTrialTls" . }}
  - name: trial-tls
    secret: { secretName: {{ include "lazaret.name" . }}-trial-tls, defaultMode: 0440 }
  {{- end }}
  {{- range .Values.extraVolumes }}
  - {{ toJson . }}
  {{- end }}
{{- end -}}

{{/* What its container has. With LAZARET_CONFIG set, `kubectl exec ... -- lazaret status` needs no options. */}}
{{- define "lazaret.container" -}}
image: {{ include "lazaret.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{ include "lazaret.confined" . }}
env:
  - { name: LAZARET_CONFIG, value: /etc/lazaret/config/lazaret.yaml }
  {{- if include "lazaret.hasTrialTls" . }}
  - { name: NODE_EXTRA_CA_CERTS, value: /etc/lazaret/trial-tls/ca.crt }
  {{- end }}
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
  {{- if include "lazaret.hasTrialTls" . }}
  - { name: trial-tls, mountPath: /etc/lazaret/trial-tls, readOnly: true }
  {{- end }}
  {{- range .Values.extraVolumeMounts }}
  - {{ toJson . }}
  {{- end }}
{{- end -}}

{{/* For a container that needs Temporal and MongoDB. Of two Secrets, the later wins. */}}
{{- define "lazaret.connections" -}}
{{- $isTrial := eq (.Values.trial).enabled true }}
{{- $sources := list }}
{{- with .Values.connectionSecret }}
{{- $sources = append $sources (dict "secretRef" (dict "name" . "optional" $isTrial)) }}
{{- end }}
{{- if $isTrial }}
{{- $sources = append $sources (dict "secretRef" (dict "name" (printf "%s-trial" (include "lazaret.name" .)))) }}
{{- end -}}
envFrom: {{ toJson $sources }}
{{- end -}}
