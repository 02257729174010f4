# Needs four secrets in deploy/.env: see docs/deployment.md.
name: yawline

x-yawline: &yawline
  image: yawline:0.1.0
  pull_policy: never
  restart: unless-stopped
  init: true
  shm_size: 256m
  env_file:
    - { path: cameras.env, required: false }
  environment: &ray-environment
    RAY_AUTH_MODE: token
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set RAY_AUTH_TOKEN}

services:
  redis:
    image: redis:7.4-alpine
    restart: unless-stopped
    user: redis
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set REDIS_PASSWORD}
    # The password goes in through standard input, so no command line shows it.
    # Nothing is saved, because a snapshot would write frames to disk.
    command:
      - sh
      - -c
      - echo "requirepass $$REDISCLI_AUTH" | redis-server - --save '' --maxmemory 2gb --maxmemory-policy noeviction
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

  ray-head:
    <<: *yawline
    pull_policy: build
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: ray start --head --block --port=6379 --num-cpus=0 --include-dashboard=false --object-store-memory=100000000
    healthcheck:
      test: [CMD, ray, health-check]
      interval: 10s
      start_period: 30s

  ray-worker:
    <<: *yawline
    command: ray start --block --address=ray-head:6379 --num-cpus=${WORKER_CPUS:-2} --object-store-memory=100000000
    deploy: { replicas: 2 }
    depends_on:
      ray-head: { condition: service_healthy }

  yawline:
    <<: *yawline
    # The service must run on a Ray node, so this container joins as one without CPUs.
    command:
      - sh
      - -c
      - >-
        ray start --address=ray-head:6379 --num-cpus=0 --object-store-memory=100000000 &&
        exec yawline run --ray auto --config /etc/yawline/yawline.yaml --listen 0.0.0.0:8470
    environment:
      <<: *ray-environment
      YAWLINE_REDIS_URL: redis://:${REDIS_PASSWORD:?set REDIS_PASSWORD}@redis:6379/0
      YAWLINE_TOKEN: ${YAWLINE_TOKEN:?set YAWLINE_TOKEN}
    ports: ["127.0.0.1:8470:8470"]
    volumes:
      - ./yawline.yaml:/etc/yawline/yawline.yaml:ro
      - state:/home/yawline/state
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:8470/readyz"]
      interval: 10s
      start_period: 60s
    depends_on:
      redis: { condition: service_healthy }
      ray-head: { condition: service_healthy }

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes:
      - ./prometheus/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./helm/yawline/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set GRAFANA_PASSWORD}
      GF_SECURITY_DISABLE_GRAVATAR: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_ANALYTICS_FEEDBACK_LINKS_ENABLED: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_PLUGINS_PLUGIN_ADMIN_ENABLED: "false"
      GF_SNAPSHOTS_EXTERNAL_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/yawline.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana

volumes:
  state:
  prometheus:
  grafana:
