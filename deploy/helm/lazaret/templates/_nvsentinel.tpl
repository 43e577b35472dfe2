{{/* What Lazaret's config says of their store, unless `config` says otherwise. */}}
{{- define "lazaret.theirStore" -}}
{{- $nvsentinel := .Values.nvsentinel -}}
{{- /* Their certificates have only these names, in full. */ -}}
{{- $service := get (dict "bitnami" "mongodb-headless" "percona" "mongodb-rs0") $nvsentinel.store.flavor -}}
uri: mongodb://{{ $service }}.{{ $nvsentinel.namespace }}.svc.cluster.local:27017/?replicaSet=rs0
{{- if $nvsentinel.store.certificateSecret }}
tls:
  certFile: /etc/lazaret/nvsentinel/tls.crt
  keyFile: /etc/lazaret/nvsentinel/tls.key
  caFile: /etc/lazaret/nvsentinel/ca.crt
{{- end }}
{{- end -}}

{{/* A pod mounts Secrets of its own namespace alone. Gives the data to copy, if it is in another that Helm can read. */}}
{{- define "lazaret.theirCertificate" -}}
{{- $nvsentinel := .Values.nvsentinel -}}
{{- if and $nvsentinel.store.enabled $nvsentinel.store.certificateSecret (ne $nvsentinel.namespace .Release.Namespace) -}}
{{- /* One that is here already is kept current by someone else. */ -}}
{{- if not (lookup "v1" "Secret" .Release.Namespace $nvsentinel.store.certificateSecret) -}}
{{- with (lookup "v1" "Secret" $nvsentinel.namespace $nvsentinel.store.certificateSecret).data -}}
{{ toJson . }}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{/* The Secret to mount, if any. */}}
{{- define "lazaret.theirSecretName" -}}
{{- if include "lazaret.theirCertificate" . -}}
{{ include "lazaret.name" . }}-nvsentinel
{{- else if .Values.nvsentinel.store.enabled -}}
{{ .Values.nvsentinel.store.certificateSecret }}
{{- end -}}
{{- end -}}
