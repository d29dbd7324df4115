# From the repository's root: docker build --file deploy/Dockerfile --tag baseline-bot .
FROM python:3.13.7-slim-bookworm

ENV PYTHONUNBUFFERED=1

WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY bot bot
# The package links to these templates.
COPY deploy/baseline-bot.yml deploy/baseline-bot-sweep.yml deploy/baseline-bot-edits.yml deploy/
RUN pip install --no-cache-dir --disable-pip-version-check --constraint constraints.txt ".[postgres]"

RUN useradd --uid 10001 --no-create-home --home-dir /data bot && install -d -o bot -g bot /data
# A number, so that an orchestrator can tell that it is not root.
USER 10001
# The SQLite file lies in the working directory.
WORKDIR /data
VOLUME /data

EXPOSE 8000
# http.client, because urllib would send this through the environment's proxy.
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000, timeout=5); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
# No shell in between, so SIGTERM reaches the server.
ENTRYPOINT ["baseline-bot"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
