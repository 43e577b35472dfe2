{{- if include "lazaret.hasAgent" . }}
{{- $name := include "lazaret.name" . }}
{{- $component := list . "agent" }}
{{- $agent := .Values.agent }}
{{- $caSecret := $agent.caSecret | default (include "lazaret.hasTrialTls" . | empty | ternary "" (printf "%s-trial-ca" $name)) }}
{{- $config := pick .Values.config "agent" }}
# It has no role. Its token is good for Lazaret alone, and there for its own node.
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "lazaret.namespacedMetadata" $component | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "lazaret.namespacedMetadata" $component | nindent 2 }}
data:
  agent.yaml: |
    {{- toYaml $config | nindent 4 }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {{- include "lazaret.namespacedMetadata" $component | nindent 2 }}
spec:
  updateStrategy:
    rollingUpdate: { maxUnavailable: 10% }
  selector:
    matchLabels: {{- include "lazaret.selector" $component | nindent 6 }}
  template:
    metadata:
      labels: {{- include "lazaret.selector" $component | nindent 8 }}
      annotations:
        lazaret.dev/start-up-config: {{ toJson $config | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ $name }}-agent
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ include "lazaret.pullSecrets" . }}
      {{- range $key := list "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $agent $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: agent
          image: {{ include "lazaret.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - agent
            - {{ printf "--url=%s" ($agent.url | default (printf "%s://%s-ingest.%s.svc:8080" (include "lazaret.scheme" .) $name .Release.Namespace)) | quote }}
            - --node=$(NODE_NAME)
            - --token-file=/var/run/secrets/lazaret/token
            - --sysfs=/host/sys
            {{- if $config }}
            - --config=/etc/lazaret/config/agent.yaml
            {{- end }}
            {{- if $caSecret }}
            - --ca-file=/etc/lazaret/ca/ca.crt
            {{- end }}
            {{- range $agent.driverRoots }}
            - {{ printf "--driver-root=%s" (clean (printf "/host/root/%s" .)) | quote }}
            {{- end }}
            {{- if $agent.relay.enabled }}
            - {{ printf "--relay=/host/relay/%s" (base $agent.relay.socket) | quote }}
            {{- end }}
            {{- range $agent.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - { name: NODE_NAME, valueFrom: { fieldRef: { fieldPath: spec.nodeName } } }
          securityContext:
            # Kubernetes has no narrower way to let a container open a device, and only root may read the kernel log.
            privileged: true
            runAsUser: 0
            runAsGroup: 0
            readOnlyRootFilesystem: true
          resources: {{ toJson $agent.resources }}
          volumeMounts:
            - { name: kmsg, mountPath: /dev/kmsg, readOnly: true }
            - { name: sys, mountPath: /host/sys, readOnly: true }
            - { name: state, mountPath: /var/lib/lazaret }
            - { name: token, mountPath: /var/run/secrets/lazaret, readOnly: true }
            - { name: config, mountPath: /etc/lazaret/config, readOnly: true }
            {{- if $caSecret }}
            - { name: ca, mountPath: /etc/lazaret/ca, readOnly: true }
            {{- end }}
            {{- if $agent.driverRoots }}
            # The GPU Operator mounts the driver after this pod has started.
            - { name: root, mountPath: /host/root, readOnly: true, mountPropagation: HostToContainer }
            {{- end }}
            {{- if $agent.relay.enabled }}
            - { name: relay, mountPath: /host/relay }
            {{- end }}
      volumes:
        - { name: kmsg, hostPath: { path: /dev/kmsg, type: CharDevice } }
        - { name: sys, hostPath: { path: /sys, type: Directory } }
        # It must outlast a reboot, which the agent knows by the boot ID that it has kept here.
        - { name: state, hostPath: { path: {{ quote $agent.stateDir }}, type: DirectoryOrCreate } }
        - name: token
          projected:
            sources:
              - serviceAccountToken:
                  path: token
                  audience: {{ include "lazaret.audience" . | quote }}
                  expirationSeconds: 3600
        - { name: config, configMap: { name: {{ $name }}-agent } }
        {{- with $caSecret }}
        - { name: ca, secret: { secretName: {{ quote . }}, items: [{ key: ca.crt, path: ca.crt }] } }
        {{- end }}
        {{- if $agent.driverRoots }}
        - { name: root, hostPath: { path: /, type: Directory } }
        {{- end }}
        {{- if $agent.relay.enabled }}
        - { name: relay, hostPath: { path: {{ dir $agent.relay.socket | quote }}, type: DirectoryOrCreate } }
        {{- end }}
{{- end }}
