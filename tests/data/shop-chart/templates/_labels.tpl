{{- define "shop.labels" -}}
app.kubernetes.io/name: app-{{ .index }}
app.kubernetes.io/instance: {{ .root.Release.Name }}
{{- end }}
