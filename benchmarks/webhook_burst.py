"""2,000 webhooks over 100 pull requests from 16 senders, against the real server and its working workers."""

import hmac
import json
import random
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from multiprocessing import get_context
from statistics import quantiles

from benchmarks.report_speed import served
from benchmarks.targets import Targets
from bot.github.webhooks import parse_event
from tests.support import world

PULLS, JOBS, SENDERS = 100, 16, 16


def post_all(port, messages):
    """Each answer's status and seconds. It runs in a process of its own, apart from the stand-in."""

    def post(message):
        start = time.perf_counter()
        with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
            connection.request("POST", "/webhook", *message)
            response = connection.getresponse()
            response.read()
        return response.status, time.perf_counter() - start

    with ThreadPoolExecutor(SENDERS) as senders:
        return list(senders.map(post, messages))


def signed(hub, delivery):
    # GitHub's own payloads are about 20 kB; the stand-in's are shorter.
    body = json.dumps(delivery.payload | {"padding": "x" * 18_000}).encode()
    signature = hmac.new(hub.webhook_secret.encode(), body, "sha256").hexdigest()
    headers = {"X-GitHub-Delivery": delivery.guid, "X-GitHub-Event": delivery.event}
    return body, headers | {"X-Hub-Signature-256": f"sha256={signature}"}


def burst(targets):
    with served() as (hub, server):
        baselines = {f"expected/p{number}/vision.csv": world.csv() for number in range(JOBS)}
        repo = hub.create_repo("acme/kernels", {world.CONFIG_PATH: world.CONFIG, **baselines})
        for _ in range(PULLS):
            run = repo.open_pull().start_run("benchmarks")
            for number in range(JOBS):
                world.job(run, f"p{number}", {"hf_T5": "pass,4"} if number == 0 else None)
            run.finish()
        # Only events that must be stored and worked on: the others would flatter the figures.
        deliveries = [each for each in hub.take_deliveries() if parse_event(each.event, each.payload)]
        random.Random(0).shuffle(deliveries)
        server.start()
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            answers = process.submit(post_all, server.port, [signed(hub, d) for d in deliveries]).result()
        sent_at = time.perf_counter()
        server.settle(600)

        done = {delivery for (delivery,) in server.query("SELECT delivery FROM inbox WHERE state = 'done'")}
        lost = sum(each.guid not in done for each in deliveries) + sum(s != 202 for s, _ in answers)
        wrong = sum(world.verdicts(pull) != [("IMPROVED", "hf_T5", "p0")] for pull in repo.pulls)
        points = quantiles([seconds * 1000 for _, seconds in answers], n=100)
        looks = server.metrics()["baseline_bot_work_total{kind=look,outcome=done}"]
        writes = sum(1 + comment.edits for pull in repo.pulls for comment in pull.comments)
        print(f"{len(deliveries):,} webhooks over {PULLS} pull requests, {SENDERS} senders")
        targets.hold("  lost events, wrong reports", f"{lost}, {wrong}", "0, 0", lost == wrong == 0)
        targets.hold(
            "  answer: p50, p99", f"{points[49]:.0f} ms, {points[98]:.0f} ms", "p99 250", points[98] < 250
        )
        collapsed = looks <= len(deliveries) / 4 and writes == PULLS
        targets.hold("  looks, comment writes", f"{looks:.0f}, {writes}", "500, 100", collapsed)
        targets.note("  until all was handled", f"{time.perf_counter() - sent_at:.0f} s")


if __name__ == "__main__":
    targets = Targets()
    burst(targets)
    targets.exit()
