{{- define "landfall.name" -}}
{{- ternary .Release.Name (printf "%s-landfall" .Release.Name) (contains "landfall" .Release.Name) | trunc 50 | trimSuffix "-" -}}
{{- end }}

{{/* For objects outside the release's namespace, where two releases may have one name. */}}
{{- define "landfall.globalName" -}}
{{ include "landfall.name" . }}.{{ .Release.Namespace }}
{{- end }}

{{- define "landfall.labels" -}}
app.kubernetes.io/name: landfall
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "landfall.controllerLabels" -}}
{{ include "landfall.labels" . }}
app.kubernetes.io/component: controller
{{- end }}

{{- define "landfall.agentLabels" -}}
{{ include "landfall.labels" . }}
app.kubernetes.io/component: agent
{{- end }}

{{- define "landfall.metadata" -}}
name: {{ include "landfall.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "landfall.controllerLabels" . | nindent 2 }}
{{- end }}

{{- define "landfall.image" -}}
{{- $repository := required "Set image.repository to where you pushed Landfall's image; docs/administration/install.md shows how to build it." .Values.image.repository -}}
image: {{ printf "%s:%s%s" $repository (.Values.image.tag | default .Chart.AppVersion) (ternary "" (printf "@%s" .Values.image.digest) (empty .Values.image.digest)) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{- define "landfall.containerSecurity" -}}
{{- $usual := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
{{- /* Kubernetes refuses a privileged container that may gain no privilege. */}}
{{- if (.securityContext | default dict).privileged }}
{{- $_ := unset $usual "allowPrivilegeEscalation" }}
{{- end }}
{{- include "landfall.overlay" (list $usual .securityContext) }}
{{- end }}

{{/* Takes a pod's own fields, and those that the values give it. */}}
{{- define "landfall.podSecurity" -}}
{{- $usual := merge (first .) (dict "seccompProfile" (dict "type" "RuntimeDefault")) }}
{{- include "landfall.overlay" (list $usual (last .)) }}
{{- end }}

{{/* The first of two maps as JSON, with each field that the second has replaced. */}}
{{- define "landfall.overlay" -}}
{{- $fields := first . }}
{{- range $key, $value := last . }}
{{- $_ := set $fields $key $value }}
{{- end }}
{{- toJson $fields }}
{{- end }}

{{/* Where pods may run. Takes the controller's values or the agent's. */}}
{{- define "landfall.placement" -}}
nodeSelector: {{ merge (deepCopy .nodeSelector) (dict "kubernetes.io/os" "linux") | toJson }}
{{- range $key, $value := pick . "tolerations" "affinity" "priorityClassName" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{/* The features that are switched on, separated by commas. */}}
{{- define "landfall.enabled" -}}
{{- concat .Values.enable (ternary (list "agent") (list) .Values.agent.enabled) | uniq | join "," -}}
{{- end }}

{{- define "landfall.webhookPort" -}}
{{- if .Values.config.webhooks }}
{{- .Values.config.webhooks.address | default ":8082" | splitList ":" | last }}
{{- else if .Values.imageUpdater.webhookPort }}
{{- int .Values.imageUpdater.webhookPort }}
{{- end -}}
{{- end }}

{{- define "landfall.dashboardArgs" -}}
{{- $service := printf "%s.%s" (include "landfall.name" .) .Release.Namespace }}
{{- $own := list (include "landfall.name" .) $service (printf "%s.svc" $service) (printf "%s.svc.cluster.local" $service) }}
{{- with .Values.dashboard }}
{{- if .enabled }}
- --ui-address={{ ternary "" "127.0.0.1" .service }}:7428
{{- with concat .hosts (ternary $own (list) .service) }}
- --ui-host={{ join "," . }}
{{- end }}
{{- else if or .service .hosts }}
{{- fail "dashboard.service and dashboard.hosts need dashboard.enabled=true." }}
{{- end }}
{{- end }}
{{- end }}

{{- define "landfall.imageUpdaterArgs" -}}
{{- if and (compact (values .Values.imageUpdater)) (not (has "image-updater" .Values.compat)) }}
{{- fail "The imageUpdater values need compat={image-updater}." }}
{{- end }}
{{- with .Values.imageUpdater.namespace }}
- --image-updater-namespace={{ . }}
{{- end }}
{{- with .Values.imageUpdater.selector }}
- {{ printf "--selector=%s" . | quote }}
{{- end }}
{{- if .Values.imageUpdater.requireUseAnnotations }}
- --require-use-annotations
{{- end }}
{{- with .Values.imageUpdater.webhookPort }}
- --enable-webhook=true
- --webhook-port={{ int . }}
{{- end }}
{{- end }}

{{/* A role and its binding. Takes root, name, account, rules, and a namespace unless it is for the whole cluster. */}}
{{- define "landfall.grant" -}}
{{- if .rules }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $metadata := dict "name" .name "labels" (include "landfall.labels" .root | fromYaml) }}
{{- if .namespace }}{{ $_ := set $metadata "namespace" .namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- toYaml (uniq .rules) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name }}
subjects:
{{- if .subjects }}{{ toYaml .subjects | nindent 2 }}
{{- else }}
  - kind: ServiceAccount
    name: {{ .account }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}
{{- end }}
{{- end }}
