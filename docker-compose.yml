# docker compose up --detach --scale worker=4
# docker compose exec web cat /secrets/token     prints the login token
# Settings go in a file named .env beside this one. See docs/guide/deploying.md.
name: vitrail

x-confined: &confined
  user: "10001:10001"
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: local # rotates, unlike the default

x-vitrail: &vitrail
  <<: *confined
  image: vitrail:local
  pull_policy: never # `secrets` builds it
  init: true
  env_file: [{ path: .env, required: false }]
  environment: &servers
    VITRAIL_DATABASE_URL_FILE: /secrets/database_url
    VITRAIL_BROKER_URL_FILE: /secrets/broker_url
    VITRAIL_DATABASE_DISK: /database
    VITRAIL_STORAGE: ${VITRAIL_STORAGE:-/images} # or s3://BUCKET/PREFIX, with the AWS_ variables in .env
  volumes:
    - secrets:/secrets:ro
    - database:/database:ro # to read its free space; the files belong to another user
    - images:/images

x-after-migration: &after-migration
  migrate: { condition: service_completed_successfully }
  redis: { condition: service_healthy }

services:
  secrets:
    <<: *confined
    image: vitrail:local
    pull_policy: never
    build:
      context: .
      dockerfile: deploy/docker/Dockerfile
      args: { SUBJECT_MODEL: "${VITRAIL_SUBJECT_MODEL:-}" } # see docs/guide/subject.md
    command: [python, /opt/deploy/make_secrets.py, /secrets, "postgres:5432", "redis:6379"]
    network_mode: none
    volumes: ["secrets:/secrets"]

  postgres:
    image: pgvector/pgvector:pg18-trixie
    command:
      - postgres
      - --max_connections=${POSTGRES_CONNECTIONS:-300}
      - --shared_buffers=${POSTGRES_BUFFERS:-1GB}
      - --maintenance_work_mem=256MB
      - --work_mem=32MB
      - --random_page_cost=1.1
      - --wal_compression=lz4
      - --max_wal_size=2GB
      - --min_wal_size=32MB
      - --checkpoint_timeout=15min
      - --default_toast_compression=lz4
      - --autovacuum_naptime=15s
      - --log_min_error_statement=panic # statements hold users' URLs
      - --log_error_verbosity=terse # and so do the details of errors
    environment:
      POSTGRES_USER: vitrail
      POSTGRES_PASSWORD_FILE: /secrets/postgres_password
      # The built-in order never changes with the image's libraries, which would corrupt indexes.
      POSTGRES_INITDB_ARGS: >-
        --auth-host=scram-sha-256 --encoding=UTF8 --locale-provider=builtin --builtin-locale=C.UTF-8
    shm_size: 2gb # parallel queries and vacuums put their memory there
    volumes:
      - secrets:/secrets:ro
      - database:/var/lib/postgresql # since version 18, not its data/ folder
    depends_on: &after-secrets
      secrets: { condition: service_completed_successfully }
    healthcheck:
      # Over TCP, because the server that sets up a new database listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=vitrail]
      interval: 3s
      start_period: 10m
    stop_grace_period: 2m
    restart: unless-stopped
    logging: *logging

  redis:
    <<: *confined
    image: redis:8-alpine
    command: [redis-server, /secrets/redis.conf, --save, "", --maxmemory-policy, noeviction]
    volumes: ["secrets:/secrets:ro"]
    tmpfs: [/data]
    depends_on: *after-secrets
    healthcheck:
      test: [CMD-SHELL, "REDISCLI_AUTH=$$(cat /secrets/redis_password) redis-cli ping | grep -q PONG"]
      interval: 3s
    restart: unless-stopped

  migrate:
    <<: *vitrail
    command: [vitrail, migrate]
    depends_on:
      postgres: { condition: service_healthy }

  web:
    <<: *vitrail
    command: [vitrail, web, --host=0.0.0.0, --port=8000]
    environment:
      <<: *servers
      VITRAIL_TOKEN_FILE: /secrets/token
    ports: ["127.0.0.1:${VITRAIL_WEB_PORT:-8000}:8000"]
    depends_on: *after-migration
    healthcheck:
      test: [CMD, python, /opt/deploy/check_health.py, web, "8000"]
      interval: 10s
      start_period: 5m
    stop_grace_period: 30s
    restart: unless-stopped

  worker:
    <<: *vitrail
    command: [vitrail, worker, "--workers=${VITRAIL_WORKERS:-1}"]
    scale: 2
    depends_on: *after-migration
    healthcheck:
      test: [CMD, python, /opt/deploy/check_health.py, worker]
      interval: 30s
      start_period: 5m
    stop_grace_period: 1m
    restart: unless-stopped

volumes:
  database:
  images:
  secrets:
