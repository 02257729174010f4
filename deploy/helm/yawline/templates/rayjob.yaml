apiVersion: ray.io/v1
kind: RayJob
metadata:
  # KubeRay does not apply changes to a running job. A new name makes an upgrade replace it.
  name: {{ include "yawline.name" . }}-{{ list .Values .Chart.Version | toJson | sha256sum | trunc 6 }}
  labels: {{- include "yawline.labels" . | nindent 4 }}
spec:
  entrypoint: yawline run --ray auto --config /etc/yawline/yawline.yaml --listen 0.0.0.0:8470
  submissionMode: HTTPMode
  backoffLimit: {{ .Values.backoffLimit | int }}
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: {{ .Values.rayVersion | quote }}
    authOptions:
      mode: token
    headGroupSpec:
      rayStartParams: { num-cpus: "0", object-store-memory: "100000000" }
      template:
        metadata:
          labels: {{- include "yawline.labels" . | nindent 12 }}
        spec:
          {{- include "yawline.pod" . | nindent 10 }}
          containers:
            - name: ray-head
              {{- include "yawline.container" . | nindent 14 }}
              resources: {{ toJson .Values.head.resources }}
              ports:
                - { name: gcs-server, containerPort: 6379 }
                - { name: dashboard, containerPort: 8265 }
                - { name: yawline, containerPort: 8470 }
              # The job starts only once the head is ready, so readiness is left to KubeRay's probe of Ray.
              # This one passes until the service has answered once, and then follows its health.
              livenessProbe:
                exec:
                  command:
                    - sh
                    - -c
                    - wget -qO- -T 5 -t 1 http://127.0.0.1:8470/healthz && touch /tmp/yawline-started || test ! -e /tmp/yawline-started
                periodSeconds: 15
                timeoutSeconds: 10
                failureThreshold: 6
              volumeMounts:
                - { name: settings, mountPath: /etc/yawline, readOnly: true }
          volumes:
            - name: settings
              configMap: { name: {{ include "yawline.name" . }} }
    workerGroupSpecs:
      - groupName: workers
        replicas: {{ .Values.workers.replicas | int }}
        minReplicas: 0
        maxReplicas: 1000
        rayStartParams: { num-cpus: {{ .Values.workers.cpus | int | quote }}, object-store-memory: "100000000" }
        template:
          metadata:
            labels: {{- include "yawline.labels" . | nindent 14 }}
          spec:
            {{- include "yawline.pod" . | nindent 12 }}
            nodeSelector: {{ toJson .Values.workers.nodeSelector }}
            tolerations: {{ toJson .Values.workers.tolerations }}
            containers:
              - name: ray-worker
                {{- include "yawline.container" . | nindent 16 }}
                resources:
                  requests: { cpu: {{ .Values.workers.cpus | quote }}, memory: {{ .Values.workers.memory }} }
                  limits: { memory: {{ .Values.workers.memory }} }
