{{- /* It is created and deleted whole, so no upgrade has to merge two ports of one number. */}}
{{- if .Values.dns.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "headcount.dnsName" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "headcount.labels" . | nindent 4 }}
  {{- with .Values.dns.serviceAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.dns.serviceType | default "ClusterIP" }}
  selector: {{- include "headcount.selector" . | nindent 4 }}
  ports:
    - {name: dns, port: 53, targetPort: 8053, protocol: UDP}
    - {name: dns-tcp, port: 53, targetPort: 8053, protocol: TCP}
{{- end }}
