"""Pull requests."""

from bot.sandbox import shapes
from bot.sandbox.messages import ApiError, Json, Response, json_response, validation_failed
from bot.sandbox.repo import Pull
from bot.sandbox.rest.call import Call, found
from bot.sandbox.rest.issues import checked_body, edit, filtered_and_sorted
from bot.sandbox.rest.router import route


@route("GET /repos/{repo}/pulls", "pull_requests")
def list_pulls(call: Call) -> Response:
    pulls = [pull for pull in call.repo.pulls if call.query.get("base") in (None, pull.base)]
    owner, colon, branch = call.query.get("head", "").partition(":")
    if colon:  # GitHub ignores a `head` that lacks its owner
        pulls = [
            pull for pull in pulls if (pull.head_repo.owner.lower(), pull.branch) == (owner.lower(), branch)
        ]
    # Unlike issues, pull requests come oldest first under any order but the default.
    if call.query.get("sort", "created") != "created" and "direction" not in call.query:
        return call.page(filtered_and_sorted(call, pulls)[::-1], shapes.listed_pull)
    return call.page(filtered_and_sorted(call, pulls), shapes.listed_pull)


@route("POST /repos/{repo}/pulls", "pull_requests")
def create_pull(call: Call) -> Response:
    repo, base, body = call.repo, call.required("base"), checked_body(call, "Issue")
    branch = call.required("head").removeprefix(f"{repo.owner}:")
    for field, name in (("head", branch), ("base", base)):
        if name not in repo.branches:
            raise ApiError(
                422, "Validation Failed", [{"resource": "PullRequest", "field": field, "code": "invalid"}]
            )
    if any(pull.base == base for pull in repo.open_pulls_from(branch)):
        raise validation_failed("PullRequest", f"A pull request already exists for {repo.owner}:{branch}.")
    if repo.store.contains(repo.branches[base], repo.branches[branch]):
        raise validation_failed("PullRequest", f"No commits between {base} and {branch}")
    pull = repo.open_pull({}, branch, base, call.caller.login, title=call.required("title"), body=body)
    return json_response(shapes.pull(pull), 201)


@route("GET /repos/{repo}/pulls/{id}", "pull_requests")
def get_pull(call: Call) -> Json:
    return shapes.pull(_addressed_pull(call))


@route("PATCH /repos/{repo}/pulls/{id}", "pull_requests")
def update_pull(call: Call) -> Json:
    pull = _addressed_pull(call)
    edit(call, pull)
    return shapes.pull(pull)


def _addressed_pull(call: Call) -> Pull:
    issue = call.one_of(call.repo.issues_by_number)
    return found(issue if isinstance(issue, Pull) else None)
