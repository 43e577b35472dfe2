{{/* The config that the pods get, as JSON: `config`, with what follows from the other values. */}}
{{- define "lazaret.config" -}}
{{- $config := deepCopy .Values.config }}
{{- $_ := set $config "listen" (merge (dict "http" "0.0.0.0:8080" "grpc" "0.0.0.0:50051") ($config.listen | default dict)) }}
{{- if (.Values.trial).enabled }}{{ include "lazaret.addTrialConfig" (list . $config) }}{{ end }}

{{- if .Values.nvsentinel.store.enabled }}
{{- $theirs := dict "store" (include "lazaret.theirStore" . | fromYaml) }}
{{- $_ = set $config "nvsentinel" (mergeOverwrite $theirs ($config.nvsentinel | default dict)) }}
{{- end }}

{{- if and (include "lazaret.hasAgent" .) (eq (($config.auth).mode | toString | trim | lower) "token") }}
{{- $accounts := $config.auth.serviceAccounts | default dict }}
{{- $trusted := kindIs "slice" $accounts.ownNode | ternary $accounts.ownNode (list "nvsentinel/*") }}
{{- $_ = set $accounts "ownNode" (append $trusted (printf "%s/%s-agent" .Release.Namespace (include "lazaret.name" .))) }}
{{- $_ = set $config.auth "serviceAccounts" $accounts }}
{{- end }}

{{- $lifelines := ($config.drain).lifelines | default list }}
{{- range $component := concat (list "ingest" "worker") (ternary (list "mongodb" "temporal") list (eq (.Values.trial).enabled true)) }}
{{- $selector := dict "matchLabels" (include "lazaret.selector" (list $ $component) | fromYaml) }}
{{- $name := printf "%s-%s" (include "lazaret.name" $) $component }}
{{- $lifelines = append $lifelines (dict "name" $name "namespace" $.Release.Namespace "podSelector" $selector) }}
{{- end }}
{{- $_ = set $config "drain" (set ($config.drain | default dict) "lifelines" $lifelines) }}
{{- toJson $config }}
{{- end -}}

{{/* Takes a mapping, a path of keys and a value, which it sets unless the mapping has one there. */}}
{{- define "lazaret.setDefault" -}}
{{- $mapping := index . 0 }}
{{- range $key := initial (index . 1) }}
{{- $mapping = get (set $mapping $key (get $mapping $key | default dict)) $key }}
{{- end }}
{{- $key := last (index . 1) }}
{{- if kindIs "invalid" (index $mapping $key) }}{{ $_ := set $mapping $key (index . 2) }}{{ end }}
{{- end -}}
