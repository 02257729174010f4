global:
  scrape_interval: 10s
  evaluation_interval: 10s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: yawline
    static_configs:
      - targets: ["yawline:8470"]
