{{- $role := dict
  "name" (include "headcount.name" .)
  "account" (include "headcount.name" .)
  "labels" (include "headcount.labels" .)
  "selector" (include "headcount.selector" .)
  "arguments" (include "headcount.arguments" .)
  "files" (include "headcount.files" . | fromYaml)
  "listsDnsPorts" (include "headcount.listsDnsPorts" .)
  "dns" .Values.dns.enabled
  "replicas" .Values.replicas
  "resources" .Values.resources
}}
{{- include "headcount.deployment" (dict "Role" $role "Values" .Values "Release" .Release "Chart" .Chart) }}
{{- include "headcount.networkPolicy" (dict "Role" $role "Values" .Values "Release" .Release) }}
