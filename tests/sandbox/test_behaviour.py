"""The awkward things that GitHub does, which the stand-in must do too."""

import base64
import hmac
import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import github
import pytest
import requests

from bot.sandbox import zip_of

COMMIT = (
    "mutation($input: CreateCommitOnBranchInput!) { createCommitOnBranch(input: $input) { commit { oid } } }"
)


def commit_to(api, pull, head=None):
    """Commit to a pull request's branch, and return the type of the error, if any."""
    change = {
        "branch": {"repositoryNameWithOwner": pull.head_repo.full_name, "branchName": pull.branch},
        "expectedHeadOid": head or pull.head_sha,
        "message": {"headline": "Update"},
        "fileChanges": {"additions": [{"path": "new.csv", "contents": base64.b64encode(b"1\n").decode()}]},
    }
    return api.graphql(COMMIT, input=change).get("errors", [{}])[0].get("type")


def test_pygithub_logs_in_pages_and_comments(hub, repo):
    pull = repo.open_pull()
    for number in range(35):
        pull.say(str(number))
    auth = github.Auth.AppAuth(hub.app_id, hub.private_key).get_installation_auth(1)
    client = github.Github(
        auth=auth, base_url=hub.api_url, seconds_between_requests=0, seconds_between_writes=0
    )
    remote = client.get_repo("acme/kernels").get_pull(pull.number)
    assert len(list(remote.get_issue_comments())) == 35
    assert hub.requests[-1].path.startswith(f"/repositories/{repo.id}/")
    remote.create_issue_comment("hello").edit("again")
    assert (pull.comments[-1].author, pull.comments[-1].edits) == ("baseline-bot[bot]", 1)


def test_tokens_reach_only_what_they_were_granted(hub, repo, api, client):
    hub.create_repo("other/place", installation=2)
    assert api.get("/repos/other/place").status_code == 404
    hub.permissions["actions"] = "read"
    refused = api.post("actions/runs/1/rerun-failed-jobs")
    assert (refused.status_code, refused.headers["X-Accepted-GitHub-Permissions"]) == (403, "actions=write")
    assert client(hub.user_token("maintainer")).post("check-runs", json={}).status_code == 403
    job = client(hub.actions_token(repo, contents="read"))
    assert job.get("/user").status_code == job.get("pulls").status_code == 403
    assert job.graphql("{viewer{login}}")["data"]["viewer"]["login"] == "github-actions[bot]"
    hub.expire_tokens()
    assert api.get("pulls").status_code == 401


def test_a_rerun_carries_other_jobs_over_with_new_ids_and_old_times(repo, api):
    run = repo.start_run("bench")
    kept, failed = run.add_job("kept"), run.add_job("failed")
    kept.finish()
    failed.finish("failure")
    assert api.post(f"actions/jobs/{failed.id}/rerun").status_code == 403
    run.finish()
    assert api.post(f"actions/runs/{run.id}/rerun-failed-jobs").status_code == 201
    carried, fresh = api.get(f"actions/runs/{run.id}/jobs").json()["jobs"]
    assert (carried["name"], carried["run_attempt"]) == ("kept", 2)
    assert carried["id"] != kept.id
    assert (
        carried["started_at"]
        < api.get(f"actions/runs/{run.id}").json()["run_started_at"]
        < fresh["started_at"]
    )
    assert api.get(f"actions/runs/{run.id}/jobs?filter=all").json()["total_count"] == 4


def test_runs_are_filtered_by_creation_time(repo, api):
    first, second = (f"{repo.start_run('bench').created_at:%Y-%m-%dT%H:%M:%SZ}" for _ in range(2))
    for created, count in {
        f">={second}": 1,
        f"<={first}": 1,
        f"{first}..{second}": 2,
        f">{second}": 0,
    }.items():
        assert api.get("actions/runs", params={"created": created}).json()["total_count"] == count


def test_forks_and_tags_hide_their_pull_request(repo, api):
    own, forked = repo.open_pull(), repo.open_pull(fork=repo.fork("stranger"))
    runs = [own.start_run("bench"), own.start_run("bench", tag="ciflow/1"), forked.start_run("bench")]
    assert [len(api.get(f"actions/runs/{run.id}").json()["pull_requests"]) for run in runs] == [1, 0, 0]
    assert [len(api.get(f"commits/{pull.head_sha}/pulls").json()) for pull in (own, forked)] == [1, 0]
    assert [item["number"] for item in api.get(f"pulls?head=stranger:{forked.branch}").json()] == [
        forked.number
    ]


def test_storage_ranges(hub, repo, api, client):
    content = zip_of({"a.csv": "x"})
    artifact = repo.start_run("bench").add_job("job").upload("results", content)
    hub.put_object("key", content)
    link = api.get(f"actions/artifacts/{artifact.id}/zip").headers["Location"]

    def fetch(url, span):
        return client().get(url, headers={"Range": f"bytes={span}"}).content

    assert api.get(link).status_code == 400
    assert (fetch(link, "2-5"), fetch(link, "-4")) == (content[2:6], content)
    assert fetch(f"{hub.bucket_url}/key", "-4") == content[-4:]
    assert hub.requests[-1].sent == 4
    assert client().get(f"{hub.bucket_url}/missing").status_code == 403
    hub.ranges = False
    assert fetch(link, "2-5") == content
    artifact.expire()
    assert api.get(f"actions/artifacts/{artifact.id}/zip").status_code == 410


