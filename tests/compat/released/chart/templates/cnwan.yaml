{{- with .Values.cnwan.settings }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "headcount.metadata" $ | nindent 2 }}
data:
  settings.yaml: {{ quote . }}
{{- end }}
