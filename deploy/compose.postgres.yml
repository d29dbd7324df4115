# Two replicas on PostgreSQL. From the repository's root, after `baseline-bot register`:
#   (umask 077; echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" > deploy/.env)    # once
#   docker compose --file deploy/compose.postgres.yml up --detach --build
name: baseline-bot-postgres

services:
  proxy:
    image: nginx:1.28.0-alpine
    # Plain HTTP, for the proxy that holds your certificate.
    ports: ['127.0.0.1:8000:8000']
    volumes: ['./nginx.conf:/etc/nginx/conf.d/default.conf:ro']
    depends_on: [bot]
    restart: unless-stopped

  bot:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    deploy:
      replicas: 2
    env_file: ../baseline-bot.env
    environment:
      BASELINE_BOT_DATABASE_URL: postgresql://bot:${POSTGRES_PASSWORD:?set it in deploy/.env}@database/bot
    depends_on:
      database:
        condition: service_healthy
    restart: unless-stopped
    # The server takes up to 25 s to finish what it is doing.
    stop_grace_period: 40s
    cap_drop: [ALL]
    security_opt: ['no-new-privileges:true']

  database:
    image: postgres:17.6-alpine
    environment:
      POSTGRES_USER: bot
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes: ['database:/var/lib/postgresql/data']
    healthcheck:
      # Over TCP: during its first start the image answers on the socket before it is ready.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, bot]
      interval: 5s
      retries: 24
    restart: unless-stopped

volumes:
  database:
