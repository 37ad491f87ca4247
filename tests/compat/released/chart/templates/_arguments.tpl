{{/*
The files that the daemon reads, as a YAML map. Each entry is a volume under /etc/headcount, with the flag that
names each of its keys.
*/}}
{{- define "headcount.files" -}}
{{- with include "headcount.tokenSecret" . }}
token: {source: {secret: {secretName: {{ quote . }}}}, flags: {token-file: token}}
{{- end }}
{{- with .Values.api.tlsSecret }}
tls: {source: {secret: {secretName: {{ quote . }}}}, flags: {tls-cert-file: tls.crt, tls-key-file: tls.key}}
{{- end }}
{{- with .Values.etcd.credentialsSecret }}
etcd-login: {source: {secret: {secretName: {{ quote . }}}}, flags: {etcd-user-file: username, etcd-password-file: password}}
{{- end }}
{{- with .Values.etcd.caSecret }}
etcd-ca: {source: {secret: {secretName: {{ quote . }}}}, flags: {etcd-ca-file: ca.crt}}
{{- end }}
{{- with .Values.etcd.clientSecret }}
etcd-client: {source: {secret: {secretName: {{ quote . }}}}, flags: {etcd-cert-file: tls.crt, etcd-key-file: tls.key}}
{{- end }}
{{- if .Values.cnwan.settings }}
cnwan: {source: {configMap: {name: {{ include "headcount.name" . }}}}, flags: {cnwan-settings: settings.yaml}}
{{- end }}
{{- end }}

{{- define "headcount.arguments" -}}
- run
- {{ printf "--listen=%s:8470" .Values.listenAddress | quote }}
{{- if include "headcount.publishes" . }}
- {{ required "set owner to an ID that no other cluster uses: --set owner=prod-eu" .Values.owner | printf "--owner=%s" | quote }}
- --leader-elect
- --lease-name={{ include "headcount.name" . }}
- --lease-namespace={{ .Release.Namespace }}
{{- end }}
{{- range include "headcount.registries" . | fromJsonArray }}
- {{ printf "--registry=%s" . | quote }}
{{- end }}
{{- range .Values.namespaces | compact | uniq }}
- {{ printf "--namespace=%s" . | quote }}
{{- end }}
{{- with .Values.namespaceSelector }}
- {{ printf "--namespace-selector=%s" . | quote }}
{{- end }}
{{- with .Values.serviceSelector }}
- {{ printf "--service-selector=%s" . | quote }}
{{- end }}
{{- if .Values.watchRelated }}
- --watch-related
{{- end }}
{{- if .Values.api.allowAnonymous }}
- --allow-anonymous
{{- end }}
{{- if .Values.dns.enabled }}
- {{ printf "--dns-listen=%s:8053" .Values.listenAddress | quote }}
- {{ printf "--dns-zone=%s" .Values.dns.zone | quote }}
{{- end }}
{{- range $volume, $files := include "headcount.files" . | fromYaml }}
{{- range $flag, $key := $files.flags }}
- --{{ $flag }}=/etc/headcount/{{ $volume }}/{{ $key }}
{{- end }}
{{- end }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}
