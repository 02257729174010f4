apiVersion: v1
kind: Service
metadata:
  name: {{ include "yawline.name" . }}
  labels: {{- include "yawline.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "yawline.labels" . | nindent 4 }}
    ray.io/node-type: head
  ports:
    - { name: yawline, port: {{ .Values.service.port }}, targetPort: yawline }
