"""The JSON that REST answers and webhook payloads share: a subset of GitHub's fields, under its names."""

from __future__ import annotations

import zlib
from datetime import datetime

from bot.sandbox.actions import Job, Run, Workflow
from bot.sandbox.branches import GitRepo, Push
from bot.sandbox.checks import Check
from bot.sandbox.git import Commit
from bot.sandbox.messages import Json
from bot.sandbox.repo import Comment, Issue, MergeGroup, Pull, Repo

NO_COMMIT = "0" * 40


def timestamp(time: datetime | None) -> str | None:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}" if time else None


def api_url(repo: GitRepo, path: str = "") -> str:
    # PyGithub follows `url` fields, and refuses any that leaves the host that it was given.
    return f"{repo.hub.api_url}/repos/{repo.full_name}{path}"


def html_url(repo: GitRepo, path: str = "") -> str:
    return f"https://github.com/{repo.full_name}{path}"


def user(login: str) -> Json:
    return {
        "login": login,
        "id": zlib.crc32(login.encode()),
        "type": "Bot" if login.endswith("[bot]") else "User",
    }


def owner(repo: GitRepo) -> Json:
    return user(repo.owner) | {"type": "User" if repo.parent else "Organization"}


def minimal_repository(repo: GitRepo) -> Json:
    return {
        "id": repo.id,
        "name": repo.name,
        "full_name": repo.full_name,
        "owner": owner(repo),
        "private": False,
        "fork": repo.parent is not None,
        "url": api_url(repo),
        "html_url": html_url(repo),
    }


def repository(repo: GitRepo) -> Json:
    return minimal_repository(repo) | {"default_branch": repo.default_branch, "archived": False}


def labels(item: Issue) -> list[Json]:
    return [{"name": name} for name in item.labels]


def _issue_or_pull(item: Issue) -> Json:
    return {
        "id": item.id,
        "number": item.number,
        "state": item.state,
        "title": item.title,
        "body": item.body,
        "user": user(item.author),
        "labels": labels(item),
        "created_at": timestamp(item.created_at),
        "updated_at": timestamp(item.updated_at),
        "closed_at": timestamp(item.closed_at),
        "html_url": _page_of(item),
    }


def _page_of(item: Issue) -> str:
    return html_url(item.repo, f"/{'pull' if item.is_pull else 'issues'}/{item.number}")


def issue(item: Issue) -> Json:
    shape = _issue_or_pull(item) | {
        "url": api_url(item.repo, f"/issues/{item.number}"),
        "comments": len(item.comments),
    }
    if item.is_pull:
        shape["pull_request"] = {
            "url": api_url(item.repo, f"/pulls/{item.number}"),
            "html_url": _page_of(item),
            "merged_at": timestamp(item.merged_at),
        }
    return shape


def listed_pull(item: Pull) -> Json:
    def end(repo: GitRepo, ref: str, sha: str) -> Json:
        return {
            "label": f"{repo.owner}:{ref}",
            "ref": ref,
            "sha": sha,
            "user": owner(repo),
            "repo": repository(repo),
        }

    root = item.stack_base
    stack = {"stack": {"base": {"ref": root, "sha": item.repo.tip(root)}}} if root else {}
    return _issue_or_pull(item) | {
        "url": api_url(item.repo, f"/pulls/{item.number}"),
        "issue_url": api_url(item.repo, f"/issues/{item.number}"),
        "draft": False,
        "merged_at": timestamp(item.merged_at),
        "head": end(item.head_repo, item.branch, item.head_sha),
        "base": end(item.repo, item.base, item.base_sha),
        **stack,
    }


def pull(item: Pull) -> Json:
    # GitHub says false for a branch of the repository itself, although maintainers can push to it.
    return listed_pull(item) | {
        "merged": item.merged,
        "maintainer_can_modify": item.from_fork and item.allow_edits,
    }


def merge_group(item: MergeGroup) -> Json:
    return {
        "head_sha": item.head_sha,
        "head_ref": f"refs/heads/{item.branch}",
        "base_sha": item.base_sha,
        "base_ref": f"refs/heads/{item.pull.base}",
    }


def check_suite(repo: Repo, check: Check) -> Json:
    # For a fork's commit, GitHub names neither a branch nor a pull request.
    branch = next((name for name, sha in repo.branches.items() if sha == check.head_sha), None)
    return {
        "head_sha": check.head_sha,
        "head_branch": branch,
        "pull_requests": [_pull_of_run(each) for each in repo.open_pulls_from(branch or "")],
    }


