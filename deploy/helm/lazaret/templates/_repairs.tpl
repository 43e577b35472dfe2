{{/* Takes a kind. A CRD may choose any plural, but nearly all follow English. */}}
{{- define "lazaret.plural" -}}
{{- $kind := regexReplaceAll "([^aeiou])y$" (lower .) "${1}ie" -}}
{{- regexReplaceAll "(s|x|z|ch|sh)$" $kind "${1}e" }}s
{{- end -}}

{{/* All that the config can ask of a provider, as a JSON list. */}}
{{- define "lazaret.tasks" -}}
{{- $config := include "lazaret.config" . | fromJson }}
{{- $tasks := list ($config.drain).external }}
{{- if include "lazaret.isOnOrUnset" ($config.remediation).enabled }}
{{- $actions := ($config.remediation).actions | default dict }}
{{- range $name, $kind := dict "reboot" "RebootNode" "gpu-reset" "GPUReset" "replace" "TerminateNode" }}
{{- if not (get $actions $name | default dict).provider }}
{{- include "lazaret.setDefault" (list $actions (list $name "template") (dict "apiVersion" "janitor.dgxc.nvidia.com/v1alpha1" "kind" $kind)) }}
{{- end }}
{{- end }}
{{- range $actions }}{{ $tasks = append $tasks . }}{{ end }}
{{- $tasks = concat $tasks (list ($config.remediation).collectLogs ($config.recovery).verify) }}
{{- end }}
{{- compact $tasks | toJson }}
{{- end -}}

{{/* The values under `rbac`, as JSON. Those that are not given follow from the config. */}}
{{- define "lazaret.repairRights" -}}
{{- $needed := dict "resources" list "templates" list "jobs" false "karpenter" false }}
{{- range include "lazaret.tasks" . | fromJsonArray }}
{{- $provider := .provider | default "resource" | toString | trim | lower }}
{{- $object := .templateRef | default .template | default dict }}
{{- $group := dir (toString $object.apiVersion) }}
{{- /* The right to create Kubernetes' own kinds everywhere is too great to give unasked. */}}
{{- $isCustom := and (regexMatch `\w\.\w` $group) (not (hasSuffix ".k8s.io" $group)) }}
{{- if and (eq $provider "resource") $isCustom }}
{{- $_ := append $needed.resources (dict "apiGroup" $group "resources" (list (include "lazaret.plural" $object.kind))) | uniq | set $needed "resources" }}
{{- else if and (eq $provider "template") $isCustom }}
{{- $_ := append $needed.templates (dict "apiGroup" $group "remediation" (trimSuffix "Template" $object.kind | lower)) | uniq | set $needed "templates" }}
{{- else if eq $provider "job" }}
{{- $_ := set $needed "jobs" true }}
{{- else if eq $provider "karpenter" }}
{{- $_ := set $needed "karpenter" true }}
{{- end }}
{{- end }}
{{- $rights := deepCopy (.Values.rbac | default dict) }}
{{- range $key, $value := $needed }}{{ include "lazaret.setDefault" (list $rights (list $key) $value) }}{{ end }}
{{- toJson $rights }}
{{- end -}}
