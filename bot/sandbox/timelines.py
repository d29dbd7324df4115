"""Pull requests in GraphQL, with what has happened to them."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from bot.sandbox import shapes
from bot.sandbox.messages import Json
from bot.sandbox.repo import Pull, Repo

SCHEMA = """
type PullRequestConnection { totalCount: Int!  nodes: [PullRequest] }
enum PullRequestState { OPEN CLOSED MERGED }
type PullRequest {
  number: Int!  title: String!  baseRefName: String!  createdAt: DateTime!  closedAt: DateTime
  headRepository: Repository
  timelineItems(
    itemTypes: [PullRequestTimelineItemsItemType!], since: DateTime, last: Int
  ): PullRequestTimelineItemsConnection!
}
enum PullRequestTimelineItemsItemType {
  HEAD_REF_FORCE_PUSHED_EVENT BASE_REF_CHANGED_EVENT AUTOMATIC_BASE_CHANGE_SUCCEEDED_EVENT RENAMED_TITLE_EVENT
}
type PullRequestTimelineItemsConnection { nodes: [PullRequestTimelineItems] }
union PullRequestTimelineItems =
  HeadRefForcePushedEvent | BaseRefChangedEvent | AutomaticBaseChangeSucceededEvent | RenamedTitleEvent
type HeadRefForcePushedEvent { createdAt: DateTime!  beforeCommit: Commit  afterCommit: Commit }
type BaseRefChangedEvent { createdAt: DateTime!  previousRefName: String!  currentRefName: String! }
type AutomaticBaseChangeSucceededEvent { createdAt: DateTime!  oldBase: String!  newBase: String! }
type RenamedTitleEvent { createdAt: DateTime!  previousTitle: String!  currentTitle: String! }
"""

# By event, its fields for the old and the new value.
_FIELDS = {
    "HeadRefForcePushedEvent": ("beforeCommit", "afterCommit"),
    "BaseRefChangedEvent": ("previousRefName", "currentRefName"),
    "AutomaticBaseChangeSucceededEvent": ("oldBase", "newBase"),
    "RenamedTitleEvent": ("previousTitle", "currentTitle"),
}


def pull_request(repo: Repo, _info: object, number: int) -> Json | None:
    return next((_shape(pull) for pull in repo.pulls if pull.number == number), None)


def pull_requests(
    repo: Repo, _info: object, last: int = 100, states: Sequence[str] = (), **names: str
) -> Json:
    """Oldest first. A head's name matches in every fork."""
    found = [
        pull
        for pull in repo.pulls
        if (names.get("headRefName", pull.branch), names.get("baseRefName", pull.base))
        == (pull.branch, pull.base)
        and (not states or ("MERGED" if pull.merged else pull.state.upper()) in states)
    ]
    return {"totalCount": len(found), "nodes": list(map(_shape, found[-last:]))}


def _shape(pull: Pull) -> Json:
    return {
        "number": pull.number,
        "title": pull.title,
        "baseRefName": pull.base,
        "createdAt": shapes.timestamp(pull.created_at),
        "closedAt": shapes.timestamp(pull.closed_at),
        "headRepository": {"nameWithOwner": pull.head_repo.full_name},
        "timelineItems": partial(_timeline, pull),
    }


def _timeline(pull: Pull, _info: object, last: int, itemTypes: Sequence[str], since: str = "") -> Json:
    wanted = {name.title().replace("_", "") for name in itemTypes}
    pushes = [
        ("HeadRefForcePushedEvent", at, {"oid": old}, {"oid": new}) for at, old, new in pull.force_pushes
    ]
    events: list[tuple[str, datetime, object, object]] = [*pushes, *pull.changes]
    nodes = [
        {
            "__typename": kind,
            "createdAt": shapes.timestamp(at),
            **dict(zip(_FIELDS[kind], values, strict=True)),
        }
        for kind, at, *values in sorted(events, key=lambda event: event[1])
        if kind in wanted and (not since or at >= datetime.fromisoformat(since))
    ]
    return {"nodes": nodes[-last:]}
