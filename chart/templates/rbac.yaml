{{- if .Values.rbac.create }}
{{- $rights := .Files.Get "files/rights.yaml" | fromYaml }}
{{- $sets := list $rights.always (dict "served" .Values.rbac.extraRules) }}
{{- range include "landfall.enabled" . | splitList "," | compact }}{{ $sets = append $sets (index $rights.enable .) }}{{ end }}
{{- range .Values.compat }}{{ $sets = append $sets (index $rights.compat .) }}{{ end }}
{{- if or (include "landfall.webhookPort" .) (has "keel" .Values.compat) }}{{ $sets = append $sets $rights.webhooks }}{{ end }}
{{- if and (has "keel" .Values.compat) .Values.keel.helm }}{{ $sets = append $sets $rights.keelHelm }}{{ end }}
{{- range .Values.config.targetKinds }}
{{- $reads := list "get" "list" "watch" }}
{{- $sets = append $sets (dict "served" (list (dict "apiGroups" (list .group) "resources" (list .plural) "verbs" (append $reads "patch")))) }}
{{- range $scope, $kinds := dict "served" .workloads "cluster" (compact (list .class)) }}
{{- range $kinds }}
{{- $sets = append $sets (dict $scope (list (dict "apiGroups" (list .group) "resources" (list .plural) "verbs" $reads))) }}
{{- end }}
{{- end }}
{{- end }}
{{- $rules := dict "served" list "home" list "argocd" list "cluster" list }}
{{- range $sets }}
{{- range $scope, $more := . }}{{ $_ := set $rules $scope (concat (get $rules $scope) $more) }}{{ end }}
{{- end }}

{{- $global := include "landfall.globalName" . }}
{{- $to := dict "root" . "account" (include "landfall.name" .) }}
{{- include "landfall.grant" (merge (dict "name" $global "namespace" .Values.watchNamespace "rules" $rules.served) $to) }}
{{- include "landfall.grant" (merge (dict "name" (printf "%s.home" $global) "namespace" .Release.Namespace "rules" $rules.home) $to) }}
{{- include "landfall.grant" (merge (dict "name" (printf "%s.argocd" $global) "namespace" (dig "argocd" "namespace" (.Values.watchNamespace | default "argocd") .Values.config) "rules" $rules.argocd) $to) }}
{{- with .Values.rbac.freezeReaders }}
{{- $list := list (dict "apiGroups" (list "landfall.dev") "resources" (list "rolloutfreezes") "verbs" (list "list")) }}
{{- include "landfall.grant" (merge (dict "name" (printf "%s.freeze-reader" $global) "namespace" $.Release.Namespace "rules" $list "subjects" .) $to) }}
{{- end }}

{{- if or .Values.rbac.clusterScoped (not .Values.watchNamespace) }}
{{- include "landfall.grant" (merge (dict "name" (printf "%s.cluster" $global) "rules" $rules.cluster) $to) }}
{{- if .Values.rbac.aggregate }}
{{- range $role, $verbs := dict "view" (list "get" "list" "watch") "edit" (list "create" "update" "patch" "delete" "deletecollection") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $global }}.{{ $role }}
  labels:
    {{- include "landfall.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - apiGroups: [landfall.dev]
    resources: {{ toJson $rights.tenantKinds }}
    verbs: {{ toJson $verbs }}
{{- end }}
{{- end }}
{{- else }}
{{- range concat (include "landfall.enabled" . | splitList ",") .Values.compat }}
{{- if has . (list "agent" "apps" "kruise") }}
{{- fail (printf "%s works with kinds that have no namespace. Switch it off, or set rbac.clusterScoped=true." .) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
