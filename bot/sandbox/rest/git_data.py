"""Files, and git's own objects and refs."""

import base64
import re
from pathlib import PurePosixPath

from bot.sandbox import shapes
from bot.sandbox.git import Commit, Entry, Store
from bot.sandbox.messages import ApiError, Json, Response, json_response
from bot.sandbox.repo import Repo
from bot.sandbox.rest.call import Call, found
from bot.sandbox.rest.router import route

INLINE_BYTES = 1024 * 1024


@route("GET /repos/{repo}/contents/{path}", "contents")
def get_contents(call: Call) -> Response | Json:
    store, path = call.repo.store, PurePosixPath(call.args["path"])
    entry = found(store.find(call.commit_named(call.query.get("ref", "HEAD"), 404), call.args["path"]))
    if entry.type == "tree":
        return json_response(
            [_content(store, path / name, each) for name, each in store.entries(entry.sha).items()]
        )
    data = store.blob(entry.sha)
    inline = _encoded(data) if len(data) <= INLINE_BYTES else {"content": "", "encoding": "none"}
    return _content(store, path, entry) | inline


@route("GET /repos/{repo}/git/blobs/{name}", "contents")
def get_blob(call: Call) -> Json:
    sha = call.args["name"]
    if call.repo.store.type_of(sha) != "blob":
        raise ApiError(404, "Not Found")
    data = call.repo.store.blob(sha)
    return {"sha": sha, "size": len(data)} | _encoded(data)


@route("POST /repos/{repo}/git/trees", "contents")
def create_tree(call: Call) -> Response:
    store, base = call.repo.store, call.body.get("base_tree")
    if base in store.commits:
        base = store.commits[base].tree
    if base and store.type_of(base) != "tree":
        raise ApiError(422, "base_tree is not a valid tree oid")
    edits = {item["path"]: _entry(store, item) for item in call.required("tree")}
    try:
        sha = store.add_tree(base, edits)
    except KeyError as error:
        raise ApiError(422, "GitRPC::BadObjectState") from error
    entries = [
        {"path": name, "mode": f"{entry.mode:06o}", "type": entry.type, "sha": entry.sha}
        for name, entry in store.entries(sha).items()
    ]
    return json_response({"sha": sha, "tree": entries, "truncated": False}, 201)


@route("GET /repos/{repo}/git/commits/{name}", "contents")
def get_commit(call: Call) -> Json:
    return _commit(call.repo, found(call.repo.store.commits.get(call.args["name"])))


@route("POST /repos/{repo}/git/commits", "contents")
def create_commit(call: Call) -> Response:
    store, tree, parents = call.repo.store, call.required("tree"), call.body.get("parents", [])
    if store.type_of(tree) != "tree":
        raise ApiError(422, "Tree SHA does not exist")
    if not all(parent in store.commits for parent in parents):
        raise ApiError(422, "Parent SHA does not exist or is not a commit object")
    with call.hub.change() as now:
        commit = store.add_commit(tree, parents, call.required("message"), call.caller.login, now)
    return json_response(_commit(call.repo, commit), 201)


@route("GET /repos/{repo}/git/ref/heads/{ref}", "contents")
def get_ref(call: Call) -> Json:
    return _ref(call.repo, call.args["ref"])


@route("GET /repos/{repo}/git/matching-refs/{ref}", "contents")
def list_other_refs(call: Call) -> Response:
    matching = sorted(ref for ref in call.repo.other_refs if ref.startswith(f"refs/{call.args['ref']}"))
    return json_response([_other_ref(call.repo, ref) for ref in matching])


