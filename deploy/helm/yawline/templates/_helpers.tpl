{{/* KubeRay adds suffixes, and accepts a job name of up to 47 characters. */}}
{{- define "yawline.name" -}}
{{- ternary .Release.Name (printf "%s-yawline" .Release.Name) (contains "yawline" .Release.Name) | trunc 40 | trimSuffix "-" -}}
{{- end -}}

{{- define "yawline.labels" -}}
app.kubernetes.io/part-of: yawline
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "yawline.pod" -}}
automountServiceAccountToken: false
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
securityContext:
  runAsNonRoot: true
  runAsUser: 1000
  seccompProfile: { type: RuntimeDefault }
{{- end -}}

{{- define "yawline.container" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  capabilities: { drop: [ALL] }
env:
  - { name: ORT_DISABLE_TELEMETRY, value: "1" }
  - { name: RAY_USAGE_STATS_ENABLED, value: "0" }
  - { name: RAY_USAGE_STATS_REPORT_URL, value: "http://127.0.0.1:9/" }
envFrom:
  - secretRef: { name: {{ required "secretName must name a Secret" .Values.secretName | quote }} }
{{- end -}}
