{{- $listen := dict "http" "0.0.0.0:8080" "grpc" "0.0.0.0:50051" }}
{{- $config := mergeOverwrite (deepCopy .Values.config) (dict "listen" $listen) }}
{{- if .Values.nvsentinel.store.enabled }}
{{- $theirs := dict "store" (include "lazaret.theirStore" . | fromYaml) }}
{{- $_ := set $config "nvsentinel" (mergeOverwrite $theirs ($config.nvsentinel | default dict)) }}
{{- end }}
{{- if and (.Values.agent).enabled (eq (dig "auth" "mode" "" $config | toString | lower) "token") }}
{{- $accounts := $config.auth.serviceAccounts | default dict }}
{{- $trusted := kindIs "slice" $accounts.ownNode | ternary $accounts.ownNode (list "nvsentinel/*") }}
{{- $_ := set $accounts "ownNode" (append $trusted (printf "%s/%s-agent" .Release.Namespace (include "lazaret.name" .))) }}
{{- $_ = set $config.auth "serviceAccounts" $accounts }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "lazaret.namespacedMetadata" (list . "config") | nindent 2 }}
data:
  lazaret.yaml: |
    {{- toYaml $config | nindent 4 }}
