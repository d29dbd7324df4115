"""One server with a person's token, asked many things."""

import hmac
import json
import sqlite3
from contextlib import closing
from urllib.parse import urlencode

import pytest

from bot.entry.logs import redacted
from bot.entry.server.webhook import MAX_BODY_BYTES
from bot.sandbox import Hub
from tests.support.forked import ForkedServer
from tests.support.server import until
from tests.support.world import CONFIG, CONFIG_PATH, CUDA, ROCM, bench, csv, replies, verdicts

# The test vector in GitHub's documentation.
SECRET, BODY = "It's a Secret to Everybody", b"Hello, World!"
SIGNATURE = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Hub() as hub:
        hub.webhook_secret = SECRET
        env = {"BASELINE_BOT_APP_ID": "", "GITHUB_TOKEN": hub.user_token("maintainer")}
        url = f"sqlite:///{tmp_path_factory.mktemp('http')}/bot.sqlite"
        with ForkedServer(hub, url, env | {"BASELINE_BOT_BATCH_SECONDS": "0"}) as server:
            yield server


def new_pull(hub, name):
    return hub.create_repo(name, {CONFIG_PATH: CONFIG, CUDA: csv(), ROCM: csv()}).open_pull()


def post(server, body, event="ping", delivery="by-hand", signature=None):
    if signature is None:
        signature = "sha256=" + hmac.new(SECRET.encode(), body, "sha256").hexdigest()
    headers = {"X-GitHub-Event": event, "X-GitHub-Delivery": delivery, "X-Hub-Signature-256": signature}
    status, text = server.request("POST", "/webhook", body, headers)
    return status, json.loads(text)["status"]


def test_the_signature_is_checked_before_the_body_is_looked_at(server):
    assert post(server, BODY, signature=SIGNATURE) == (400, "malformed")
    for wrong in ("", SIGNATURE[:-1] + "8", SIGNATURE.removeprefix("sha256="), "sha256=é"):
        assert post(server, BODY, delivery="forged", signature=wrong) == (401, "unsigned")
    assert [line["outcome"] for line in server.logs() if line.get("delivery") == "forged"] == ["unsigned"] * 4


@pytest.mark.parametrize(
    "body", [b"", b"\xff", b"payload=", b"[" * 100_000, b'{"action": "opened"}'], ids=len
)
def test_a_signed_body_that_makes_no_sense_is_refused(server, body):
    assert post(server, body, "pull_request") == (400, "malformed")


def test_a_body_above_the_limit_is_refused_whether_or_not_it_says_its_length(server):
    status, text = server.request("POST", "/webhook", None, {"Content-Length": str(MAX_BODY_BYTES + 1)})
    assert (status, "limit of 26,214,400 bytes" in text) == (413, True)
    assert server.request("POST", "/webhook", iter([b" " * MAX_BODY_BYTES, b" "]))[0] == 413
    assert post(server, b"{}".ljust(MAX_BODY_BYTES)) == (202, "ignored")


def test_health_fails_while_the_database_can_be_read_but_not_written(server):
    def health():
        return server.request("GET", "/healthz")

    with closing(sqlite3.connect(server.env["BASELINE_BOT_DATABASE_URL"].removeprefix("sqlite:///"))) as db:
        db.execute("CREATE TRIGGER full BEFORE INSERT ON inbox BEGIN SELECT raise(FAIL, 'disk is full'); END")
        try:
            until(lambda: health() == (503, '{"database":"down","workers":"down"}'), "the failure", 20)
        finally:
            db.execute("DROP TRIGGER full")
    until(lambda: health()[0] == 200, "the recovery")


def test_a_form_encoded_delivery_is_handled_once(server):
    pull = new_pull(server.hub, "acme/forms")
    pull.say("@bot help\n\n100% & more + é")
    body = urlencode({"payload": json.dumps(server.hub.take_deliveries()[-1].payload)}).encode()

    assert post(server, body, "issue_comment", "form") == (202, "accepted")
    assert post(server, body, "issue_comment", "form") == (202, "duplicate")
    server.settle()
    assert len(replies(pull)) == 1


def test_health_metrics_and_logs_tell_of_the_work_and_of_no_secret(server):
    hub, pull = server.hub, new_pull(server.hub, "acme/kernels")
    bench(pull, cuda={"hf_T5": "pass,3"})
    hub.fail("GET", "^(?!/repos/|/user)", None, times=8)  # The signed links, until an attempt has failed.
    server.settle()
    pull.say("@bot update-expected")
    command = hub.deliveries[-1].guid
    server.settle()
    assert (verdicts(pull), pull.repo.statuses[-1].state) == ([], "success")

    assert server.request("GET", "/healthz") == (200, '{"database":"ok","workers":"ok"}')
    metrics = {name.removeprefix("baseline_bot_"): value for name, value in server.metrics().items()}
    assert metrics["events_total{outcome=accepted}"] >= 6
    assert metrics["time_to_report_seconds_count"] >= 1
    assert metrics["api_requests_total{status=201}"] >= 3
    assert 0 < metrics["rate_limit_remaining{installation=token,resource=core}"] < 5000
    assert {"queue_depth", "queue_age_seconds"} <= set(metrics)

    logs = server.logs()
    assert len(logs) == len(server.output.splitlines())
    assert [(e["repo"], e["pull"]) for e in logs if e.get("delivery") == command] == [("acme/kernels", 1)]
    assert any("the download broke off" in line.get("error", "") for line in logs)
    signatures = [r.query["sig"] for r in hub.requests if r.host == "storage"]
    shown = server.output + "".join(comment.body for comment in pull.comments)
    assert signatures
    assert [s for s in (SECRET, *hub.credentials.tokens, *signatures) if s in shown] == []


@pytest.mark.parametrize(
    "text",
    [
        "Bearer ghs_4242_aaaa.SECRET-SECRET_x",
        "github_pat_11ASECRET_SECRET",
        "eyJhbGciOiJSUzI1NiJ9.SECRET.SECRET",
        "-----BEGIN RSA PRIVATE KEY-----\nSECRET\n-----END RSA PRIVATE KEY-----",
        "/a.zip?se=2026&sig=SECRET%3D&sp=r",
        "/a.zip?X-Amz-Credential=SECRET&X-Amz-Signature=SECRET",
        "postgresql://bot:SECRET@db/bot",
        "postgresql://db/bot?password=SECRET",
    ],
)
def test_a_secret_that_reaches_a_log_line_is_taken_out(text):
    line = redacted(f"before {text} after")

    assert ("SECRET" in line, line[:7], line[-6:]) == (False, "before ", " after")