def comment(item: Comment) -> Json:
    repo = item.issue.repo
    return {
        "id": item.id,
        "body": item.body,
        "user": user(item.author),
        "created_at": timestamp(item.created_at),
        "updated_at": timestamp(item.updated_at),
        "url": api_url(repo, f"/issues/comments/{item.id}"),
        "issue_url": api_url(repo, f"/issues/{item.issue.number}"),
        "html_url": f"{_page_of(item.issue)}#issuecomment-{item.id}",
    }


def workflow(item: Workflow) -> Json:
    return {"id": item.id, "name": item.name, "path": item.path, "state": "active"}


def run(item: Run) -> Json:
    # Matched by branch when read, not when run; runs of forks and tags list none.
    repo = item.head_repo
    pulls = repo.open_pulls_from(item.head_branch) if isinstance(repo, Repo) and repo is item.repo else []
    return {
        "id": item.id,
        "name": item.name,
        "display_title": item.title,
        "path": item.workflow.path,
        "workflow_id": item.workflow.id,
        "run_number": item.number,
        "run_attempt": item.attempt,
        "event": item.event,
        "status": item.status,
        "conclusion": item.conclusion,
        "head_branch": item.head_branch,
        "head_sha": item.head_sha,
        "actor": user(item.actor),
        "triggering_actor": user(item.triggering_actor),
        "created_at": timestamp(item.created_at),
        "updated_at": timestamp(item.updated_at),
        "run_started_at": timestamp(item.started_at),
        "pull_requests": [_pull_of_run(each) for each in pulls],
        "repository": minimal_repository(item.repo),
        "head_repository": minimal_repository(item.head_repo),
        "url": api_url(item.repo, f"/actions/runs/{item.id}"),
        "html_url": html_url(item.repo, f"/actions/runs/{item.id}"),
    }


def _pull_of_run(item: Pull) -> Json:
    repo = {"id": item.repo.id, "name": item.repo.name, "url": api_url(item.repo)}
    return {
        "id": item.id,
        "number": item.number,
        "url": api_url(item.repo, f"/pulls/{item.number}"),
        "head": {"ref": item.branch, "sha": item.head_sha, "repo": repo},
        "base": {"ref": item.base, "sha": item.base_sha, "repo": repo},
    }


def job(item: Job) -> Json:
    repo = item.run.repo
    return {
        "id": item.id,
        "name": item.name,
        "run_id": item.run.id,
        "run_attempt": item.attempt,
        "workflow_name": item.run.name,
        "head_sha": item.run.head_sha,
        "head_branch": item.run.head_branch,
        "status": item.status,
        "conclusion": item.conclusion,
        "created_at": timestamp(item.started_at),
        "started_at": timestamp(item.started_at),
        "completed_at": timestamp(item.completed_at),
        "runner_name": item.runner or None,
        "labels": [],
        "steps": [],
        "url": api_url(repo, f"/actions/jobs/{item.id}"),
        "check_run_url": api_url(repo, f"/check-runs/{item.id}"),
        "html_url": html_url(repo, f"/actions/runs/{item.run.id}/job/{item.id}"),
    }


def push(repo: GitRepo, branch: str, before: str | None, after: str | None) -> Json:
    # A new branch brings only the commits that the default branch lacks.
    known = before or (repo.tip() if branch != repo.default_branch else None)
    commits = repo.store.between(known, after) if after else []
    return {
        "ref": f"refs/heads/{branch}",
        "before": before or NO_COMMIT,
        "after": after or NO_COMMIT,
        "created": before is None,
        "deleted": after is None,
        "forced": bool(before and after and not repo.store.contains(after, before)),
        "commits": [_pushed_commit(commit) for commit in commits],
        "head_commit": _pushed_commit(repo.store.commits[after]) if after else None,
    }


def activity(item: Push) -> Json:
    if item.before and item.after:
        kind = "push" if item.repo.store.contains(item.after, item.before) else "force_push"
    else:
        kind = "branch_creation" if item.after else "branch_deletion"
    return {
        "ref": f"refs/heads/{item.branch}",
        "before": item.before or NO_COMMIT,
        "after": item.after or NO_COMMIT,
        "timestamp": timestamp(item.at),
        "activity_type": kind,
        "actor": user(item.by),
    }


def _pushed_commit(commit: Commit) -> Json:
    return {
        "id": commit.sha,
        "message": commit.message,
        "timestamp": timestamp(commit.time),
        "author": {"name": commit.author, "username": commit.author},
        **{
            status: [change.path for change in commit.changes if change.status == status]
            for status in ("added", "modified", "removed")
        },
    }
