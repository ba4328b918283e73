{{- if .Values.agent.enabled }}
{{- if not (or .Values.agent.namespaces .Values.watchNamespace) }}
{{- fail "Set agent.namespaces to the namespaces whose pulls the agent may serve, or to [\"*\"] for all." }}
{{- end }}
{{- $name := printf "%s-agent" (include "landfall.name" .) }}
{{- $global := printf "%s.agent" (include "landfall.globalName" .) }}
{{- /* The folder and not the socket, since a runtime that restarts makes a new socket. */}}
{{- $folder := .Values.agent.criSocket | default "/run/any" | dir }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "landfall.agentLabels" . | nindent 4 }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "landfall.agentLabels" . | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "landfall.agentLabels" . | nindent 6 }}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 25%}
  template:
    metadata:
      labels:
        {{- include "landfall.agentLabels" . | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      {{- /* The runtime's socket is root's. */}}
      securityContext: {{ include "landfall.podSecurity" (list (dict "runAsUser" 0) .Values.agent.podSecurityContext) }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      {{- include "landfall.placement" .Values.agent | nindent 6 }}
      containers:
        - name: agent
          {{- include "landfall.image" . | nindent 10 }}
          command: [node, /opt/landfall/dist/agent.js]
          args:
            - --host-root=/host
            - --max-pulls={{ int .Values.agent.maxPulls }}
            - --log-level={{ .Values.logLevel }}
            {{- with .Values.agent.criSocket }}
            - --cri-socket={{ . }}
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          resources: {{ toJson .Values.agent.resources }}
          securityContext: {{ include "landfall.containerSecurity" .Values.agent }}
          volumeMounts:
            - {name: runtime, mountPath: {{ printf "/host%s" $folder | quote }}, readOnly: true}
      volumes:
        - name: runtime
          hostPath: {path: {{ quote $folder }}, type: Directory}
{{- if .Values.rbac.create }}
{{- include "landfall.grant" (dict "root" . "name" $global "account" $name "rules" (.Files.Get "files/rights.yaml" | fromYaml).agent) }}
{{- end }}
---
{{ .Files.Get "files/agent-policy.yaml" | replace "POLICY_NAME" $global | replace "AGENT_NAMESPACE" .Release.Namespace | replace "AGENT_ACCOUNT" $name }}
{{- end }}
