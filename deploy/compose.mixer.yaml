# A mixer, from the project's folder:
#   docker compose -f deploy/compose.mixer.yaml up --build --detach
#   docker compose -f deploy/compose.mixer.yaml exec mixer deniable mixer admit APP
name: deniable-mixer

services:
  mixer:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: mixer serve --port 8470
    environment:
      DENIABLE_DATA_DIR: /data
    volumes:
      - mixer-data:/data
    ports:
      # Loopback only: nginx, on the host, ends TLS.
      - 127.0.0.1:8471:8470
    init: true
    stop_grace_period: 30s
    restart: unless-stopped

volumes:
  mixer-data:
