{{- if (.Values.dashboard).enabled }}
{{- $labels := merge dict (.Values.dashboard.labels | default dict) (dict "grafana_dashboard" "1") }}
{{- $metadata := include "headcount.metadataWith" (list . $labels) | fromYaml }}
apiVersion: v1
kind: ConfigMap
metadata: {{- set $metadata "name" (printf "%s-dashboard" $metadata.name) | toYaml | nindent 2 }}
data:
  headcount.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
