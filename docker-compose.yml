# docker compose up -d --build --wait
# docker compose exec watcher dropdex open
#
# Then open the link that it prints, and drop files into ./knowledge.
# Settings go in .env, as DROPDEX_* variables. See docs/operations.md for details.

x-service: &service
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-dropdex: &dropdex
  <<: *service
  build:
    context: .
    target: dropdex
    args:
      USER_ID: ${DROPDEX_USER_ID:-1000}
      EXTRAS: ${DROPDEX_EXTRAS-ocr}
  env_file:
    - path: .env
      required: false
  networks: [default, isolated]
  stop_grace_period: 30s

x-environment: &environment
  DROPDEX_PROJECT: ${DROPDEX_PROJECT:-dropdex}
  DROPDEX_BROKER_URL: ${DROPDEX_BROKER_URL:-redis://redis:6379/0}
  DROPDEX_KNOWLEDGE_DIR: /project/knowledge

services:
  watcher:
    <<: *dropdex
    command: [dropdex, watch]
    environment:
      <<: *environment
      DROPDEX_CHROMA_URL: ${DROPDEX_CHROMA_URL:-http://chroma:8000}
      DROPDEX_CHROMA_BATCH: ${DROPDEX_CHROMA_BATCH:-5000} # A single Chroma server has no quotas.
      DROPDEX_STATE_DIR: /project/.dropdex
      DROPDEX_LISTEN: 0.0.0.0:3767
      # Some bind mounts give no file events, and then only a scan finds a change.
      DROPDEX_SCAN_SECONDS: ${DROPDEX_SCAN_SECONDS:-5}
    ports:
      - 127.0.0.1:${DROPDEX_PORT:-3767}:3767
    volumes:
      - ${DROPDEX_SETTINGS_FOLDER:-settings}:/project # dropdex.toml and checks.jsonl
      - ${DROPDEX_FOLDER:-./knowledge}:/project/knowledge
      - state:/project/.dropdex
      - models:/home/dropdex/.cache
    # Don't wait for these to be healthy: if one is down, the watcher must run to send the alert.
    depends_on: [redis, chroma]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - |
          import http.client
          watcher = http.client.HTTPConnection("127.0.0.1:3767")
          watcher.request("GET", "/healthz")
          raise SystemExit(watcher.getresponse().status != 200)
      interval: 15s
      timeout: 10s
      start_period: 60s

  # docker compose up -d --scale worker=4
  worker:
    <<: *dropdex
    command: [dropdex, worker]
    environment:
      <<: *environment
      DROPDEX_WORKERS: ${DROPDEX_WORKERS:-2}
    volumes:
      - ${DROPDEX_SETTINGS_FOLDER:-settings}:/project:ro
      - ${DROPDEX_FOLDER:-./knowledge}:/project/knowledge:ro
      - models:/home/dropdex/.cache
    depends_on:
      # The first container fills the shared volumes from the image, which fails if two do it at once.
      watcher:
        condition: service_started
      redis:
        condition: service_healthy
    healthcheck:
      test: [CMD, dropdex, worker, --check]
      interval: 30s
      timeout: 20s
      start_period: 60s

  redis:
    <<: *service
    image: redis:7.2.17-alpine
    user: redis
    # Persistence is off: the backlog is in the ledger, and a lost job is sent again.
    command: [redis-server, --bind, 0.0.0.0, --port, "6379", --protected-mode, "no", --save, ""]
    tmpfs: [/data]
    networks: [isolated]
    healthcheck:
      test: [CMD, redis-cli, -p, "6379", ping]
      interval: 5s
      timeout: 5s

  chroma:
    <<: *service
    build:
      context: .
      target: chroma
    entrypoint: [chroma]
    command: [run, --path, /data, --host, 0.0.0.0, --port, "8000"]
    volumes:
      - chroma:/data
    networks: [isolated]
    stop_grace_period: 60s # A kill during a flush damages its index, which then has to be rebuilt.
    healthcheck:
      test: # The image has neither curl nor Python.
        - CMD
        - bash
        - -c
        - exec 3<>/dev/tcp/127.0.0.1/8000 && printf 'GET /api/v2/heartbeat HTTP/1.0\r\n\r\n' >&3 && grep -q nanosecond <&3
      interval: 10s
      timeout: 5s
      start_period: 60s

networks:
  isolated:
    internal: true
    driver_opts:
      # Otherwise the host has an address on the bridge, and any of its accounts can reach Redis and Chroma.
      # The gateway mode `isolated` does the same, but only since Docker 28.
      com.docker.network.bridge.inhibit_ipv4: "true"

volumes:
  settings:
  state:
  models:
  chroma:
