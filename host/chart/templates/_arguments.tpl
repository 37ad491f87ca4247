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

{{- define "headcount.fileArguments" -}}
{{- range $volume, $files := . }}
{{- range $flag, $key := $files.flags }}
- --{{ $flag }}=/etc/headcount/{{ $volume }}/{{ $key }}
{{- end }}
{{- end }}
{{- end }}

{{- define "headcount.arguments" -}}
- run
- {{ printf "--listen=%s:8470" .Values.listenAddress | quote }}
{{- if include "headcount.publishes" . }}
- {{ required "set owner to an ID that no other cluster uses: --set owner=prod-eu" .Values.owner | printf "--owner=%s" | quote }}
{{- with .Values.adoptFrom }}
- {{ printf "--adopt-from=%s" . | quote }}
{{- end }}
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
{{- range $value, $flag := dict "window" "--window" "addresses" "--addresses" "countKey" "--count-key" }}
{{- with get $.Values $value }}
{{- range $.Values.extraArgs }}
{{- if eq (splitList "=" . | first) $flag }}
{{- fail (printf "%s is set, and extraArgs has %s; remove one of the two" $value $flag) }}
{{- end }}
{{- end }}
- {{ printf "%s=%s" $flag . | quote }}
{{- end }}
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
{{- include "headcount.fileArguments" (include "headcount.files" . | fromYaml) }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}

{{- define "headcount.steerArguments" -}}
{{- $steer := .Values.steer -}}
- steer
- {{ required "set steer.url to the fleet's store: --set steer.url=fleet://HOST:PORT" $steer.url | quote }}
- {{ printf "--listen=%s:8470" .Values.listenAddress | quote }}
{{- with $steer.grace }}
- {{ printf "--grace=%s" . | quote }}
{{- end }}
{{- if .Values.api.allowAnonymous }}
- --allow-anonymous
{{- end }}
{{- if $steer.agent }}
- {{ printf "--agent-listen=%s:8471" .Values.listenAddress | quote }}
{{- end }}
{{- if $steer.dns }}
- {{ printf "--dns-listen=%s:8053" .Values.listenAddress | quote }}
- {{ printf "--dns-zone=%s" .Values.dns.zone | quote }}
{{- end }}
{{- include "headcount.fileArguments" (omit (include "headcount.files" . | fromYaml) "cnwan") }}
{{- range $steer.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}
