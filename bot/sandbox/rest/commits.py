"""History: commits, comparisons, and the pull requests that a commit belongs to."""

from functools import partial

from bot.sandbox import shapes
from bot.sandbox.git import Change, Commit
from bot.sandbox.messages import ApiError, Json, Response
from bot.sandbox.repo import Pull, Repo
from bot.sandbox.rest.call import Call, found, parse_time
from bot.sandbox.rest.git_data import commit_details
from bot.sandbox.rest.router import route

FILE_LIMIT = 300
COMMIT_LIMIT = 250


@route("GET /repos/{repo}/commits", "contents")
def list_commits(call: Call) -> Response:
    commits = call.repo.log(call.commit_named(call.query.get("sha", "HEAD"), 404))
    if "since" in call.query:
        since = parse_time(call.query["since"])
        commits = [commit for commit in commits if commit.time >= since]
    if "until" in call.query:
        until = parse_time(call.query["until"])
        commits = [commit for commit in commits if commit.time <= until]
    if "path" in call.query:
        commits = [c for c in commits if any(change.path == call.query["path"] for change in c.changes)]
    return call.page(commits, partial(_commit, call.repo))


@route("GET /repos/{repo}/commits/{ref}", "contents")
def get_commit(call: Call) -> Json:
    commit = call.repo.store.commits[call.commit_named(call.args["ref"])]
    return _commit(call.repo, commit) | {"files": _files(commit.changes)}


@route("GET /repos/{repo}/commits/{ref}/pulls", "pull_requests")
def list_pulls_of_commit(call: Call) -> Response:
    repo, sha = call.repo, call.commit_named(call.args["ref"])

    def brings(pull: Pull) -> bool:
        if pull.from_fork or (pull.state == "closed" and not pull.merged):
            return False
        return repo.store.contains(pull.head_sha, sha) and not repo.store.contains(pull.base_sha, sha)

    return call.page(
        [pull for pull in repo.pulls if pull.squashed_as == sha or brings(pull)], shapes.listed_pull
    )


@route("GET /repos/{repo}/compare/{ref}", "contents")
def compare(call: Call) -> Json:
    repo, store = call.repo, call.repo.store
    base_name, _, head_name = call.args["ref"].partition("...")
    base, head = found(repo.resolve(base_name)), found(repo.resolve(head_name))
    merge_base = store.merge_base(base, head)
    if merge_base is None:
        raise ApiError(404, f"No common ancestor between {base_name} and {head_name}.")
    ahead, behind = store.between(base, head), store.between(head, base)
    listed = call.on_page(ahead) if call.query.keys() & {"page", "per_page"} else ahead[-COMMIT_LIMIT:]
    return {
        "status": "diverged"
        if ahead and behind
        else "ahead"
        if ahead
        else "behind"
        if behind
        else "identical",
        "ahead_by": len(ahead),
        "behind_by": len(behind),
        "total_commits": len(ahead),
        "base_commit": _commit(repo, store.commits[base]),
        "merge_base_commit": _commit(repo, store.commits[merge_base]),
        "commits": [_commit(repo, commit) for commit in listed],
        "files": _files(store.diff(merge_base, head)) if call.page_number == 1 else [],
    }


def _commit(repo: Repo, commit: Commit) -> Json:
    return {
        "sha": commit.sha,
        "commit": commit_details(commit),
        "author": shapes.user(commit.author),
        "committer": shapes.user(commit.author),
        "parents": [{"sha": parent} for parent in commit.parents],
        "url": shapes.api_url(repo, f"/commits/{commit.sha}"),
        "html_url": shapes.html_url(repo, f"/commit/{commit.sha}"),
    }


def _files(changes: list[Change]) -> list[Json]:
    return [
        {"filename": change.path, "status": change.status, "sha": found(change.new or change.old).sha}
        for change in changes[:FILE_LIMIT]
    ]
