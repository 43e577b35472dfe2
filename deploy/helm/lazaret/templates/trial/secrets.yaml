{{- if (.Values.trial).enabled }}
{{- $name := include "lazaret.name" . }}
{{- $namespace := .Release.Namespace }}
{{- /* An upgrade keeps what the running pods know. */}}
{{- $kept := (lookup "v1" "Secret" $namespace (printf "%s-trial" $name)).data }}
{{- $key := ($kept).MONGODB_KEY | default "" | b64dec | default (randAlphaNum 48) }}
apiVersion: v1
kind: Secret
metadata: {{- include "lazaret.namespacedMetadata" (list . "trial") | nindent 2 }}
data:
  MONGODB_KEY: {{ b64enc $key }}
  MONGODB_URI: {{ printf "mongodb://__system:%s@%s-mongodb:27017/?authSource=local" $key $name | b64enc }}
  TEMPORAL_ADDRESS: {{ printf "%s-temporal:7233" $name | b64enc }}
{{- if include "lazaret.hasTrialTls" . }}
{{- $tls := (lookup "v1" "Secret" $namespace (printf "%s-trial-tls" $name)).data }}
{{- if not $tls }}
{{- $authority := genCA (printf "authority of %s" $name) 3650 }}
{{- $hosts := list "localhost" (printf "%s-ingest.%s.svc" $name $namespace) (printf "%s-api.%s.svc" $name $namespace) }}
{{- $signed := genSignedCert $name (list "127.0.0.1") $hosts 825 $authority }}
{{- $tls = dict "tls.crt" (b64enc $signed.Cert) "tls.key" (b64enc $signed.Key) "ca.crt" (b64enc $authority.Cert) }}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "lazaret.namespacedMetadata" (list . "trial-tls") | nindent 2 }}
type: kubernetes.io/tls
data: {{ toJson $tls }}
---
# Apart from the key, since every node may read what its agent mounts.
apiVersion: v1
kind: Secret
metadata: {{- include "lazaret.namespacedMetadata" (list . "trial-ca") | nindent 2 }}
data: {{ pick $tls "ca.crt" | toJson }}
{{- end }}
---
# Whoever may make a token for it is an admin in the console.
{{ include "lazaret.account" (list . "admin") }}
{{- end }}
