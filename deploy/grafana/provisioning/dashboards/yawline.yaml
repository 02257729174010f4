apiVersion: 1
providers:
  - { name: Yawline, type: file, options: { path: /etc/grafana/dashboards } }
