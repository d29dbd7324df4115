"""What a workflow's file says about the harm that starting it could do, and about its inputs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from bot.core.ci.runs import TRUNK_EVENTS, Run
from bot.core.config.documents import load_document
from bot.core.errors import BadInput

_PULL_FIELD = r"github\.(?:head_ref|event\.(?:pull_request\.)?number)"
_BY_COMMIT = re.compile(rf"\$\{{\{{\s*(?:{_PULL_FIELD}\s*\|\|\s*)?github\.(?:sha|run_id)\s*\}}\}}")
_BY_BRANCH = re.compile(rf"{_PULL_FIELD}|github\.ref")


class Scope(IntEnum):
    """Which other runs may be in a run's concurrency group, and so be cancelled when it starts."""

    COMMIT = 1
    BRANCH = 2
    REPOSITORY = 3


@dataclass(frozen=True)
class WorkflowFile:
    scope: Scope = Scope.BRANCH  # The usual one, for a file that cannot be read.
    deploys: bool = False  # A job has an `environment`. A re-run also starts the jobs that follow.
    run_name: str = ""
    groups: tuple[str, ...] = ()

    def shows_input(self, name: str) -> bool:
        """Whether a run's title shows this input. Nothing else tells what a dispatched run was given."""
        return _uses_input(self.run_name, name)

    def groups_by_input(self, name: str) -> bool:
        """Whether a run that is given this input has concurrency groups of its own."""
        return bool(self.groups) and all(_uses_input(group, name) for group in self.groups)


def _uses_input(expression: str, name: str) -> bool:
    return bool(re.search(rf"inputs\.{re.escape(name)}(?![\w-])", expression))


def _document(data: bytes | None) -> dict[str, Any]:
    """Empty if the file is missing or cannot be read."""
    try:
        document = load_document("workflow", data or b"", as_text=True)
    except BadInput:
        return {}
    return document if isinstance(document, dict) else {}


def takes_inputs(data: bytes | None) -> bool:
    """Whether `workflow_dispatch` declares an input. A file that is missing or cannot be read may do so."""
    document = _document(data)
    triggers = document.get("on")
    dispatch = triggers.get("workflow_dispatch") if isinstance(triggers, dict) else None
    return not document or (isinstance(dispatch, dict) and bool(dispatch.get("inputs")))


def read_workflow(data: bytes | None) -> WorkflowFile:
    document = _document(data)
    if not isinstance(document.get("jobs"), dict):
        return WorkflowFile()
    jobs = [job for job in document["jobs"].values() if isinstance(job, dict)]
    settings = (each["concurrency"] for each in (document, *jobs) if "concurrency" in each)
    groups = tuple(str(each.get("group") if isinstance(each, dict) else each) for each in settings)
    # A called workflow can have groups of its own.
    least = Scope.BRANCH if any("uses" in job for job in jobs) else Scope.COMMIT
    deploys = any("environment" in job for job in jobs)
    return WorkflowFile(
        max([least, *map(_scope_of, groups)]), deploys, str(document.get("run-name", "")), groups
    )


def _scope_of(group: str) -> Scope:
    if _BY_COMMIT.search(group):
        return Scope.COMMIT
    return Scope.BRANCH if _BY_BRANCH.search(group) else Scope.REPOSITORY


def scope_for(run: Run, file: WorkflowFile) -> Scope:
    """A group such as `head_ref || sha` goes by the commit on trunk, but by the branch on a pull request."""
    return file.scope if run.event in TRUNK_EVENTS else max(file.scope, Scope.BRANCH)


def rivals_of(run: Run, scope: Scope, others: Iterable[Run]) -> list[Run]:
    """The unfinished runs that starting this one could cancel."""

    def may_share_a_group(other: Run) -> bool:
        if scope is Scope.REPOSITORY:
            return True
        # Groups name a pull request's branch without its fork.
        is_alike = other.head_repo == run.head_repo or other.event == run.event
        is_of_branch = is_alike and (other.workflow_id, other.branch) == (run.workflow_id, run.branch)
        return is_of_branch and (scope is Scope.BRANCH or other.sha == run.sha)

    return [
        other for other in others if other.id != run.id and not other.conclusion and may_share_a_group(other)
    ]
