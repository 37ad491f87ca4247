{{- /* Values that are reused from an older chart lack `steer`, or all but what was set. */}}
{{- if (.Values.steer).enabled }}
{{- $steer := .Values.steer }}
{{- $name := printf "%s-steer" (include "headcount.name" . | trunc 53 | trimSuffix "-") }}
{{- /* Another name keeps these pods out of the daemon's Services. */}}
{{- $own := dict "app.kubernetes.io/name" "headcount-steer" }}
{{- $labels := mergeOverwrite (include "headcount.labels" . | fromYaml) $own | toYaml }}
{{- $selector := mergeOverwrite (include "headcount.selector" . | fromYaml) $own | toYaml }}
{{- $replicas := dig "replicas" 2 $steer }}
{{- $role := dict
  "name" $name
  "labels" $labels
  "selector" $selector
  "arguments" (include "headcount.steerArguments" .)
  "files" (omit (include "headcount.files" . | fromYaml) "cnwan")
  "dns" $steer.dns
  "agent" $steer.agent
  "replicas" $replicas
  "resources" $steer.resources
}}
{{- include "headcount.deployment" (dict "Role" $role "Values" .Values "Release" .Release "Chart" .Chart) }}
{{- include "headcount.networkPolicy" (dict "Role" $role "Values" .Values "Release" .Release) }}
{{- $ports := list (dict "name" "http" "port" .Values.service.port "targetPort" "http" "protocol" "TCP") }}
{{- if $steer.agent }}
{{- $ports = append $ports (dict "name" "agent" "port" 8471 "targetPort" 8471 "protocol" "TCP") }}
{{- end }}
{{- $services := dict $name $ports }}
{{- /* A Service of its own, for the reason in dns.yaml. */}}
{{- if $steer.dns }}
{{- $udp := dict "name" "dns" "port" 53 "targetPort" 8053 "protocol" "UDP" }}
{{- $tcp := dict "name" "dns-tcp" "port" 53 "targetPort" 8053 "protocol" "TCP" }}
{{- $_ := set $services (printf "%s-dns" $name) (list $udp $tcp) }}
{{- end }}
{{- range $service, $ports := $services }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $service }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
  {{- with $steer.serviceAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $steer.serviceType | default "ClusterIP" }}
  selector: {{- $selector | nindent 4 }}
  ports: {{- toYaml $ports | nindent 4 }}
{{- end }}
{{- if gt (int $replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- $selector | nindent 6 }}
{{- end }}
{{- end }}
