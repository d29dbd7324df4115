# One server on SQLite. From the repository's root, after `baseline-bot register`:
#   docker compose --file deploy/compose.yml up --detach --build
name: baseline-bot

services:
  bot:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    env_file: ../baseline-bot.env
    # Plain HTTP, for the proxy that holds your certificate.
    ports: ['127.0.0.1:8000:8000']
    volumes: ['data:/data']
    restart: unless-stopped
    # The server takes up to 25 s to finish what it is doing.
    stop_grace_period: 40s
    cap_drop: [ALL]
    security_opt: ['no-new-privileges:true']

volumes:
  data:
