"""The GraphQL endpoint: a small part of GitHub's schema, for reading many files at once and committing."""

import base64
from functools import cache, lru_cache, partial

from graphql import (
    DocumentNode,
    GraphQLError,
    GraphQLSchema,
    build_schema,
    execute_sync,
    parse,
    validate,
)

from bot.sandbox import shapes, timelines
from bot.sandbox.auth import Caller
from bot.sandbox.git import Entry
from bot.sandbox.messages import ApiError, Json, Response, json_response
from bot.sandbox.repo import Repo
from bot.sandbox.rest import Call

TEXT_LIMIT = 512_000

SCHEMA = (
    timelines.SCHEMA
    + """
scalar Base64String
scalar DateTime
scalar GitObjectID
scalar URI

type Query { viewer: User!  repository(owner: String!, name: String!): Repository }
type User { login: String! }
type Repository {
  nameWithOwner: String!
  object(expression: String, oid: GitObjectID): GitObject  pullRequest(number: Int!): PullRequest
  pullRequests(
    headRefName: String, baseRefName: String, states: [PullRequestState!], last: Int
  ): PullRequestConnection!
}
interface GitObject { oid: GitObjectID! }
type Commit implements GitObject { oid: GitObjectID!  url: URI! }
type Tree implements GitObject { oid: GitObjectID!  entries: [TreeEntry!] }
type TreeEntry {
  name: String!  path: String  type: String!  mode: Int!  oid: GitObjectID!  object: GitObject
}
type Blob implements GitObject {
  oid: GitObjectID!  byteSize: Int!  isBinary: Boolean  isTruncated: Boolean!  text: String
}

type Mutation { createCommitOnBranch(input: CreateCommitOnBranchInput!): CreateCommitOnBranchPayload }
type CreateCommitOnBranchPayload { commit: Commit }
input CreateCommitOnBranchInput {
  branch: CommittableBranch!  expectedHeadOid: GitObjectID!  message: CommitMessage!  fileChanges: FileChanges
}
input CommittableBranch { repositoryNameWithOwner: String  branchName: String }
input CommitMessage { headline: String!  body: String }
input FileChanges { additions: [FileAddition!] = []  deletions: [FileDeletion!] = [] }
input FileDeletion { path: String! }
input FileAddition { path: String!  contents: Base64String! }
"""
)


class TypedError(Exception):
    """GitHub reports these with status 200, and a `type` beside the message."""

    def __init__(self, type: str, message: str) -> None:
        super().__init__(message)
        self.type = type


def serve(call: Call) -> Response:
    if call.caller.kind in ("anonymous", "app"):
        raise ApiError(401, "This endpoint requires you to be authenticated.")
    try:
        document = _checked(call.required("query"))
    except GraphQLError as error:
        return json_response({"errors": [error.formatted]})
    root = {
        "viewer": {"login": call.caller.login},
        "repository": partial(_repository, call),
        "createCommitOnBranch": partial(_create_commit, call),
    }
    result = execute_sync(_schema(), document, root, variable_values=call.body.get("variables"))
    answer: Json = {"data": result.data}
    if result.errors:
        answer["errors"] = [_reported(error) for error in result.errors]
    return json_response(answer)


@cache
def _schema() -> GraphQLSchema:
    return build_schema(SCHEMA)


@lru_cache(maxsize=256)
def _checked(query: str) -> DocumentNode:
    document = parse(query)
    if errors := validate(_schema(), document):
        raise errors[0]
    return document


def _reported(error: GraphQLError) -> Json:
    cause = error.original_error
    return {**error.formatted, **({"type": cause.type} if isinstance(cause, TypedError) else {})}


def _no_repository(name: str) -> TypedError:
    return TypedError("NOT_FOUND", f"Could not resolve to a Repository with the name '{name}'.")


def _repository(call: Call, _info: object, owner: str, name: str) -> Json:
    repo = call.hub.repos.get(f"{owner}/{name}".lower())
    if repo is None or not call.caller.reaches(repo):
        raise _no_repository(f"{owner}/{name}")
    return {
        "object": partial(_look_up, call.caller, repo),
        "pullRequest": partial(timelines.pull_request, repo),
        "pullRequests": partial(timelines.pull_requests, repo),
    }


def _look_up(caller: Caller, repo: Repo, _info: object, expression: str = "", oid: str = "") -> Json | None:
    if not caller.may(repo, "contents", "read"):
        raise TypedError("FORBIDDEN", caller.refusal)
    revision, colon, path = (oid or expression).partition(":")
    commit = repo.resolve(revision)
    if not colon:
        return _object(repo, commit or revision)
    entry = repo.store.find(commit, path) if commit else None
    return _object(repo, entry.sha, path) if entry else None


def _object(repo: Repo, sha: str, path: str = "") -> Json | None:
    match repo.store.type_of(sha):
        case "commit":
            return {"__typename": "Commit", "oid": sha, "url": shapes.html_url(repo, f"/commit/{sha}")}
        case "tree":
            entries = [
                _tree_entry(repo, path, name, entry) for name, entry in repo.store.entries(sha).items()
            ]
            return {"__typename": "Tree", "oid": sha, "entries": entries}
        case "blob":
            content = repo.store.blob(sha)
            binary = b"\0" in content[:8000]  # git's own test
            return {
                "__typename": "Blob",
                "oid": sha,
                "byteSize": len(content),
                "isBinary": binary,
                "isTruncated": not binary and len(content) > TEXT_LIMIT,
                "text": None if binary else content[:TEXT_LIMIT].decode(errors="replace"),
            }
    return None


def _tree_entry(repo: Repo, folder: str, name: str, entry: Entry) -> Json:
    path = f"{folder.rstrip('/')}/{name}".lstrip("/")
    return {
        "name": name,
        "path": path,
        "type": entry.type,
        "mode": entry.mode,
        "oid": entry.sha,
        "object": lambda _info: _object(repo, entry.sha, path),
    }


def _create_commit(call: Call, _info: object, input: Json) -> Json:
    name = input["branch"].get("repositoryNameWithOwner", "")
    branch = input["branch"].get("branchName", "").removeprefix("refs/heads/")
    repo = call.hub.repos.get(name.lower())
    if repo is None or not call.caller.reaches(repo.parent or repo):
        raise _no_repository(name)
    if not _may_commit(call.caller, repo, branch):
        raise TypedError("FORBIDDEN", call.caller.refusal)
    if branch not in repo.branches:
        raise TypedError("NOT_FOUND", f"Could not resolve to a Ref with the name '{branch}'.")
    if branch in repo.protected:
        raise TypedError("UNPROCESSABLE", "Changes must be made through a pull request.")
    if repo.branches[branch] != (expected := input["expectedHeadOid"]):
        raise TypedError(
            "STALE_DATA", f'Expected branch to point to "{expected}" but it did not. Pull and try again.'
        )

    additions, deletions = ((input.get("fileChanges") or {}).get(k) or [] for k in ("additions", "deletions"))
    files: dict[str, bytes | None] = {file["path"]: None for file in deletions}
    if any(repo.read(path, branch) is None for path in files):
        raise TypedError("UNPROCESSABLE", "A path to delete does not exist.")
    files |= {file["path"]: base64.b64decode(file["contents"], validate=True) for file in additions}
    if len(files) < len(additions) + len(deletions):
        raise TypedError("UNPROCESSABLE", "A path may be changed only once.")
    message = "\n\n".join(filter(None, [input["message"]["headline"], input["message"].get("body")]))
    return {"commit": _object(repo, repo.commit(branch, files, message, call.caller.login))}


def _may_commit(caller: Caller, repo: Repo, branch: str) -> bool:
    if caller.reaches(repo) and caller.may(repo, "contents", "write"):
        return True
    # Maintainers may push to a fork's branch while its pull request allows their edits.
    return (
        repo.parent is not None
        and not repo.refuses_pushes
        and caller.may(repo.parent, "contents", "write")
        and any(pull.allow_edits for pull in repo.open_pulls_from(branch))
    )
