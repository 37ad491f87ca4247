{{- if not (or .Values.api.allowAnonymous .Values.api.existingSecret) }}
{{- $installed := lookup "v1" "Secret" .Release.Namespace (include "headcount.name" .) }}
apiVersion: v1
kind: Secret
metadata: {{- include "headcount.metadata" . | nindent 2 }}
data:
  token: {{ dig "data" "token" (randAlphaNum 43 | b64enc) $installed | quote }}
{{- end }}
