"""Issues, and the labels, comments and reactions that pull requests share with them."""

from collections.abc import Iterable
from typing import TypeVar

from bot.sandbox import shapes
from bot.sandbox.messages import ApiError, Json, Response, json_response, validation_failed
from bot.sandbox.repo import Comment, Issue, Pull
from bot.sandbox.rest.call import Call, parse_time
from bot.sandbox.rest.router import route

BODY_CHARACTERS = 65_536

Listed = TypeVar("Listed", bound=Issue)


@route("GET /repos/{repo}/issues", "issues")
def list_issues(call: Call) -> Response:
    issues = [
        each
        for each in call.repo.issues_by_number.values()
        if call.query.get("creator") in (None, each.author)
        and set(filter(None, call.query.get("labels", "").split(","))) <= set(each.labels)
    ]
    return call.page(filtered_and_sorted(call, issues), _issue)


@route("POST /repos/{repo}/issues", "issues")
def create_issue(call: Call) -> Response:
    if not call.repo.has_issues:
        raise ApiError(410, "Issues are disabled for this repo")
    issue = call.repo.open_issue(call.required("title"), call.caller.login, checked_body(call, "Issue"))
    # GitHub drops the labels of someone without push access, and does not say so.
    if call.caller.kind != "user" or call.repo.can_push(call.caller.login):
        _add_labels(issue, call.body.get("labels", []))
    return json_response(_issue(issue), 201)


@route("GET /repos/{repo}/issues/{id}")
def get_issue(call: Call) -> Json:
    return _issue(_addressed_issue(call))


@route("PATCH /repos/{repo}/issues/{id}")
def update_issue(call: Call) -> Json:
    issue = _addressed_issue(call)
    edit(call, issue)
    return _issue(issue)


@route("POST /repos/{repo}/issues/{id}/labels")
def add_labels(call: Call) -> Response:
    issue = _addressed_issue(call)
    _require_own(call, author=None)
    with call.hub.change() as now:
        issue.updated_at = now
        _add_labels(issue, call.body if isinstance(call.body, list) else call.required("labels"))
    return json_response(shapes.labels(issue))


@route("GET /repos/{repo}/issues/{id}/comments")
def list_comments(call: Call) -> Response:
    comments = _addressed_issue(call).comments
    if "since" in call.query:
        since = parse_time(call.query["since"])
        comments = [comment for comment in comments if comment.updated_at >= since]
    return call.page(comments, shapes.comment)


@route("POST /repos/{repo}/issues/{id}/comments")
def create_comment(call: Call) -> Response:
    issue = _addressed_issue(call)
    if issue.locked and not (call.caller.kind == "user" and call.repo.can_push(call.caller.login)):
        raise ApiError(403, "Unable to create comment because issue is locked.")
    comment = issue.say(_comment_body(call), call.caller.login)
    return json_response(shapes.comment(comment), 201)


@route("PATCH /repos/{repo}/issues/comments/{id}")
def update_comment(call: Call) -> Json:
    comment = _addressed_comment(call)
    _require_own(call, comment.author)
    comment.edit(_comment_body(call), call.caller.login)
    return shapes.comment(comment)


@route("DELETE /repos/{repo}/issues/comments/{id}")
def delete_comment(call: Call) -> Response:
    comment = _addressed_comment(call)
    _require_own(call, comment.author)
    comment.delete(call.caller.login)
    return Response(204)


@route("POST /repos/{repo}/issues/comments/{id}/reactions")
def react(call: Call) -> Response:
    reactions, login, content = (
        _addressed_comment(call).reaction_ids,
        call.caller.login,
        call.required("content"),
    )
    fresh = (login, content) not in reactions
    if fresh:
        with call.hub.change():
            reactions[login, content] = call.hub.next_id()
    reaction = {"id": reactions[login, content], "content": content, "user": shapes.user(login)}
    return json_response(reaction, 201 if fresh else 200)


def filtered_and_sorted(call: Call, items: Iterable[Listed]) -> list[Listed]:
    """Apply the `state`, `sort` and `direction` parameters."""
    by_update = call.query.get("sort") == "updated"
    return sorted(
        (item for item in items if call.query.get("state", "open") in ("all", item.state)),
        key=lambda item: item.updated_at if by_update else item.created_at,
        reverse=call.query.get("direction") != "asc",
    )


def checked_body(call: Call, resource: str) -> str | None:
    body: str | None = call.body.get("body")
    if body and len(body) > BODY_CHARACTERS:
        raise validation_failed(resource, f"Body is too long (maximum is {BODY_CHARACTERS} characters)")
    return body


def edit(call: Call, issue: Issue) -> None:
    """Apply a PATCH to an issue or a pull request."""
    _require_own(call, issue.author)
    body, state = checked_body(call, "Issue"), call.body.get("state", issue.state)
    reopens = (issue.state, state) == ("closed", "open")
    if reopens and isinstance(issue, Pull) and (issue.merged or issue.branch not in issue.head_repo.branches):
        raise validation_failed("PullRequest", "state cannot be changed.")
    with call.hub.change() as now:
        issue.title = call.body.get("title", issue.title)
        issue.body = body if "body" in call.body else issue.body
        issue.updated_at = now
    if reopens:
        issue.reopen(call.caller.login)
    elif state != issue.state:
        issue.close(call.caller.login)


def _addressed_issue(call: Call) -> Issue:
    issue = call.one_of(call.repo.issues_by_number)
    _require_permission(call, issue)
    return issue


def _addressed_comment(call: Call) -> Comment:
    comment = call.one_of(call.repo.comments_by_id)
    _require_permission(call, comment.issue)
    return comment


def _require_permission(call: Call, issue: Issue) -> None:
    # The routes are shared, but the permission depends on what the number turns out to be.
    call.require("pull_requests" if issue.is_pull else "issues")


def _require_own(call: Call, author: str | None) -> None:
    """A person without write access may change only what they wrote."""
    login = call.caller.login
    if call.caller.kind == "user" and login != author and not call.repo.can_push(login):
        raise ApiError(403, "Must have push access to repository")


def _comment_body(call: Call) -> str:
    body = checked_body(call, "IssueComment")
    if not body:
        raise validation_failed("IssueComment", "Body cannot be blank")
    return body


def _add_labels(issue: Issue, labels: list[str | Json]) -> None:
    names = [label if isinstance(label, str) else label["name"] for label in labels]
    issue.labels = list(dict.fromkeys([*issue.labels, *names]))


def _issue(issue: Issue) -> Json:
    return shapes.issue(issue) | {"closed_by": shapes.user(issue.closed_by) if issue.closed_by else None}
