{{/* A Deployment. Beside the chart's own context it takes Role: its name, labels, arguments and files. */}}
{{- define "headcount.deployment" -}}
{{- $files := .Role.files }}
{{- $scheme := empty .Values.api.tlsSecret | ternary "HTTP" "HTTPS" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Role.name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- .Role.labels | nindent 4 }}
spec:
  replicas: {{ .Role.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- .Role.selector | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (fromYaml .Role.labels) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- /* The settings are read once, so a change must replace the pods. */}}
        checksum/settings: {{ sha256sum .Values.cnwan.settings | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      {{- with .Role.account }}
      serviceAccountName: {{ . }}
      {{- else }}
      automountServiceAccountToken: false
      {{- end }}
      enableServiceLinks: false
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      topologySpreadConstraints:
        {{- range .Values.topologySpreadConstraints }}
        {{- $own := dict "labelSelector" (dict "matchLabels" (fromYaml $.Role.selector)) }}
        - {{ hasKey . "labelSelector" | ternary . (merge $own .) | toYaml | indent 10 | trim }}
        {{- else }}
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- .Role.selector | nindent 14 }}
        {{- end }}
      {{- range $key, $value := pick .Values "affinity" "imagePullSecrets" "nodeSelector" "priorityClassName" "tolerations" }}
      {{- with $value }}
      {{ $key }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      containers:
        - name: headcount
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: {{- .Role.arguments | nindent 12 }}
          ports:
            - {name: http, containerPort: 8470, protocol: TCP}
            {{- if .Role.listsDnsPorts }}
            - {name: dns, containerPort: 8053, protocol: UDP}
            - {name: dns-tcp, containerPort: 8053, protocol: TCP}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          {{- range $key, $value := set (pick .Values "env" "envFrom") "resources" .Role.resources }}
          {{- with $value }}
          {{ $key }}: {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- end }}
          volumeMounts:
            {{- range $name, $_ := $files }}
            - {name: {{ $name }}, mountPath: /etc/headcount/{{ $name }}, readOnly: true}
            {{- end }}
            {{- with .Values.volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        {{- range $name, $volume := $files }}
        - name: {{ $name }}
          {{- toYaml $volume.source | nindent 10 }}
        {{- end }}
        {{- with .Values.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
{{- end }}
