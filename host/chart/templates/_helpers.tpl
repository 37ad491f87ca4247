{{- define "headcount.name" -}}
{{- contains "headcount" .Release.Name | ternary .Release.Name (printf "%s-headcount" .Release.Name) | replace "." "-" -}}
{{- end }}

{{/* For objects outside the release's namespace, where two releases of one name could meet. */}}
{{- define "headcount.qualifiedName" -}}
{{ include "headcount.name" . }}.{{ .Release.Namespace }}
{{- end }}

{{- define "headcount.selector" -}}
app.kubernetes.io/name: headcount
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "headcount.labels" -}}
{{ include "headcount.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "headcount.metadata" -}}
name: {{ include "headcount.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "headcount.labels" . | nindent 2 }}
{{- end }}

{{/* The values of --registry, as a JSON array. */}}
{{- define "headcount.registries" -}}
{{- if and .Values.cnwan.settings (kindIs "slice" .Values.registries) (not (compact (.Values.registries | default list))) }}
{{- fail "registries is empty, and cnwan.settings would publish all the same; unset one of the two" }}
{{- else if kindIs "slice" .Values.registries }}{{ compact .Values.registries | toJson }}
{{- else if .Values.cnwan.settings }}[]
{{- else }}["kubernetes"]
{{- end }}
{{- end }}

{{/* Not empty when there is a registry, and so an owner and a Lease. */}}
{{- define "headcount.publishes" -}}
{{- if or .Values.cnwan.settings (include "headcount.registries" . | fromJsonArray) }}true{{ end }}
{{- end }}

{{- define "headcount.tokenSecret" -}}
{{- if not .Values.api.allowAnonymous }}{{ .Values.api.existingSecret | default (include "headcount.name" .) }}{{ end }}
{{- end }}

{{- define "headcount.dnsName" -}}
{{ include "headcount.name" . | trunc 59 | trimSuffix "-" }}-dns
{{- end }}

{{/*
Not empty when the main Service and the container list the DNS ports. A client-side upgrade merges ports by number
alone, so it would add UDP and lose TCP. They are therefore listed from the start, or kept, and never added.
*/}}
{{- define "headcount.listsDnsPorts" -}}
{{- if .Values.dns.enabled }}
{{- $installed := lookup "v1" "Service" .Release.Namespace (include "headcount.name" .) }}
{{- if not $installed }}true{{ end }}
{{- range dig "spec" "ports" list $installed }}
{{- if eq .name "dns" }}true{{ end }}
{{- end }}
{{- end }}
{{- end }}

{{/* The metadata of an object that another program finds by its labels. It takes the chart's context and the labels. */}}
{{- define "headcount.metadataWith" -}}
{{- $metadata := include "headcount.metadata" (first .) | fromYaml }}
{{- $_ := merge $metadata.labels (last . | default dict) }}
{{- toYaml $metadata }}
{{- end }}
