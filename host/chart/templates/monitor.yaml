{{- if (.Values.serviceMonitor).enabled }}
{{- $monitor := .Values.serviceMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "headcount.metadataWith" (list . $monitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "headcount.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      {{- /* Keeps `namespace` and `service` those of the counted Service. */}}
      honorLabels: true
      {{- with $monitor.interval }}
      interval: {{ quote . }}
      {{- end }}
      {{- with include "headcount.tokenSecret" . }}
      authorization:
        credentials: {name: {{ quote . }}, key: token}
      {{- end }}
      {{- if .Values.api.tlsSecret }}
      {{- if not $monitor.tlsConfig }}
      {{- fail "with api.tlsSecret, set serviceMonitor.tlsConfig: Prometheus asks each pod by its address, so it needs the certificate's serverName and ca" }}
      {{- end }}
      scheme: https
      tlsConfig: {{- toYaml $monitor.tlsConfig | nindent 8 }}
      {{- end }}
{{- end }}
