groups:
- name: yawline
  rules:
  - alert: YawlineCameraOffline
    expr: yawline_camera_up == 0 and yawline_camera_finished == 0
    for: 2m
    labels:
      severity: warning
    annotations:
      summary: Camera {{ $labels.camera }} is offline.
      action: Run `yawline status` for the cause, then check the camera's power, network and password.
  - alert: YawlineBacklogGrowing
    expr: deriv(yawline_backlog_messages[5m]) > 0 and yawline_lag_seconds > 30
    for: 5m
    labels:
      severity: warning
    annotations:
      summary: Camera {{ $labels.camera }} is falling behind.
      action: 'Add workers, or set `max_fps` or `keep: latest` for it. If Redis fills, producers are refused.'
  - alert: YawlineDrops
    expr: sum without (reason) (rate(yawline_messages_dropped_total{reason!="rate_limit"}[5m])) > 0.05 * rate(yawline_messages_received_total[5m])
    for: 5m
    labels:
      severity: warning
    annotations:
      summary: Camera {{ $labels.camera }} drops over 5% of its messages.
      action: For `overload` or `backlog_full`, add workers. For `trimmed`, raise the producer's MAXLEN. For `undecodable`,
        check the link.
  - alert: YawlineDeadLetters
    expr: sum without (reason) (increase(yawline_messages_dead_total[15m])) > 0
    labels:
      severity: warning
    annotations:
      summary: Camera {{ $labels.camera }} sends messages that cannot be processed.
      action: Read the reasons with `yawline tail --dead --from-start`, and mend the producer.
  - alert: YawlineWorkerMissing
    expr: yawline_workers < yawline_workers_wanted or yawline_workers == 0
    for: 2m
    labels:
      severity: critical
    annotations:
      summary: A worker is missing.
      action: Run `ray status` for lost nodes, and check that every node can reach Redis.
  - alert: YawlineRedisDown
    expr: yawline_redis_up == 0
    for: 1m
    labels:
      severity: critical
    annotations:
      summary: The service cannot reach Redis.
      action: Read `/readyz` for the cause, and restore the server. The service resumes by itself.
  - alert: YawlineDown
    expr: absent(yawline_redis_up)
    for: 2m
    labels:
      severity: critical
    annotations:
      summary: No Yawline service is being scraped.
      action: Check that `yawline run` or its RayJob is running, and that Prometheus can reach its port.
