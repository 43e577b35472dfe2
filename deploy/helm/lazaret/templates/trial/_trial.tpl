{{/* Not empty if the trial brings its own certificate, without which the console is not served. */}}
{{- define "lazaret.hasTrialTls" -}}
{{- if and (.Values.trial).enabled (not (.Values.config.auth).tls) (not (.Values.config.api).proxy) }}true{{ end -}}
{{- end -}}

{{/* Takes the root context and the config, to which it adds what is not set. */}}
{{- define "lazaret.addTrialConfig" -}}
{{- $root := first . }}
{{- $config := last . }}
{{- include "lazaret.setDefault" (list $config (list "api" "enabled") true) }}
{{- include "lazaret.setDefault" (list $config (list "api" "temporalUi") "http://localhost:8233") }}
{{- if include "lazaret.hasTrialTls" $root }}
{{- include "lazaret.setDefault" (list $config (list "auth" "tls") (dict "certFile" "/etc/lazaret/trial-tls/tls.crt" "keyFile" "/etc/lazaret/trial-tls/tls.key")) }}
{{- end }}
{{- /* An action that names no provider changes only some keys of the built-in one, which here is the Job. */}}
{{- $written := (($config.remediation).actions).reboot | default dict }}
{{- if not (or $written.provider $written.template) }}
{{- range $key, $value := include "lazaret.rebootJob" $root | fromYaml }}
{{- include "lazaret.setDefault" (list $config (list "remediation" "actions" "reboot" $key) $value) }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "lazaret.rebootJob" -}}
provider: job
effect: reboot
timeout: 20m
template:
  spec:
    template:
      spec:
        hostPID: true
        automountServiceAccountToken: false
        imagePullSecrets: {{ include "lazaret.pullSecrets" . }}
        containers:
          - name: reboot
            image: {{ include "lazaret.image" . | quote }}
            imagePullPolicy: {{ .Values.image.pullPolicy }}
            securityContext: { privileged: true, runAsUser: 0, runAsGroup: 0 }
            env:
              - { name: OLD_BOOT_ID, value: '{{ "{{ bootId }}" }}' }
              - { name: PATH, value: '/usr/bin:/bin' }
            command:
              - sh
              - -ec
              - |
                test -n "$OLD_BOOT_ID"
                # A kubelet may start the container again after the reboot.
                [ "$(cat /proc/sys/kernel/random/boot_id)" = "$OLD_BOOT_ID" ] || exit 0
                nsenter -t 1 -m -p -- systemctl reboot
                sleep 600
                exit 1
{{- end -}}

{{/* Without its servers `serve` exits, and Kubernetes would wait longer and longer to start it again. */}}
{{- define "lazaret.awaitTrialServers" -}}
{{- $name := include "lazaret.name" . -}}
initContainers:
  - name: await-servers
    image: {{ include "lazaret.image" . | quote }}
    imagePullPolicy: {{ .Values.image.pullPolicy }}
    command:
      - sh
      - -c
      - until nc -w 2 {{ $name }}-mongodb 27017 -e true && nc -w 2 {{ $name }}-temporal 7233 -e true; do sleep 2; done
    {{- include "lazaret.confined" . | nindent 4 }}
    resources: {{ toJson .Values.ingest.resources }}
{{- end -}}
