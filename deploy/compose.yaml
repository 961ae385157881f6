# From the project's folder, with DENIABLE_READ_TOKEN and SCHEMA_FILE (an absolute path) set:
#   docker compose -f deploy/compose.yaml up --build --detach
name: deniable

services:
  aggregator:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      DENIABLE_REDIS: redis://redis:6379
      DENIABLE_DATA_DIR: /data # only for the gateway's keys
      DENIABLE_SCHEMA: /etc/deniable/metrics.toml
      DENIABLE_READ_TOKEN: ${DENIABLE_READ_TOKEN:?set it to a long random string}
      DENIABLE_BULK_TOKEN: ${DENIABLE_BULK_TOKEN:-}
      DENIABLE_MIXER: ${DENIABLE_MIXER:-}
      DENIABLE_MIXER_TOKEN: ${DENIABLE_MIXER_TOKEN:-}
      DENIABLE_WORKERS: ${DENIABLE_WORKERS:-2}
    volumes:
      - gateway-keys:/data
      - type: bind
        source: ${SCHEMA_FILE:?set it to the absolute path of your schema}
        target: /etc/deniable/metrics.toml
        read_only: true
    ports:
      # Loopback only: nginx, on the host, ends TLS.
      - 127.0.0.1:8470:8470
    depends_on:
      redis:
        condition: service_healthy
    init: true
    stop_grace_period: 30s
    restart: unless-stopped

  redis:
    image: redis:8
    command: redis-server --appendonly yes --appendfsync always --maxmemory-policy noeviction
    volumes:
      - redis-data:/data
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 2s
      start_period: 10m
    restart: unless-stopped

volumes:
  gateway-keys:
  redis-data:
