"""The stand-in and the request validator, held against GitHub's own descriptions."""

from urllib.parse import urlsplit

import graphql
import pytest

from bot.sandbox.graph import SCHEMA
from bot.sandbox.webhooks import Attempt
from tests.support.schemas import RequestValidator, data_dir, description

TYPES = {dict: {"object"}, list: {"array"}, str: {"string"}, bool: {"boolean"}, int: {"integer", "number"}}


def strays(api, schemas, value, where):
    """Yield the fields of a value that none of the schemas has with that type."""
    variants = [variant for schema in schemas for variant in api.variants(schema)]
    if value is None:
        if not any(variant.get("nullable") for variant in variants):
            yield f"{where} is null"
    elif not any(variant.get("type") in TYPES[type(value)] for variant in variants):
        yield f"{where} is unknown, or not {type(value).__name__}"
    elif isinstance(value, list):
        for item in value:
            yield from strays(
                api, [each["items"] for each in variants if "items" in each], item, f"{where}[]"
            )
    elif isinstance(value, dict):
        for name, item in value.items():
            fields = [
                each.get("properties", {}).get(name, each.get("additionalProperties")) for each in variants
            ]
            yield from strays(
                api, [each for each in fields if isinstance(each, dict)], item, f"{where}.{name}"
            )


@pytest.fixture
def tour(hub, repo, app, api, client):
    """Take every route, and return the answers."""
    pull = repo.open_pull()
    repo.open_pull(fork=repo.fork("stranger")).merge()
    sha = pull.push()
    run = pull.start_run("bench")
    job = run.add_job("job")
    artifact = job.upload("results", {"a.csv": "x"})
    job.finish("failure", "boom", ["The runner was lost"])
    run.finish()
    hub.webhooks.attempts[1] = Attempt(1, hub.deliveries[0], "", 0, False, hub.now())

    for path in ("/app", "/app/installations", "installation", "/app/hook/deliveries"):
        app.get(path)
    person, nobody = client(hub.user_token("maintainer")), client()
    person.get("/user")
    person.get("/repos/acme/kernels")
    nobody.post(f"/app-manifests/{hub.manifest_code()}/conversions")

    output = {"title": "t", "summary": "s"}
    check = api.post(
        "check-runs", json={"name": "c", "head_sha": sha, "status": "in_progress", "output": output}
    )
    api.patch(check.json()["url"], json={"status": "completed", "conclusion": "success"})
    api.post(
        "check-runs", json={"name": "d", "head_sha": sha, "status": "completed", "conclusion": "neutral"}
    )
    api.post(f"statuses/{sha}", json={"state": "success"})
    base = api.get(f"git/commits/{sha}").json()["tree"]["sha"]
    entry = {"path": "a/b", "mode": "100644", "type": "blob", "content": "x"}
    tree = api.post("git/trees", json={"base_tree": base, "tree": [entry]}).json()["sha"]
    commit = api.post("git/commits", json={"message": "m", "tree": tree, "parents": [sha]}).json()["sha"]
    api.post("git/refs", json={"ref": "refs/heads/bot/sweep", "sha": sha})
    api.patch("git/refs/heads/bot/sweep", json={"sha": commit})
    api.patch(
        api.post("pulls", json={"title": "t", "head": "bot/sweep", "base": "main"}).json()["url"],
        json={"body": "b"},
    )
    api.delete("git/refs/heads/bot/sweep")
    api.patch(api.post("issues", json={"title": "t"}).json()["url"], json={"state": "closed"})
    api.post("issues/1/labels", json={"labels": ["ciflow"]})
    comment = api.post("issues/1/comments", json={"body": "b"}).json()["url"]
    api.patch(comment, json={"body": "c"})
    api.post(f"{comment}/reactions", json={"content": "eyes"})
    api.delete(api.post("issues/1/comments", json={"body": "twice"}).json()["url"])
    pull.enqueue().destroy()
    repo.rerequest(repo.checks[0])
    repo.rerequest(repo.checks[0], whole_suite=True)
    api.post(f"actions/jobs/{job.id}/rerun")
    api.post("actions/workflows/bench.yml/dispatches", json={"ref": "main"})
    blob = api.get("contents/expected/a.csv?ref=main").json()["sha"]
    paths = f"""
        /installation/repositories collaborators/anyone/permission actions/workflows
        actions/workflows/bench.yml
        actions/workflows/bench.yml/runs actions/runs?created=>=2020-01-01 actions/runs/{run.id}
        actions/runs/{run.id}/jobs?filter=all actions/runs/{run.id}/artifacts actions/jobs/{job.id}/logs
        actions/artifacts/{artifact.id}/zip check-runs/{job.id}/annotations commits/{sha}/check-runs
        commits commits/{sha} commits/{sha}/pulls compare/main...{sha} contents/expected git/blobs/{blob}
        activity commits/{sha}/statuses git/ref/heads/main pulls?state=all pulls/1 issues?state=all issues/1
        /repositories/{repo.id}/issues/1/comments?per_page=100
    """
    for path in paths.split():
        api.get(path)
    return [*app.answers, *person.answers, *nobody.answers, *api.answers]


