{{- $scheme := include "lazaret.scheme" . | upper }}
{{- $readAtStart := pick (include "lazaret.config" . | fromJson) "listen" "auth" "api" "temporal" "mongodb" "kubernetes" "nvsentinel" "sweep" }}
{{- range $role := list "ingest" "worker" }}
{{- $component := list $ $role }}
{{- $values := get $.Values $role }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "lazaret.namespacedMetadata" $component | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: {{- include "lazaret.selector" $component | nindent 6 }}
  template:
    metadata:
      labels: {{- include "lazaret.selector" $component | nindent 8 }}
      annotations:
        # Other changes of the config are reloaded with no restart.
        lazaret.dev/start-up-config: {{ toJson $readAtStart | sha256sum | quote }}
        {{- with $.Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "lazaret.name" $ }}-{{ $role }}
      terminationGracePeriodSeconds: 45
      {{- include "lazaret.pod" $ | nindent 6 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "lazaret.selector" $component | nindent 14 }}
      {{- if ($.Values.trial).enabled }}
      {{- include "lazaret.awaitTrialServers" $ | nindent 6 }}
      {{- end }}
      containers:
        - name: lazaret
          args: [serve, --role, {{ $role }}]
          {{- include "lazaret.container" $ | nindent 10 }}
          {{- include "lazaret.connections" $ | nindent 10 }}
          resources: {{ toJson $values.resources }}
          ports:
            - { name: http, containerPort: 8080 }
            {{- if eq $role "ingest" }}
            - { name: grpc, containerPort: 50051 }
            {{- end }}
          startupProbe:
            httpGet: { path: /healthz, port: http, scheme: {{ $scheme }} }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: http, scheme: {{ $scheme }} }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http, scheme: {{ $scheme }} }
            periodSeconds: 5
            timeoutSeconds: 3
          {{- if eq $role "ingest" }}
          lifecycle:
            # The Service sends to a pod for a moment after it has begun to stop.
            preStop:
              exec: { command: [sleep, '5'] }
          {{- end }}
---
# Not minAvailable: with one replica that would keep Lazaret from draining its own node.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "lazaret.namespacedMetadata" $component | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "lazaret.selector" $component | nindent 6 }}
{{- end }}
