{{/* What this release still lacks, a line for each. */}}
{{- define "lazaret.missing" -}}
{{- $config := include "lazaret.config" . | fromJson }}
{{- $namespace := .Release.Namespace }}
{{- if eq .Values.image.repository "lazaret" }}
An image, unless every node has {{ include "lazaret.image" . }}. None is published: build one, and set image.repository.
{{- end }}

{{- if (.Values.trial).enabled }}
{{- $hasStorage := or .Values.trial.storage.className .Values.trial.storage.node }}
{{- if not $hasStorage }}
{{- range (lookup "storage.k8s.io/v1" "StorageClass" "" "").items }}
{{- $hasStorage = or $hasStorage (get (.metadata.annotations | default dict) "storageclass.kubernetes.io/is-default-class" | eq "true") }}
{{- end }}
{{- end }}
{{- if not $hasStorage }}
Volumes, since no default StorageClass was found. Set trial.storage.className, or trial.storage.node to use a node's disk.
{{- end }}
{{- $labels := ((lookup "v1" "Namespace" "" $namespace).metadata).labels | default dict }}
{{- if has (get $labels "pod-security.kubernetes.io/enforce") (list "baseline" "restricted") }}
The right to run the agent and the reboot Job: kubectl label namespace {{ $namespace }} pod-security.kubernetes.io/enforce=privileged --overwrite
{{- end }}
{{- else if and .Values.connectionSecret (not (lookup "v1" "Secret" $namespace .Values.connectionSecret)) }}
Temporal and MongoDB. Put TEMPORAL_ADDRESS and MONGODB_URI in the Secret {{ .Values.connectionSecret }}, or set trial.enabled=true.
{{- end }}

{{- if not (or (include "lazaret.hasAgent" .) ($config.nvsentinel).store $config.conditions $config.nodeEvents ($config.alertmanager).rules) }}
A monitor, unless yours send to the address below. Set agent.enabled=true to have faults found on each node.
{{- end }}

{{- $reboot := (($config.remediation).actions).reboot | default dict }}
{{- $needsJanitor := and (include "lazaret.isOnOrUnset" ($config.remediation).enabled) (not $reboot.provider) (not $reboot.template) }}
{{- if and $needsJanitor (not (.Capabilities.APIVersions.Has "janitor.dgxc.nvidia.com/v1alpha1")) }}
A way to reboot, since NVSentinel's janitor is not installed. Set config.remediation.actions.reboot, as examples/plain.yaml does.
{{- end }}

{{- if include "lazaret.hasApi" . }}
{{- if ne (($config.auth).mode | toString | trim | lower) "token" }}
Tokens, without which the API and the console are not served. Set config.auth.mode=token.
{{- else if not (or $config.auth.tls $config.api.proxy) }}
TLS, without which the API and the console are not served. Set config.auth.tls, or config.api.proxy if a proxy in front ends TLS.
{{- end }}
{{- end }}
{{- end -}}