def test_every_route_answers_with_githubs_fields(hub, tour):
    rest = description(data_dir() / "github/github-rest.openapi.json")
    problems = RequestValidator(data_dir()).problems(hub.requests)
    for answer in tour:
        path = urlsplit(answer.url).path
        assert answer.ok, (path, answer.text)
        operation, _ = rest.operation(answer.request.method, path)
        declared = rest.resolve(operation["responses"][str(answer.status_code)])
        if answer.content:
            problems += strays(rest, [declared["content"]["application/json"]["schema"]], answer.json(), path)
    assert problems == []


def test_webhooks_carry_githubs_fields(hub, tour):
    hooks = description(data_dir() / "github/github-webhooks.openapi.json")
    problems, undescribed = set(), set()
    for delivery in hub.deliveries:
        name = f"{delivery.event}-{delivery.payload.get('action', '')}".strip("-").replace("_", "-")
        if hook := hooks.document["x-webhooks"].get(name):
            schema = hook["post"]["requestBody"]["content"]["application/json"]["schema"]
            problems.update(strays(hooks, [schema], delivery.payload, name))
        else:
            undescribed.add(name)
    assert sorted(problems) == []
    assert undescribed <= {"push", "workflow-job-in-progress"}


def test_the_graphql_schema_is_part_of_githubs():
    real = graphql.build_schema((data_dir() / "github/github.graphql").read_text("utf-8"), assume_valid=True)
    for name, kind in graphql.build_schema(SCHEMA).type_map.items():
        for field_name, field in getattr(kind, "fields", {}).items():
            assert str(field.type) == str(real.type_map[name].fields[field_name].type)


@pytest.mark.parametrize(
    ("method", "path", "body", "complaint"),
    [
        ("GET", "nonsense", None, "no such operation"),
        ("PATCH", "git/ref/heads/main", {"sha": "x"}, "no such operation"),
        ("GET", "pulls/one", None, "not of type"),
        ("GET", "pulls?sate=open", None, "unknown query parameter sate"),
        ("GET", "actions/runs/1/jobs?filter=newest", None, "is not one of"),
        ("POST", "issues/1/comments", {}, "'body' is a required property"),
        ("POST", "statuses/abc", {"state": "success", "contxt": "c"}, "unknown body field contxt"),
        ("POST", "check-runs", {"name": "c", "head_sha": "abc", "conclusion": "green"}, "is not one of"),
        ("POST", "/graphql", {"query": "{viewer{nickname}}"}, "Cannot query field"),
        ("POST", "/graphql", {"query": "query($n: String!){user(login: $n){id}}"}, "$n"),
    ],
)
def test_the_validator_rejects(hub, api, method, path, body, complaint):
    validator = RequestValidator(data_dir())
    api.request(method, path, json=body)
    assert complaint in "\n".join(validator.problems(hub.requests))
