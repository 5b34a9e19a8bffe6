# Prefect on PostgreSQL, MinIO, a control worker and a GPU agent. See docs/guides/nights.md.
name: benchgate

x-benchgate: &benchgate
  image: benchgate
  pull_policy: never # The service `server` builds it.
  restart: unless-stopped

x-client: &client
  PREFECT_API_URL: http://server:4200/api
  PREFECT_API_AUTH_STRING: ${PREFECT_AUTH:?set it to user:password in infra/.env}
  PREFECT_API_KEY: ${PREFECT_API_KEY:-}
  SCRIBE_GRAPHQL_ENDPOINT: ${SCRIBE_GRAPHQL_ENDPOINT:-}
  SCRIBE_GRAPHQL_ACCESS_TOKEN: ${SCRIBE_GRAPHQL_ACCESS_TOKEN:-}
  AWS_ENDPOINT_URL: http://minio:9000
  AWS_ACCESS_KEY_ID: benchgate
  AWS_SECRET_ACCESS_KEY: ${MINIO_PASSWORD:?set it in infra/.env}
  AWS_DEFAULT_REGION: us-east-1

# For a private repository: a folder with a read-only key and known_hosts, owned by user 10001.
x-keys: &keys "${SSH_FOLDER:-no-keys}:/home/benchgate/.ssh:ro"

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in infra/.env}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=prefect]
      interval: 5s
      retries: 20
    networks: [database]
    volumes: ["postgres:/var/lib/postgresql/data"]

  minio:
    # MinIO's own images may not be pullable, so this takes conda-forge's build.
    build:
      dockerfile_inline: |
        FROM mambaorg/micromamba:2
        USER root
        RUN micromamba create --yes --prefix /opt/minio --channel conda-forge minio-server
    restart: unless-stopped
    # A folder at the top of the drive is a bucket.
    entrypoint: [sh, -c, "mkdir -p /data/benchgate && exec /opt/minio/bin/minio server /data"]
    environment:
      MINIO_ROOT_USER: benchgate
      MINIO_ROOT_PASSWORD: ${MINIO_PASSWORD:?set it in infra/.env}
      MINIO_BROWSER: "off"
      MINIO_CALLHOME_ENABLE: "off"
      MINIO_UPDATE: "off"
    ports: ["127.0.0.1:9000:9000"]
    volumes: ["minio:/data"]

  server:
    <<: *benchgate
    build: ..
    command: [prefect, server, start, --host=0.0.0.0]
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD}@postgres/prefect
      PREFECT_SERVER_API_AUTH_STRING: ${PREFECT_AUTH}
      PREFECT_SERVER_ANALYTICS_ENABLED: "false"
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_UI_STATIC_DIRECTORY: /home/benchgate/ui
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:4200/api/health').raise_for_status()"]
      interval: 30s
      start_period: 3m
      start_interval: 3s
    networks: [database, default]
    ports: ["127.0.0.1:4200:4200"]

  deploy:
    <<: *benchgate
    restart: "no"
    command: [benchgate, deploy, /etc/benchgate.yaml, --store=s3://benchgate/store]
    depends_on:
      server: {condition: service_healthy}
    environment: *client
    volumes: ["${BENCHGATE_SETTINGS:-../configs/deployments/default.yaml}:/etc/benchgate.yaml:ro"]

  control:
    <<: *benchgate
    command: [benchgate, control, --name=control]
    depends_on: &deployed
      deploy: {condition: service_completed_successfully}
      minio: {condition: service_started}
    environment:
      <<: *client
      GITHUB_TOKEN: ${GITHUB_TOKEN:-}
      GITHUB_API_URL: ${GITHUB_API_URL:-}
      BENCHGATE_SITE_URL: ${BENCHGATE_SITE_URL:-}
    volumes: ["control:/home/benchgate", *keys]

  agent:
    <<: *benchgate
    image: benchgate:cuda
    build:
      context: ..
      args: {TORCH_INDEX: "https://pypi.org/simple"}
    command: [benchgate, agent, --gpu=0]
    # Results record the host's name, and the agent is named after it.
    hostname: ${AGENT_HOST:-compose}
    depends_on: *deployed
    environment: *client
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    shm_size: 8gb
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]
    # The host's folder of locks, so that runs outside the container wait for the GPU too.
    volumes: ["agent:/home/benchgate", "/tmp/benchgate-gpu-locks:/tmp/benchgate-gpu-locks", *keys]

networks:
  database: {internal: true}

volumes:
  agent:
  control:
  minio:
  no-keys:
  postgres:
