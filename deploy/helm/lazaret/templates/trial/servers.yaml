{{- /* With a key file, MongoDB lets in only those who know the key. No user is stored, so a new key opens an old volume. */}}
{{- define "lazaret.mongodb" -}}
command:
  - sh
  - -ec
  - |
    rm -f /tmp/key
    (umask 077 && echo "$MONGODB_KEY" >/tmp/key)
    exec mongod --dbpath /var/lib/trial --keyFile /tmp/key --bind_ip_all --nounixsocket --quiet \
      --wiredTigerCacheSizeGB 0.5 --setParameter diagnosticDataCollectionEnabled=false
env:
  - name: MONGODB_KEY
    valueFrom:
      secretKeyRef: { name: {{ include "lazaret.name" . }}-trial, key: MONGODB_KEY }
{{- end }}

{{- /* The UI has no password, so only `kubectl port-forward` reaches it. */}}
{{- define "lazaret.temporal" -}}
command: [temporal, server, start-dev]
args: [--ip=0.0.0.0, --ui-ip=127.0.0.1, --db-filename=/var/lib/trial/temporal.db, --sqlite-pragma=journal_mode=WAL]
env:
  - { name: HOME, value: /var/lib/trial }
{{- end }}

{{- if (.Values.trial).enabled }}
{{- $storage := .Values.trial.storage }}
{{- range $server, $port := dict "mongodb" 27017 "temporal" 7233 }}
{{- $component := list $ $server }}
{{- $values := get $.Values.trial $server }}
{{- $name := printf "%s-%s" (include "lazaret.name" $) $server }}
{{- $pod := include "lazaret.anyPod" $ | fromYaml }}
{{- with $storage.node }}
{{- $named := dict "matchFields" (list (dict "key" "metadata.name" "operator" "In" "values" (list .))) }}
{{- $_ := set $pod.affinity.nodeAffinity "requiredDuringSchedulingIgnoredDuringExecution" (dict "nodeSelectorTerms" (list $named)) }}
{{- end }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "lazaret.namespacedMetadata" $component | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ $name }}
  # Otherwise no upgrade replaces a pod that has never started.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "lazaret.selector" $component | nindent 6 }}
  template:
    metadata:
      labels: {{- include "lazaret.selector" $component | nindent 8 }}
      annotations: {{ toJson $.Values.podAnnotations }}
    spec:
      automountServiceAccountToken: false
      {{- toYaml $pod | nindent 6 }}
      {{- if $storage.node }}
      # Kubernetes leaves a folder of the host to root.
      initContainers:
        - name: own-data
          image: {{ quote $values.image }}
          command: [sh, -ec, 'chown 1000:1000 /var/lib/trial && chmod 700 /var/lib/trial']
          securityContext: { runAsNonRoot: false, runAsUser: 0 }
          resources: {{ toJson $values.resources }}
          volumeMounts: [{ name: data, mountPath: /var/lib/trial }]
      {{- end }}
      containers:
        - name: {{ $server }}
          image: {{ quote $values.image }}
          {{- include (printf "lazaret.%s" $server) $ | nindent 10 }}
          {{- include "lazaret.confined" $ | nindent 10 }}
          resources: {{ toJson $values.resources }}
          ports: [{ name: {{ $server }}, containerPort: {{ $port }} }]
          readinessProbe:
            tcpSocket: { port: {{ $server }} }
            timeoutSeconds: 3
          volumeMounts:
            - { name: data, mountPath: /var/lib/trial }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: tmp, emptyDir: {} }
        - name: data
          {{- if $storage.node }}
          hostPath: { path: {{ printf "/var/lib/lazaret-trial/%s/%s" $.Release.Namespace $name | quote }}, type: DirectoryOrCreate }
          {{- else }}
          persistentVolumeClaim: { claimName: {{ $name }} }
          {{- end }}
{{- if not $storage.node }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "lazaret.namespacedMetadata" $component | nindent 2 }}
  # Nodes stay quarantined after an uninstall, and this is what knows why.
  annotations: { helm.sh/resource-policy: keep }
spec:
  accessModes: [ReadWriteOnce]
  {{- with $storage.className }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: { storage: {{ quote $storage.size }} }
{{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "lazaret.namespacedMetadata" $component | nindent 2 }}
spec:
  selector: {{- include "lazaret.selector" $component | nindent 4 }}
  ports: [{ name: {{ $server }}, port: {{ $port }} }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "lazaret.namespacedMetadata" $component | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "lazaret.selector" $component | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: {{ $port }}, protocol: TCP }]
      from:
        {{- range $caller := list "ingest" "worker" "doctor" }}
        - podSelector:
            matchLabels: {{- include "lazaret.selector" (list $ $caller) | nindent 14 }}
        {{- end }}
{{- end }}
{{- end }}
