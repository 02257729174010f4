image:
  # Build deploy/Dockerfile, and push it to a registry of your own.
  repository: yawline
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The version of Ray in the image.
rayVersion: "2.61.0"

# A Secret that you create. Each of its keys becomes an environment variable on every node:
# YAWLINE_REDIS_URL, YAWLINE_TOKEN, and any that cameras name in username_env and password_env.
secretName: yawline

# The settings file. It goes into a ConfigMap, so it must hold no password.
settings:
  version: 1
  cameras: {}

# How often KubeRay starts the job again after it fails.
backoffLimit: 1000

head:
  resources:
    requests: { cpu: "1", memory: 2Gi }
    limits: { memory: 3Gi }

workers:
  replicas: 2
  # Yawline runs one worker for each.
  cpus: 4
  memory: 4Gi
  nodeSelector: {}
  tolerations: []

service:
  type: ClusterIP
  port: 8470

# These two need the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 15s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
