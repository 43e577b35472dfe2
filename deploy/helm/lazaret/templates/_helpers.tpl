{{/* Short enough to leave room for a suffix. */}}
{{- define "lazaret.name" -}}
{{- ternary .Release.Name (printf "%s-lazaret" .Release.Name) (contains "lazaret" .Release.Name) | trunc 40 | trimSuffix "-" -}}
{{- end -}}

{{- define "lazaret.labels" -}}
app.kubernetes.io/name: lazaret
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* Takes the root context and a suffix. */}}
{{- define "lazaret.metadata" -}}
{{- $root := first . -}}
name: {{ include "lazaret.name" $root }}-{{ last . }}
labels: {{- include "lazaret.labels" $root | nindent 2 }}
{{- end -}}

{{- define "lazaret.namespacedMetadata" -}}
{{ include "lazaret.metadata" . }}
namespace: {{ (first .).Release.Namespace | quote }}
{{- end -}}

{{/* Takes the root context and a role. Binds the ClusterRole of that name to the service account of that name. */}}
{{- define "lazaret.account" -}}
{{- $root := first . -}}
{{- $name := printf "%s-%s" (include "lazaret.name" $root) (last .) -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "lazaret.namespacedMetadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "lazaret.metadata" . | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ $root.Release.Namespace | quote }} }
{{- end -}}

{{/* Not empty if a flag of the config is on, in any spelling that Lazaret takes. */}}
{{- define "lazaret.isOn" -}}
{{- if has (toString . | trim | lower) (list "true" "yes" "on" "1") }}true{{ end -}}
{{- end -}}

{{/* The same for a flag that is on by default. */}}
{{- define "lazaret.isOnOrUnset" -}}
{{- if kindIs "invalid" . }}true{{ else }}{{ include "lazaret.isOn" . }}{{ end -}}
{{- end -}}

{{- define "lazaret.hasApi" -}}
{{- include "lazaret.isOn" ((include "lazaret.config" . | fromJson).api).enabled -}}
{{- end -}}

{{- define "lazaret.hasAgent" -}}
{{- $enabled := (.Values.agent).enabled -}}
{{- if ternary $enabled (.Values.trial).enabled (kindIs "bool" $enabled) }}true{{ end -}}
{{- end -}}

{{- define "lazaret.image" -}}
{{- printf "%s:%v" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) -}}
{{- end -}}

{{- define "lazaret.scheme" -}}
{{- if ((include "lazaret.config" . | fromJson).auth).tls }}https{{ else }}http{{ end -}}
{{- end -}}

{{/* The audience of the tokens that this release's own senders show. */}}
{{- define "lazaret.audience" -}}
{{- ((.Values.config.auth).serviceAccounts).audiences | default (list "lazaret") | first -}}
{{- end -}}