def test_commits_are_refused_for_githubs_reasons(repo, api):
    pull = repo.open_pull()
    old = pull.head_sha
    assert commit_to(api, pull) is None
    assert (pull.read("new.csv"), repo.log(pull.branch)[0].files) == ("1\n", ["new.csv"])
    assert commit_to(api, pull, head=old) == "STALE_DATA"
    repo.protected.add(pull.branch)
    assert commit_to(api, pull) == "UNPROCESSABLE"
    assert commit_to(api, repo.open_pull(fork=repo.fork("a"))) is None
    assert commit_to(api, repo.open_pull(fork=repo.fork("b"), allow_edits=False)) == "FORBIDDEN"
    assert commit_to(api, repo.open_pull(fork=repo.fork("c", refuses_pushes=True))) == "FORBIDDEN"


def test_large_files_are_cut_short(repo, api):
    repo.commit("main", {"big": "x" * 1_100_000})
    query = """{ repository(owner: "acme", name: "kernels") {
        big: object(expression: "main:big") { ... on Blob { isTruncated text } }
        gone: object(expression: "main:big/gone") { oid }
        folder: object(expression: "main:expected") {
            ... on Tree { entries { path object { ... on Blob { text } } } }
        }
    } }"""
    files = api.graphql(query)["data"]["repository"]
    assert (files["big"]["isTruncated"], len(files["big"]["text"]), files["gone"]) == (True, 512_000, None)
    assert files["folder"]["entries"] == [{"path": "expected/a.csv", "object": {"text": "name,x\r\nm,1\r\n"}}]
    assert api.get("contents/big").json()["content"] == ""


def test_merges_keep_both_sides(repo, api):
    pull = repo.open_pull({"README.md": None})
    trunk = repo.commit("main", {"trunk.py": ""})
    assert api.get(f"compare/main...{pull.head_sha}").json()["status"] == "diverged"
    repo.merge_into(pull.branch, "main")
    assert api.get(f"compare/main...{pull.head_sha}").json()["merge_base_commit"]["sha"] == trunk
    pull.merge()
    assert (pull.merged, repo.read("README.md"), repo.read("trunk.py")) == (True, None, "")


def test_moving_a_branch_to_its_base_closes_the_pull_request(repo, api):
    pull = repo.open_pull()
    assert api.patch(f"git/refs/heads/{pull.branch}", json={"sha": repo.tip()}).status_code == 422
    api.patch(f"git/refs/heads/{pull.branch}", json={"sha": repo.tip(), "force": True})
    assert pull.state == "closed"


def test_checks_stay_completed_and_texts_have_limits(repo, api):
    pull = repo.open_pull()
    check = api.post(
        "check-runs", json={"name": "baselines", "head_sha": pull.head_sha, "conclusion": "success"}
    )
    api.patch(check.json()["url"], json={"status": "in_progress"})
    assert pull.check.status == "completed"
    assert api.patch(check.json()["url"], json={"output": {"summary": "é" * 40_000}}).status_code == 422
    assert api.post("issues/1/comments", json={"body": "x" * 65_537}).status_code == 422


def test_faults_strike_before_or_after_the_effect(hub, repo, api):
    pull = repo.open_pull()
    hub.fail("POST", "/comments$")
    hub.fail("POST", "/comments$", status=None, after=True)
    assert api.post("issues/1/comments", json={"body": "lost"}).status_code == 502
    hub.before("POST", "/comments", lambda: pull.say("before"))
    hub.after("POST", "/comments", lambda: pull.say("after"))
    with pytest.raises(requests.ConnectionError):
        api.post("issues/1/comments", json={"body": "kept"})
    assert [comment.body for comment in pull.comments] == ["before", "kept", "after"]
    hub.chaos(0.5, seed=1)
    assert {api.get("pulls").status_code for _ in range(20)} == {200, 502}


def test_rate_limits(hub, api):
    hub.limit(1, 60)
    refused = api.get("pulls")
    assert (refused.status_code, refused.headers["x-ratelimit-remaining"]) == (403, "0")
    assert api.graphql("{viewer{login}}")["errors"][0]["type"] == "RATE_LIMITED"
    hub.limit(1, 60, secondary=True)
    refused = api.get("pulls")
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "60")


def test_concurrent_writes_each_get_their_own_second(hub, repo, client):
    pull, token = repo.open_pull(), hub.user_token("maintainer")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: client(token).post("issues/1/comments", json={"body": str(n)}), range(40)))
    assert len({comment.created_at for comment in pull.comments}) == 40


def test_failed_deliveries_are_listed_and_resent_under_the_same_guid(hub, repo, app):
    received = queue.Queue()

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            received.put((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response_only(503)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=lambda: [server.handle_request() for _ in range(3)], daemon=True).start()
        hub.webhook_url = f"http://127.0.0.1:{server.server_port}/webhook"
        repo.open_pull()
        assert hub.flush() == [503, 503]
        newest = app.get("/app/hook/deliveries?status=failure&per_page=1")
        [oldest] = app.get(newest.links["next"]["url"]).json()
        assert app.post(f"/app/hook/deliveries/{oldest['id']}/attempts").status_code == 202
        headers, body = [received.get(timeout=5) for _ in range(3)][-1]
    assert (headers["X-GitHub-Event"], headers["X-GitHub-Delivery"]) == ("push", oldest["guid"])
    assert (
        headers["X-Hub-Signature-256"]
        == "sha256=" + hmac.new(hub.webhook_secret.encode(), body, "sha256").hexdigest()
    )
