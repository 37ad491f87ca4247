{{- range $index := until (int .Values.apps) }}
{{- $labels := include "shop.labels" (dict "root" $ "index" $index) }}
---
apiVersion: v1
kind: Service
metadata:
  name: app-{{ $index }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector: {{- $labels | nindent 4 }}
    tier: {{ $.Values.selectedTier }}
  ports:
    - name: http
      port: 80
      targetPort: {{ $.Values.targetPort }}
---
# As in many charts, only some objects name their namespace.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-{{ $index }}
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: 3
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
        tier: backend
    spec:
      containers:
        - name: app
          image: registry.example/shop/app:{{ $.Chart.Version }}
          envFrom:
            - configMapRef:
                name: app-{{ $index }}
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /ready
              port: http
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: app-{{ $index }}
  labels: {{- $labels | nindent 4 }}
data:
  {{- range until 10 }}
  SETTING_{{ . }}: {{ printf "%d-%d" $index . | sha1sum | quote }}
  {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: app-{{ $index }}
  labels: {{- $labels | nindent 4 }}
spec:
  rules:
    - host: app-{{ $index }}.shop.example
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: app-{{ $index }}
                port:
                  name: http
{{- end }}
