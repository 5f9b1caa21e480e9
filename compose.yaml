# A server, workers and PostgreSQL on one machine. See docs/operations.md.
name: cxreval

x-cxreval: &cxreval
  build: .
  # Scoring starts processes, which something must reap.
  init: true
  restart: unless-stopped
  user: ${RUN_AS:-1000:1000}
  # The models' API keys, and any other setting.
  env_file: .env
  environment:
    CXREVAL_WORKSPACE: /workspace
    CXREVAL_DATABASE_URL: postgresql://cxreval@database/cxreval
    # Beside the URL, where its characters would need escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
  # Through it the containers share the settings, the key and the pictures.
  volumes:
    - type: bind
      source: ${WORKSPACE:?Set WORKSPACE in .env to the folder that holds cxreval.toml}
      target: /workspace
      bind:
        create_host_path: false
  depends_on:
    database:
      condition: service_healthy

services:
  database:
    image: postgres:18
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: cxreval
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - database:/var/lib/postgresql
    healthcheck:
      # Over TCP, since the server that sets up a new database answers on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=cxreval]
      interval: 5s
      retries: 20

  server:
    <<: *cxreval
    command: [serve, --host=0.0.0.0, --port=8470, "--allow-host=${SERVER_NAME:-localhost}"]
    # It speaks plain HTTP, so others need a proxy that adds TLS, or --certificate.
    ports:
      - ${LISTEN:-127.0.0.1}:8470:8470
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - |
          from http.client import HTTPConnection
          server = HTTPConnection("127.0.0.1", 8470)
          server.request("GET", "/health")
          assert server.getresponse().status == 200
      start_period: 30s

  worker:
    <<: *cxreval
    command: [worker]
    # Longer than a model's default timeout, so that every call in flight is stored.
    stop_grace_period: 200s
    deploy:
      replicas: ${WORKERS:-2}

volumes:
  database:
