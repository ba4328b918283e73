{{- $name := include "landfall.name" . }}
{{- $webhookPort := include "landfall.webhookPort" . }}
{{- $hasKeel := has "keel" .Values.compat }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "landfall.metadata" . | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "landfall.metadata" . | nindent 2 }}
data:
  config.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
{{- with .Values.imageUpdater.scripts }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{ set (include "landfall.metadata" $ | fromYaml) "name" (printf "%s-scripts" $name) | toJson }}
data: {{ toJson . }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "landfall.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "landfall.controllerLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "landfall.controllerLabels" . | fromYaml) .Values.podLabels | toJson }}
      annotations: {{ merge (dict "landfall.dev/config-checksum" (toJson .Values.config | sha256sum)) .Values.podAnnotations | toJson }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      securityContext: {{ include "landfall.podSecurity" (list (dict "runAsNonRoot" true) .Values.podSecurityContext) }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      {{- include "landfall.placement" .Values | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "landfall.controllerLabels" . | nindent 14 }}
      containers:
        - name: controller
          {{- include "landfall.image" . | nindent 10 }}
          args:
            - controller
            - --config=/etc/landfall/config.yaml
            - --metrics-address=:8080
            - --lease-namespace={{ .Release.Namespace }}
            - --log-level={{ .Values.logLevel }}
            {{- with .Values.watchNamespace }}
            - --namespace={{ . }}
            {{- end }}
            {{- with include "landfall.enabled" . }}
            - --enable={{ . }}
            {{- end }}
            {{- with .Values.compat }}
            - --compat={{ join "," . }}
            {{- end }}
            {{- if and .Values.agent.enabled .Values.agent.namespaces }}
            - --agent-namespaces={{ join "," .Values.agent.namespaces }}
            {{- end }}
            {{- with .Values.maxConcurrentRollouts }}
            - --max-concurrent-rollouts={{ int . }}
            {{- end }}
            {{- include "landfall.dashboardArgs" . | indent 12 }}
            {{- include "landfall.imageUpdaterArgs" . | indent 12 }}
            {{- if and (has "flux" .Values.compat) .Values.flux.eventsAddress }}
            - {{ print "--flux-events-address=" .Values.flux.eventsAddress | quote }}
            {{- end }}
            {{- if $hasKeel }}
            - --keel-address=:{{ int .Values.keel.port }}
            {{- if .Values.keel.helm }}
            - --keel-helm
            {{- end }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_UID
              valueFrom: {fieldRef: {fieldPath: metadata.uid}}
            - name: LANDFALL_MEMORY_LIMIT
              valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          {{- with .Values.envFrom }}
          envFrom: {{ toJson . }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            {{- with $webhookPort }}
            - {name: webhooks, containerPort: {{ . }}}
            {{- end }}
            {{- if $hasKeel }}
            - {name: keel, containerPort: {{ int .Values.keel.port }}}
            {{- end }}
            {{- if .Values.dashboard.service }}
            - {name: dashboard, containerPort: 7428}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 3
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          resources: {{ toJson .Values.resources }}
          securityContext: {{ include "landfall.containerSecurity" .Values }}
          volumeMounts:
            - {name: config, mountPath: /etc/landfall/config.yaml, subPath: config.yaml, readOnly: true}
            - {name: scratch, mountPath: /tmp}
            {{- if .Values.imageUpdater.scripts }}
            - {name: scripts, mountPath: /scripts, readOnly: true}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        - name: scratch
          emptyDir: {sizeLimit: {{ quote .Values.scratchSize }}}
        {{- if .Values.imageUpdater.scripts }}
        - name: scripts
          configMap: {name: {{ $name }}-scripts, defaultMode: 365} # r-xr-xr-x
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "landfall.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "landfall.controllerLabels" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
    {{- with $webhookPort }}
    - {name: webhooks, port: {{ . }}, targetPort: webhooks}
    {{- end }}
    {{- if $hasKeel }}
    - {name: keel, port: {{ int .Values.keel.port }}, targetPort: keel}
    {{- end }}
    {{- if .Values.dashboard.service }}
    - {name: dashboard, port: 7428, targetPort: dashboard}
    {{- end }}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "landfall.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "landfall.controllerLabels" . | nindent 6 }}
{{- end }}
