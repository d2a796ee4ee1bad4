# See docs/operating.md. The variables go in a file .env beside this one.
name: wikirecs

x-environment: &environment
  PREFECT_API_URL: http://prefect:4200/api
  PREFECT_UI_URL: http://127.0.0.1:4200
  PREFECT_API_AUTH_STRING: ${WIKIRECS_LOGIN:?set WIKIRECS_LOGIN to name:password}
  PREFECT_SERVER_ANALYTICS_ENABLED: "false"
  PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
  DO_NOT_TRACK: "1"
  WIKIRECS_LAKE: /lake

x-image: &image
  build: .
  init: true
  restart: unless-stopped

x-volumes: &volumes
  - lake:/lake
  - dumps:/home/wikirecs/dumps
  - ${WIKIRECS_FILES:-./files}:/files:ro

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_DB: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to letters and digits}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, postgres, --port, "5432", --username, prefect]
      interval: 2s
      retries: 60

  prefect:
    <<: *image
    command: [python, -m, flows.runtime.server_app, 0.0.0.0, "4200"]
    volumes:
      - lake:/lake:ro
    environment:
      <<: *environment
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD}@postgres:5432/prefect
      PREFECT_SERVER_API_AUTH_STRING: ${WIKIRECS_LOGIN}
      PREFECT_SERVER_API_CSRF_PROTECTION_ENABLED: "true"
      PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/wikirecs/ui
    ports:
      - 127.0.0.1:4200:4200
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://prefect:4200/api/health')"]
      interval: 3s
      retries: 60

  runner:
    <<: *image
    command: [wikirecs, serve, "${WIKIRECS_CONFIG:-}", --set, "cluster.address=${WIKIRECS_CLUSTER:-}"]
    environment:
      <<: *environment
      WIKIRECS_TOKEN: ${WIKIRECS_TOKEN:-}
    volumes: *volumes
    depends_on:
      prefect: {condition: service_healthy}

  # The scheduler has no login and runs whatever it is sent, so its port is never published.
  scheduler:
    <<: *image
    profiles: [cluster]
    command: [dask, scheduler, --host, 0.0.0.0, --port, "8786", --dashboard-address, "127.0.0.1:0"]
    environment: *environment

  worker:
    <<: *image
    profiles: [cluster]
    command:
      [dask, worker, "tcp://scheduler:8786", --nthreads, "1", --memory-limit, "0",
       --dashboard-address, "127.0.0.1:0"]
    environment: *environment
    volumes: *volumes
    deploy:
      replicas: 2
    depends_on: [scheduler]

volumes:
  dumps:
  lake:
  postgres:
