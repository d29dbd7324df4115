"""What `/metrics` shows."""

import time

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from bot.core.events import Look
from bot.flows.context import Listener
from bot.github.transport import Response
from bot.store.inbox import Item


class Metrics(Listener):
    def __init__(self) -> None:
        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, "baseline_bot", registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(name, meaning, labels, "baseline_bot", registry=registry)

        self.events = counter("events", "Webhook deliveries.", "outcome")
        self.queue_depth = gauge("queue_depth", "Events that are due, on all replicas.")
        self.queue_age = gauge("queue_age_seconds", "For how long the oldest of them has been due.")
        self._work = counter("work", "Finished pieces of work.", "kind", "outcome")
        self._requests = counter("api_requests", "Answers from GitHub's API.", "status")
        self._remaining = gauge("rate_limit_remaining", "As GitHub last said.", "installation", "resource")
        self._time_to_report = Histogram(
            "time_to_report_seconds",
            "From an event's arrival to its pull request being up to date.",
            namespace="baseline_bot",
            registry=registry,
            buckets=(0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600),
        )

    def answered(self, account: str, response: Response) -> None:
        self._requests.labels(response.status).inc()
        if remaining := response.headers.get("x-ratelimit-remaining"):
            self._remaining.labels(account, response.headers.get("x-ratelimit-resource", "core")).set(
                float(remaining)
            )

    def finished(self, item: Item, error: Exception | None) -> None:
        self._work.labels(item.event.kind, "failed" if error else "done").inc()
        if isinstance(item.event, Look) and not error:
            self._time_to_report.observe(time.time() - item.received_at)
