# Build from the repository's root: docker build -f deploy/Dockerfile -t yawline:0.1.0 .
FROM python:3.14-slim

# KubeRay's probes of Ray call wget.
RUN apt-get update && apt-get install -y --no-install-recommends wget && rm -rf /var/lib/apt/lists/*
# PyAV's FFmpeg checks HLS segments' certificates against Red Hat's path only.
RUN mkdir -p /etc/pki/tls && ln -s /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/cert.pem

COPY pyproject.toml constraints.txt README.md LICENSE /src/
COPY shared /src/shared
COPY services /src/services
RUN python -m pip install --no-cache-dir -c /src/constraints.txt "/src[cluster]"

# Ray asks cloud metadata addresses where it runs, unless it finds this file.
RUN useradd --create-home --uid 1000 yawline && echo '{}' > /home/yawline/ray_bootstrap_config.yaml
ENV HOME=/home/yawline \
    ORT_DISABLE_TELEMETRY=1 \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/ \
    RAY_worker_niceness=0 \
    YAWLINE_STATE_DIR=/home/yawline/state
USER 1000
WORKDIR /home/yawline
RUN mkdir -m 700 state
EXPOSE 8470
CMD ["yawline", "run", "--listen", "0.0.0.0:8470"]
