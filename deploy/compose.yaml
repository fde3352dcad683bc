# A whole cluster on one host. Every published port is on loopback. See docs/operations.md.
name: wayfold

x-wayfold: &wayfold
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]
  depends_on:
    kafka: {condition: service_healthy}
    redis: {condition: service_healthy}
  environment:
    WAYFOLD_KAFKA: kafka:9092
    WAYFOLD_REDIS: redis://redis:6379
    WAYFOLD_REDIS_PASSWORD: ${WAYFOLD_REDIS_PASSWORD:?set it in deploy/.env}
    WAYFOLD_TOKEN: ${WAYFOLD_TOKEN:?set it in deploy/.env}
    WAYFOLD_POST_TOKEN: ${WAYFOLD_POST_TOKEN:?set it in deploy/.env}
    WAYFOLD_METRICS_TOKEN: ${WAYFOLD_METRICS_TOKEN:?set it in deploy/.env}
    WAYFOLD_CACHE_MB: "512"

services:
  # A worker like the others, and the one whose port is published.
  web:
    <<: *wayfold
    command: [worker]
    ports: ["127.0.0.1:6066:6066"]

  worker:
    <<: *wayfold
    command: [worker]

  refresh:
    <<: *wayfold
    command: [refresh, --every, 1h]
    healthcheck: {disable: true}

  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:19092:19092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:9092,CONTROLLER://:9093,HOST://:19092
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:9092,HOST://127.0.0.1:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT,HOST:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # With no replica, only the disk keeps an acknowledged record through a power cut.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: "1"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:9092"]
      interval: 30s
      timeout: 20s
      start_period: 60s

  redis:
    image: redis:8
    restart: unless-stopped
    volumes: ["redis:/data"]
    environment:
      REDISCLI_AUTH: ${WAYFOLD_REDIS_PASSWORD:?set it in deploy/.env}
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${WAYFOLD_REDIS_PASSWORD:?set it in deploy/.env}
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 60s

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    secrets: [metrics_token]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in deploy/.env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/wayfold.json
    volumes:
      - ./grafana/datasources.yaml:/etc/grafana/provisioning/datasources/wayfold.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/wayfold.yaml:ro
      - ./grafana/wayfold.json:/etc/grafana/dashboards/wayfold.json:ro
      - grafana:/var/lib/grafana

secrets:
  metrics_token: {environment: WAYFOLD_METRICS_TOKEN}

volumes: {kafka: {}, redis: {}, prometheus: {}, grafana: {}}
