{{/* A NetworkPolicy for the pods of a Role, which also says whether they serve `dns` and `agent`. */}}
{{- define "headcount.networkPolicy" -}}
{{- if (.Values.networkPolicy).enabled }}
{{- $ports := dict "apiFrom" "[{port: 8470, protocol: TCP}]" }}
{{- if .Role.dns }}
{{- $_ := set $ports "dnsFrom" "[{port: 8053, protocol: UDP}, {port: 8053, protocol: TCP}]" }}
{{- end }}
{{- if .Role.agent }}
{{- $_ := set $ports "agentFrom" "[{port: 8471, protocol: TCP}]" }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Role.name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- .Role.labels | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- .Role.selector | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- range $value := list "apiFrom" "dnsFrom" "agentFrom" }}
    {{- /* Values that are reused from an older chart lack the default. */}}
    {{- $peers := dig $value (list (dict "podSelector" dict)) $.Values.networkPolicy }}
    {{- /* A rule with no peers would let everyone in. */}}
    {{- if and $peers (hasKey $ports $value) }}
    - ports: {{ get $ports $value }}
      from: {{- toYaml $peers | nindent 8 }}
    {{- end }}
    {{- end }}
{{- end }}
{{- end }}