@route("POST /repos/{repo}/git/refs", "contents")
def create_ref(call: Call) -> Response:
    ref = call.required("ref")
    if not re.fullmatch(r"refs(/[^\s/~^:?*\[\\]+){2,}", ref):
        raise ApiError(422, f"{ref} is not a valid ref name.")
    if not ref.startswith("refs/heads/"):
        if ref in call.repo.other_refs:
            raise ApiError(422, "Reference already exists")
        call.repo.other_refs[ref] = _target(call)
        return json_response(_other_ref(call.repo, ref), 201)
    branch = ref.removeprefix("refs/heads/")
    if branch in call.repo.branches:
        raise ApiError(422, "Reference already exists")
    if branch in call.repo.protected:
        raise ApiError(422, "Reference update failed")
    call.repo.reset(branch, _target(call), call.caller.login)
    return json_response(_ref(call.repo, branch), 201)


@route("PATCH /repos/{repo}/git/refs/heads/{ref}", "contents")
def update_ref(call: Call) -> Json:
    repo, branch, sha = call.repo, _movable_branch(call), _target(call)
    if not call.body.get("force") and not repo.store.contains(sha, repo.branches[branch]):
        raise ApiError(422, "Update is not a fast forward")
    repo.reset(branch, sha, call.caller.login)
    return _ref(repo, branch)


@route("DELETE /repos/{repo}/git/refs/heads/{ref}", "contents")
def delete_ref(call: Call) -> Response:
    call.repo.delete_branch(_movable_branch(call), call.caller.login)
    return Response(204)


@route("DELETE /repos/{repo}/git/refs/{ref}", "contents")
def delete_other_ref(call: Call) -> Response:
    if call.repo.other_refs.pop(f"refs/{call.args['ref']}", None) is None:
        raise ApiError(422, "Reference does not exist")
    return Response(204)


def commit_details(commit: Commit) -> Json:
    person = {
        "name": commit.author,
        "email": f"{commit.author}@users.noreply.github.com",
        "date": shapes.timestamp(commit.time),
    }
    return {"message": commit.message, "author": person, "committer": person, "tree": {"sha": commit.tree}}


def _commit(repo: Repo, commit: Commit) -> Json:
    return commit_details(commit) | {
        "sha": commit.sha,
        "parents": [{"sha": parent} for parent in commit.parents],
        "url": shapes.api_url(repo, f"/git/commits/{commit.sha}"),
        "html_url": shapes.html_url(repo, f"/commit/{commit.sha}"),
    }


def _ref(repo: Repo, branch: str) -> Json:
    return {
        "ref": f"refs/heads/{branch}",
        "object": {"type": "commit", "sha": found(repo.branches.get(branch))},
        "url": shapes.api_url(repo, f"/git/refs/heads/{branch}"),
    }


def _other_ref(repo: Repo, ref: str) -> Json:
    target = {"type": "commit", "sha": repo.other_refs[ref]}
    return {"ref": ref, "object": target, "url": shapes.api_url(repo, f"/git/{ref}")}


def _content(store: Store, path: PurePosixPath, entry: Entry) -> Json:
    kind, size = ("file", len(store.blob(entry.sha))) if entry.type == "blob" else ("dir", 0)
    return {"type": kind, "name": path.name, "path": str(path), "sha": entry.sha, "size": size}


def _encoded(data: bytes) -> Json:
    # In lines, as GitHub sends it.
    return {"content": base64.encodebytes(data).decode(), "encoding": "base64"}


def _entry(store: Store, item: Json) -> Entry | None:
    mode = int(item.get("mode", "100644"), 8)
    if "content" in item:
        return store.add_blob(item["content"], mode)
    if item.get("sha") is None:
        return None
    if store.type_of(item["sha"]) is None:
        raise ApiError(422, f"tree.sha {item['sha']} is not a valid blob")
    return Entry(mode, item["sha"])


def _movable_branch(call: Call) -> str:
    branch = call.args["ref"]
    if branch not in call.repo.branches:
        raise ApiError(422, "Reference does not exist")
    if branch in call.repo.protected:
        raise ApiError(422, "Changes must be made through a pull request.")
    return branch


def _target(call: Call) -> str:
    sha: str = call.required("sha")
    if sha not in call.repo.store.commits:
        raise ApiError(422, "Object does not exist")
    return sha
