"""Workflows, runs, jobs, logs and artifacts."""

from datetime import datetime, timedelta

from bot.sandbox import shapes
from bot.sandbox.actions import Artifact, Dispatch, Run, Workflow
from bot.sandbox.messages import ApiError, Json, Response, json_response, redirect
from bot.sandbox.rest.call import Call, found, parse_time
from bot.sandbox.rest.router import route

RETENTION = timedelta(days=90)
RERUN_WINDOW = timedelta(days=30)
MAX_RERUNS = 50


@route("GET /repos/{repo}/actions/workflows", "actions")
def list_workflows(call: Call) -> Response:
    return call.page(list(call.repo.workflows.values()), shapes.workflow, "workflows")


@route("GET /repos/{repo}/actions/workflows/{name}", "actions")
def get_workflow(call: Call) -> Json:
    return shapes.workflow(_workflow(call))


@route("POST /repos/{repo}/actions/workflows/{name}/dispatches", "actions")
def dispatch(call: Call) -> Response:
    repo, workflow, ref = call.repo, _workflow(call), call.required("ref")
    name = ref.removeprefix("refs/heads/").removeprefix("refs/tags/")
    if name not in repo.branches and name not in repo.tags:
        raise ApiError(422, f"No ref found for: {ref}")
    # What counts is the file at that ref. A workflow that a test made without a file takes anything.
    inputs, text = call.body.get("inputs", {}), repo.read(workflow.path, name)
    if text is not None and "workflow_dispatch" not in text:
        raise ApiError(422, "Workflow does not have 'workflow_dispatch' trigger")
    if unexpected := [each for each in inputs if text is not None and f"{each}:" not in text]:
        raise ApiError(422, f"Unexpected inputs provided: {unexpected}")
    run = repo.start_run(
        workflow.name, branch=name, event="workflow_dispatch", actor=call.caller.login, inputs=inputs
    )
    repo.dispatches.append(Dispatch(workflow.name, ref, inputs, run))
    return Response(204)


@route("GET /repos/{repo}/actions/workflows/{name}/runs", "actions")
def list_workflow_runs(call: Call) -> Response:
    workflow = _workflow(call)
    return _page_of_runs(call, [run for run in call.repo.runs if run.workflow is workflow])


@route("GET /repos/{repo}/actions/runs", "actions")
def list_runs(call: Call) -> Response:
    return _page_of_runs(call, call.repo.runs)


@route("GET /repos/{repo}/actions/runs/{id}", "actions")
def get_run(call: Call) -> Json:
    return shapes.run(call.one_of(call.repo.runs_by_id))


@route("GET /repos/{repo}/actions/runs/{id}/jobs", "actions")
def list_jobs(call: Call) -> Response:
    run = call.one_of(call.repo.runs_by_id)
    listed = [job for job in run.all_jobs if call.query.get("filter") == "all" or job.attempt == run.attempt]
    return call.page(listed, shapes.job, "jobs")


@route("GET /repos/{repo}/actions/runs/{id}/artifacts", "actions")
def list_artifacts(call: Call) -> Response:
    run = call.one_of(call.repo.runs_by_id)
    artifacts = [each for each in run.artifacts if call.query.get("name") in (None, each.name)]
    return call.page(
        artifacts if call.query.get("direction") == "asc" else artifacts[::-1], _artifact, "artifacts"
    )


@route("GET /repos/{repo}/actions/artifacts/{id}/zip", "actions")
def download_artifact(call: Call) -> Response:
    artifact = call.one_of(call.repo.artifacts_by_id)
    if artifact.expired:
        raise ApiError(410, "Artifact has expired")
    return _signed_link(call, f"/artifacts/{artifact.id}", artifact.content)


@route("GET /repos/{repo}/actions/jobs/{id}/logs", "actions")
def download_log(call: Call) -> Response:
    job = call.one_of(call.repo.jobs_by_id)
    return _signed_link(call, f"/logs/{job.id}", found(job.log))


