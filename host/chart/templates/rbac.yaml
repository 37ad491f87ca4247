{{- /* The rules for what lives in a namespace. */}}
{{- define "headcount.namespacedRules" }}
- {apiGroups: [""], resources: [pods, services], verbs: [list, watch]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
{{- if .Values.watchRelated }}
- {apiGroups: [""], resources: [replicationcontrollers], verbs: [list, watch]}
- {apiGroups: [apps], resources: [daemonsets, deployments, replicasets, statefulsets], verbs: [list, watch]}
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
- {apiGroups: [networking.k8s.io], resources: [ingresses, networkpolicies], verbs: [list, watch]}
- apiGroups: [gateway.networking.k8s.io]
  resources: [gateways, grpcroutes, httproutes, listenersets, referencegrants, tcproutes, tlsroutes, udproutes]
  verbs: [list, watch]
- {apiGroups: [monitoring.coreos.com], resources: [servicemonitors], verbs: [list, watch]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
{{- end }}
{{- if include "headcount.registries" . | fromJsonArray | has "kubernetes" }}
- {apiGroups: [headcount.dev], resources: [backendcounts], verbs: [list, create, delete]}
- {apiGroups: [headcount.dev], resources: [backendcounts/status], verbs: [patch]}
{{- if .Values.adoptFrom }}
- {apiGroups: [headcount.dev], resources: [backendcounts], verbs: [patch]}
{{- end }}
{{- end }}
{{- end }}

{{- define "headcount.clusterRules" }}
{{- if not (compact .Values.namespaces) }}{{ include "headcount.namespacedRules" . }}{{ end }}
{{- if or .Values.namespaceSelector .Values.cnwan.settings .Values.watchRelated }}
- {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
{{- end }}
{{- if .Values.watchRelated }}
- {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [list, watch]
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, watch]}
- {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [list, watch]}
{{- end }}
{{- end }}

{{- /* The daemon creates its Lease with a PUT, so even `create` can be held to one name. */}}
{{- define "headcount.leaseRules" }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "headcount.name" . }}]
  verbs: [get, create, update]
{{- end }}

{{- /* A role and its binding. Without a namespace they are the cluster's. */}}
{{- define "headcount.grant" }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" .name "labels" (include "headcount.labels" .root | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- .rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "headcount.name" .root }}, namespace: {{ quote .root.Release.Namespace }}}
{{- end }}

{{- $name := include "headcount.qualifiedName" . }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "headcount.metadata" . | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- with include "headcount.clusterRules" . }}
{{- include "headcount.grant" (dict "root" $ "name" $name "rules" .) }}
{{- end }}
{{- range .Values.namespaces | compact | uniq }}
{{- include "headcount.grant" (dict "root" $ "name" $name "namespace" . "rules" (include "headcount.namespacedRules" $)) }}
{{- end }}
{{- if include "headcount.publishes" . }}
{{- $lease := printf "%s-lease" (include "headcount.name" .) }}
{{- include "headcount.grant" (dict "root" . "name" $lease "namespace" .Release.Namespace "rules" (include "headcount.leaseRules" .)) }}
{{- end }}
