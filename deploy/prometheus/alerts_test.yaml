rule_files: [../helm/yawline/files/alerts.yaml]
tests:
- name: YawlineCameraOffline
  interval: 1m
  input_series:
  - {series: 'yawline_camera_up{camera="door"}', values: 1 1 0x20}
  - {series: 'yawline_camera_finished{camera="door"}', values: '0x22'}
  - {series: 'yawline_camera_up{camera="clip"}', values: '0x22'}
  - {series: 'yawline_camera_finished{camera="clip"}', values: 1x22}
  alert_rule_test:
  - eval_time: 1m
    alertname: YawlineCameraOffline
    exp_alerts: []
  - eval_time: 20m
    alertname: YawlineCameraOffline
    exp_alerts:
    - exp_labels: {severity: warning, camera: door}
      exp_annotations: {summary: Camera door is offline., action: 'Run `yawline status` for the cause, then check the camera''s
          power, network and password.'}
- name: YawlineBacklogGrowing
  interval: 1m
  input_series:
  - {series: 'yawline_backlog_messages{camera="door"}', values: 0+500x22}
  - {series: 'yawline_lag_seconds{camera="door"}', values: 0+20x22}
  - {series: 'yawline_backlog_messages{camera="clip"}', values: 9000-100x22}
  - {series: 'yawline_lag_seconds{camera="clip"}', values: 60x22}
  alert_rule_test:
  - eval_time: 1m
    alertname: YawlineBacklogGrowing
    exp_alerts: []
  - eval_time: 20m
    alertname: YawlineBacklogGrowing
    exp_alerts:
    - exp_labels: {severity: warning, camera: door}
      exp_annotations: {summary: Camera door is falling behind., action: 'Add workers, or set `max_fps` or `keep: latest`
          for it. If Redis fills, producers are refused.'}
- name: YawlineDrops
  interval: 1m
  input_series:
  - {series: 'yawline_messages_dropped_total{camera="door",reason="overload"}', values: 0+300x22}
  - {series: 'yawline_messages_received_total{camera="door"}', values: 0+1500x22}
  - {series: 'yawline_messages_dropped_total{camera="hall",reason="rate_limit"}', values: 0+900x22}
  - {series: 'yawline_messages_received_total{camera="hall"}', values: 0+1500x22}
  alert_rule_test:
  - eval_time: 1m
    alertname: YawlineDrops
    exp_alerts: []
  - eval_time: 20m
    alertname: YawlineDrops
    exp_alerts:
    - exp_labels: {severity: warning, camera: door}
      exp_annotations: {summary: Camera door drops over 5% of its messages., action: 'For `overload` or `backlog_full`,
          add workers. For `trimmed`, raise the producer''s MAXLEN. For `undecodable`, check the link.'}
- name: YawlineDeadLetters
  interval: 1m
  input_series:
  - {series: 'yawline_messages_dead_total{camera="door",reason="malformed"}', values: 0x8 1x14}
  - {series: 'yawline_messages_dead_total{camera="hall",reason="malformed"}', values: 4x22}
  alert_rule_test:
  - eval_time: 1m
    alertname: YawlineDeadLetters
    exp_alerts: []
  - eval_time: 20m
    alertname: YawlineDeadLetters
    exp_alerts:
    - exp_labels: {severity: warning, camera: door}
      exp_annotations: {summary: Camera door sends messages that cannot be processed., action: 'Read the reasons with `yawline
          tail --dead --from-start`, and mend the producer.'}
- name: YawlineWorkerMissing
  interval: 1m
  input_series:
  - {series: yawline_workers, values: 4 4 3x20}
  - {series: yawline_workers_wanted, values: 4x22}
  alert_rule_test:
  - eval_time: 1m
    alertname: YawlineWorkerMissing
    exp_alerts: []
  - eval_time: 20m
    alertname: YawlineWorkerMissing
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations: {summary: A worker is missing., action: 'Run `ray status` for lost nodes, and check that every node
          can reach Redis.'}
- name: YawlineRedisDown
  interval: 1m
  input_series:
  - {series: yawline_redis_up, values: 1 1 0x20}
  alert_rule_test:
  - eval_time: 1m
    alertname: YawlineRedisDown
    exp_alerts: []
  - eval_time: 20m
    alertname: YawlineRedisDown
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations: {summary: The service cannot reach Redis., action: 'Read `/readyz` for the cause, and restore the
          server. The service resumes by itself.'}
- name: YawlineDown
  interval: 1m
  input_series:
  - {series: yawline_redis_up, values: 1 1 stale}
  alert_rule_test:
  - eval_time: 1m
    alertname: YawlineDown
    exp_alerts: []
  - eval_time: 20m
    alertname: YawlineDown
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations: {summary: No Yawline service is being scraped., action: 'Check that `yawline run` or its RayJob is
          running, and that Prometheus can reach its port.'}
