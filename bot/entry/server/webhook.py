"""The server's HTTP routes. A webhook is stored before it is answered, and handled afterwards."""

import asyncio
import json
import uuid
from urllib.parse import parse_qs

import structlog
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy.exc import SQLAlchemyError
from starlette.requests import ClientDisconnect

from bot.entry.server.health import WriteProbe
from bot.entry.server.metrics import Metrics
from bot.entry.server.queue import Queue
from bot.flows.queue.intake import accept
from bot.github.webhooks import BadPayload, is_signed, parse_event
from bot.store.inbox import Arrival
from bot.store.store import Store

MAX_BODY_BYTES = 25 * 2**20  # GitHub sends nothing larger.
BURST = 4  # Deliveries stored together.

log = structlog.get_logger()


class _Intake:
    """Deliveries that arrive while one is being stored share the next transaction."""

    def __init__(self, store: Store, queue: Queue) -> None:
        self._store, self._queue = store, queue
        self._turn = asyncio.Lock()
        self._arrivals: list[Arrival] = []
        self._outcomes: dict[str, str] = {}

    async def submit(self, arrival: Arrival) -> str:
        arrivals, outcomes = self._arrivals, self._outcomes
        arrivals.append(arrival)
        async with self._turn:
            if arrivals is self._arrivals:
                self._arrivals, self._outcomes = [], {}
                try:
                    outcomes |= await asyncio.to_thread(accept, self._store, arrivals)
                except SQLAlchemyError as error:
                    log.error("could not store deliveries", error=str(error).partition("\n")[0])
                if list(outcomes.values()).count("accepted") >= BURST:
                    self._queue.give_way()
        return outcomes.get(arrival.delivery, "unstored")


async def _body_of(request: Request) -> bytes | None:
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return None
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            return None
    return bytes(body)


def create_app(secret: str, store: Store, queue: Queue, metrics: Metrics) -> FastAPI:
    app = FastAPI(openapi_url=None)
    intake, probe = _Intake(store, queue), WriteProbe(store.inbox, queue.replica.name)

    def answer(status: int, outcome: str, detail: str = "") -> Response:
        metrics.events.labels(outcome).inc()
        if status >= 400:
            log.warning("delivery refused", outcome=outcome, detail=detail)
        return JSONResponse({"status": outcome} | ({"detail": detail} if detail else {}), status)

    @app.post("/webhook")
    async def webhook(request: Request) -> Response:
        delivery = request.headers.get("x-github-delivery", "")[:100] or str(uuid.uuid4())
        with structlog.contextvars.bound_contextvars(delivery=delivery):
            try:
                return await receive(request, delivery)
            except ClientDisconnect:
                return answer(400, "malformed", "the body broke off")

    async def receive(request: Request, delivery: str) -> Response:
        body, header = await _body_of(request), request.headers.get
        if body is None:
            return answer(413, "too_large", f"the body is above the limit of {MAX_BODY_BYTES:,} bytes")
        if not is_signed(secret, body, header("x-hub-signature-256", "")):
            return answer(401, "unsigned", "the signature does not match BASELINE_BOT_WEBHOOK_SECRET")
        try:
            is_form = body.startswith(b"payload=")
            payload = json.loads(parse_qs(body.decode())["payload"][0] if is_form else body)
            event = parse_event(header("x-github-event", ""), payload)
        except (ValueError, KeyError, RecursionError):
            return answer(400, "malformed", "the body is not JSON")
        except BadPayload as error:
            return answer(400, "malformed", str(error))
        if event is None:
            return answer(202, "ignored")
        outcome = await intake.submit(Arrival(delivery, event))
        if outcome == "unstored":
            return answer(503, outcome, "the database is away; the delivery will be asked for again")
        return answer(202, outcome)

    def backlog() -> tuple[int, float] | None:
        try:
            return store.inbox.backlog()
        except SQLAlchemyError:
            return None

    @app.get("/healthz")
    async def healthz() -> Response:
        age = await probe.backlog_age()
        parts = {"database": age is not None, "workers": age is not None and queue.is_working(age)}
        body = {name: "ok" if is_ok else "down" for name, is_ok in parts.items()}
        return JSONResponse(body, 200 if all(parts.values()) else 503)

    @app.get("/metrics")
    def show_metrics() -> Response:
        depth, age = backlog() or (float("nan"), float("nan"))
        metrics.queue_depth.set(depth)
        metrics.queue_age.set(age)
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return app
