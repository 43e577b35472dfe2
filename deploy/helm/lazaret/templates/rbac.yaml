{{- $name := include "lazaret.name" . }}
{{- $workspace := (.Values.config.kubernetes).namespace | default .Release.Namespace }}
{{- $rights := include "lazaret.repairRights" . | fromJson }}
{{ include "lazaret.account" (list . "ingest") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "lazaret.metadata" (list . "ingest") | nindent 2 }}
rules:
  # Who a sender is.
  - { apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create] }
  {{- if .Values.config.overrides }}
  # An override may go by the Node that an event is about.
  - { apiGroups: [''], resources: [nodes], verbs: [get, list, watch] }
  {{- end }}
---
{{ include "lazaret.account" (list . "worker") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "lazaret.metadata" (list . "worker") | nindent 2 }}
rules:
  # Cordons, taints and labels.
  - { apiGroups: [''], resources: [nodes], verbs: [get, list, watch, patch] }
  # A condition for each failing check.
  - { apiGroups: [''], resources: [nodes/status], verbs: [patch] }
  - { apiGroups: [''], resources: [pods], verbs: [list] }
  {{- if include "lazaret.isOnOrUnset" (.Values.config.drain).enabled }}
  # Drains. A notice is an annotation on the pod.
  - { apiGroups: [''], resources: [pods], verbs: [watch, patch, delete] }
  - { apiGroups: [''], resources: [pods/eviction], verbs: [create] }
  # A pod that is deleted gets the DisruptionTarget condition, as an evicted one does.
  - { apiGroups: [''], resources: [pods/status], verbs: [patch] }
  # To tell which of a node's volumes belong to pods that stay.
  - { apiGroups: [''], resources: [persistentvolumeclaims, persistentvolumes], verbs: [get] }
  {{- end }}
  - { apiGroups: [''], resources: [events], verbs: [create] }
  # Who asks for a node's status, or calls the API.
  - { apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create] }
  {{- if include "lazaret.hasApi" . }}
  # Which role they have there.
  - { apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create] }
  # What an eviction costs a job, for a maintenance's preview.
  - { apiGroups: [batch], resources: [jobs], verbs: [get] }
  - { apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [get] }
  - { apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get] }
  {{- end }}
  {{- if toJson $rights.resources | contains `"janitor.dgxc.nvidia.com"` }}
  # Who holds the janitor's lock on a node.
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list] }
  {{- end }}
  {{- range $rights.resources }}
  - { apiGroups: [{{ .apiGroup | quote }}], resources: {{ toJson .resources }}, verbs: [create, get, list, watch, delete] }
  {{- end }}
  {{- range $rights.templates }}
  - { apiGroups: [{{ .apiGroup | quote }}], resources: [{{ printf "%stemplates" .remediation | quote }}], verbs: [get] }
  - { apiGroups: [{{ .apiGroup | quote }}], resources: [{{ include "lazaret.plural" .remediation | quote }}], verbs: [create, get, list, patch, delete] }
  {{- end }}
  {{- if $rights.karpenter }}
  - { apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [list, patch, delete] }
  {{- end }}
  {{- range $rights.extraRules }}
  - {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "lazaret.metadata" (list . "worker") | nindent 2 }}
  namespace: {{ $workspace | quote }}
rules:
  # The mirrors of the breaker and of the database's counter. Kubernetes cannot limit `create` to a name.
  - { apiGroups: [''], resources: [configmaps], verbs: [create] }
  - { apiGroups: [''], resources: [configmaps], resourceNames: [circuit-breaker, lazaret-database], verbs: [get, patch] }
  {{- if $rights.jobs }}
  - { apiGroups: [batch], resources: [jobs], verbs: [create, get, list, delete] }
  # Why a Job has no pod.
  - { apiGroups: [''], resources: [events], verbs: [list] }
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "lazaret.metadata" (list . "worker") | nindent 2 }}
  namespace: {{ $workspace | quote }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-worker }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}-worker, namespace: {{ .Release.Namespace | quote }} }
{{- if .Values.config.nodeEvents }}
{{- $reader := include "lazaret.metadata" (list . "node-events") }}
---
# Kubernetes keeps the Events about Nodes in this namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- $reader | nindent 2 }}
  namespace: default
rules:
  - { apiGroups: [''], resources: [events], verbs: [list, watch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- $reader | nindent 2 }}
  namespace: default
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-node-events }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}-worker, namespace: {{ .Release.Namespace | quote }} }
{{- end }}
