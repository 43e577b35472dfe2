{{- $config := .Values.config }}
{{- $workspace := ($config.kubernetes).namespace | default .Release.Namespace }}
{{- $summary := (($config.validation).summary).name | default "cluster-validator-summary" }}
{{- $summaryNamespace := (($config.validation).summary).namespace | default $workspace }}
{{- $probeNamespace := (($config.validation).probe).namespace | default $workspace }}
{{- $probers := list }}
{{- if .Values.validate.enabled }}{{ $probers = append $probers "validate" }}{{ end }}
{{- if (($config.recovery).verify).provider | toString | trim | lower | eq "validator" }}{{ $probers = append $probers "worker" }}{{ end }}

{{- /* Takes the root context, a suffix, a namespace, accounts and rules. */}}
{{- define "lazaret.validationRole" }}
{{- $root := index . 0 }}
{{- $metadata := include "lazaret.metadata" (list $root (index . 1)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- $metadata | nindent 2 }}
  namespace: {{ index . 2 | quote }}
rules: {{ index . 4 | toJson }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- $metadata | nindent 2 }}
  namespace: {{ index . 2 | quote }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "lazaret.name" $root }}-{{ index . 1 }} }
subjects:
  {{- range index . 3 }}
  - { kind: ServiceAccount, name: {{ include "lazaret.name" $root }}-{{ . }}, namespace: {{ $root.Release.Namespace | quote }} }
  {{- end }}
{{- end }}

{{- /* Workers republish the summary as gauges. */}}
{{- $read := dict "apiGroups" (list "") "resources" (list "configmaps") "resourceNames" (list $summary "cluster-validator-metrics-reset") "verbs" (list "get") }}
{{- include "lazaret.validationRole" (list . "summary-reader" $summaryNamespace (list "worker") (list $read)) }}

{{- if $probers }}
{{- $rules := fromYamlArray `
- { apiGroups: [''], resources: [pods], verbs: [create, list, deletecollection] }
- { apiGroups: [''], resources: [events], verbs: [list] }
- { apiGroups: [apps], resources: [daemonsets], verbs: [create, list, deletecollection] }
- { apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create, list, deletecollection] }
` }}
{{- include "lazaret.validationRole" (list . "probe" $probeNamespace $probers $rules) }}
{{- end }}

{{- if .Values.validate.enabled }}
{{- /* Kubernetes cannot limit `create` to a name. */}}
{{- $create := dict "apiGroups" (list "") "resources" (list "configmaps") "verbs" (list "create") }}
{{- $patch := dict "apiGroups" (list "") "resources" (list "configmaps") "resourceNames" (list $summary) "verbs" (list "get" "patch") }}
{{- include "lazaret.validationRole" (list . "summary-writer" $summaryNamespace (list "validate") (list $create $patch)) }}
---
{{ include "lazaret.account" (list . "validate") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "lazaret.metadata" (list . "validate") | nindent 2 }}
rules:
  - { apiGroups: [''], resources: [nodes, namespaces], verbs: [get, list] }
  - { apiGroups: [''], resources: [pods, services], verbs: [list] }
  - { apiGroups: [apps], resources: [daemonsets, deployments, statefulsets], verbs: [list] }
  - { apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list] }
  - { apiGroups: [storage.k8s.io], resources: [storageclasses, csidrivers], verbs: [get, list] }
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways, httproutes, grpcroutes, tcproutes, tlsroutes, udproutes]
    verbs: [get, list]
{{- end }}
