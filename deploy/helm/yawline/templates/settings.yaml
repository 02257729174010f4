{{- if regexMatch "://[^\\s\"]*@" (toJson .Values.settings) }}
{{- fail "settings go into a ConfigMap, so a source may hold no password: use username_env and password_env" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "yawline.name" . }}
  labels: {{- include "yawline.labels" . | nindent 4 }}
data:
  yawline.yaml: {{ toYaml .Values.settings | quote }}