@route("POST /repos/{repo}/actions/jobs/{id}/rerun", "actions")
def rerun_job(call: Call) -> Response:
    job = call.one_of(call.repo.jobs_by_id)
    if job.attempt != job.run.attempt:
        raise ApiError(403, "Only jobs from the current attempt can be re-run")
    return _rerun(call, job.run, [job.name])


@route("POST /repos/{repo}/actions/runs/{id}/rerun-failed-jobs", "actions")
def rerun_failed_jobs(call: Call) -> Response:
    run = call.one_of(call.repo.runs_by_id)
    if run.conclusion == "success":
        raise ApiError(403, "This workflow run cannot be retried")
    return _rerun(call, run, [job.name for job in run.jobs if job.conclusion != "success"])


@route("POST /repos/{repo}/actions/runs/{id}/cancel", "actions")
def cancel_run(call: Call) -> Response:
    run = call.one_of(call.repo.runs_by_id)
    if run.status == "completed":
        raise ApiError(409, "Cannot cancel a workflow run that is completed.")
    run.finish("cancelled")
    return json_response({}, 202)


def _rerun(call: Call, run: Run, names: list[str]) -> Response:
    if run.status != "completed":
        raise ApiError(403, "This workflow is already running")
    if run.repo.hub.now() - run.created_at > RERUN_WINDOW:
        raise ApiError(403, "Unable to retry this workflow run because it was created over a month ago")
    if run.attempt > MAX_RERUNS:
        raise ApiError(403, f"This workflow run has reached the limit of {MAX_RERUNS} re-runs")
    run.rerun(names, call.caller.login)
    return json_response({}, 201)


def _workflow(call: Call) -> Workflow:
    repo, name = call.repo, call.args["name"]
    if name.endswith(".yml") and repo.store.find(repo.tip(), f".github/workflows/{name}"):
        repo.workflow(name.removesuffix(".yml"))
    return found(next((each for each in repo.workflows.values() if name in (str(each.id), each.file)), None))


def _page_of_runs(call: Call, runs: list[Run]) -> Response:
    wanted = call.query.get
    chosen = [
        run
        for run in reversed(runs)
        if wanted("head_sha") in (None, run.head_sha)
        and (run.is_indexed or "head_sha" not in call.query)
        and wanted("branch") in (None, run.head_branch)
        and wanted("event") in (None, run.event)
        and ("status" not in call.query or wanted("status") in (run.status, run.conclusion))
        and ("created" not in call.query or _within(run.created_at, call.query["created"]))
    ]
    return call.page(chosen, shapes.run, "workflow_runs")


def _within(time: datetime, span: str) -> bool:
    """GitHub's search syntax for dates, in which a bare date stands for its whole day."""

    def start(text: str) -> datetime:
        return parse_time(text.lstrip("<>="))

    def end(text: str) -> datetime:
        return start(text) + (timedelta(seconds=1) if "T" in text else timedelta(days=1))

    if span.startswith(">"):
        return time >= (start(span) if span.startswith(">=") else end(span))
    if span.startswith("<"):
        return time < (end(span) if span.startswith("<=") else start(span))
    first, _, last = span.partition("..")
    return (first == "*" or time >= start(first)) and (last == "*" or time < end(last or first))


def _signed_link(call: Call, path: str, content: bytes) -> Response:
    return redirect(call.hub.storage_url + call.hub.storage.signed(path, content))


def _artifact(artifact: Artifact) -> Json:
    run = artifact.run
    url = shapes.api_url(run.repo, f"/actions/artifacts/{artifact.id}")
    return {
        "id": artifact.id,
        "name": artifact.name,
        "size_in_bytes": len(artifact.content),
        "digest": artifact.digest,
        "expired": artifact.expired,
        "created_at": shapes.timestamp(artifact.created_at),
        "updated_at": shapes.timestamp(artifact.created_at),
        "expires_at": shapes.timestamp(artifact.created_at + RETENTION),
        "workflow_run": {"id": run.id, "head_branch": run.head_branch, "head_sha": run.head_sha},
        "url": url,
        "archive_download_url": f"{url}/zip",
    }
