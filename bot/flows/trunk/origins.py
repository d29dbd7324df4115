"""Finds the merged pull request that caused each lasting regression, and comments on it once."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import islice, takewhile

from bot.core.ci.pulls import Commit, keeps_results
from bot.core.review.loosenings import Edit, edits_between
from bot.core.sweep.candidates import MAX_CANDIDATES, likeliest_first
from bot.core.sweep.health import TrunkHealth
from bot.core.sweep.items import Regression
from bot.core.sweep.origins import (
    Origin,
    Source,
    first_parents,
    regressions_by_range,
    resolved_pull,
    same_edit,
    was_on_trunk,
)
from bot.flows.context import Project
from bot.flows.snapshots import snapshot
from bot.github import comments, commits, pulls
from bot.github.errors import Refused
from bot.report.trunk import origins as words

# These bound the requests of one sweep.
MAX_RANGES = 20
MAX_COMMITS_OF_A_PULL = 10
MAX_COMMITS_READ = 60


def find_origins(project: Project, found: TrunkHealth) -> list[Origin]:
    """For the newest regressions: the pull request that caused each, or else the candidates."""
    ranges = islice(regressions_by_range(found, project.config), MAX_RANGES)
    origins = [origin for regressions in ranges for origin in _origins_in_range(project, found, regressions)]
    reads = iter(range(MAX_COMMITS_READ))
    return [_with_likeliest(project, origin, reads) for origin in origins]


def _with_likeliest(project: Project, origin: Origin, reads: Iterator[int]) -> Origin:
    """Orders the candidates by their titles. If they are too many to list, also by their files."""
    findings = [regression.finding for regression in origin.regressions]
    ordered = likeliest_first(origin.candidates, findings, project.config)
    if len(ordered) > MAX_CANDIDATES and not origin.source:
        read = [commits.get(project.repo, commit.sha) for commit, _ in zip(ordered, reads, strict=False)]
        ordered = likeliest_first([*read, *ordered[len(read) :]], findings, project.config)
    return replace(origin, likeliest=ordered[:MAX_CANDIDATES])


def _origins_in_range(
    project: Project, found: TrunkHealth, regressions: Sequence[Regression]
) -> Iterator[Origin]:
    good, bad = regressions[0].good.sha, regressions[0].bad.sha
    compared = commits.compare(project.repo, good, bad, listed=commits.PAGE)
    # A force-push may have taken one of the two off the branch.
    if compared is None or compared.fork_point.sha != good:
        return
    is_whole = len(compared.commits) == compared.ahead_by
    chain = first_parents(compared.commits, bad) if is_whole else []
    pull_of = cache(partial(_merged_pull, project))

    @cache
    def edits_until(commit: Commit) -> list[Edit]:
        return edits_between(project.config, snapshot(project, good), snapshot(project, commit.sha))[0]

    @cache
    def changes_code(commit: Commit) -> bool:
        """Whether the commit can cause a regression. One that only edits baselines or flaky lists cannot."""
        return not keeps_results(project.config, commits.get(project.repo, commit.sha))

    def source_by_edit(regression: Regression) -> Source | None:
        if not (chain and same_edit(regression, edits_until(chain[-1]))):
            return None
        first = bisect_left(chain, True, key=lambda commit: bool(same_edit(regression, edits_until(commit))))
        edit, pull = same_edit(regression, edits_until(chain[first])), pull_of(chain[first])
        if not (edit and pull):
            return None
        # After a rebase merge, the code and the edit may be separate commits.
        own = list(
            takewhile(lambda commit: pull_of(commit) == pull, chain[first::-1][:MAX_COMMITS_OF_A_PULL])
        )
        if was_on_trunk(found, edit, regression, [commit.sha for commit in chain[: first + 1 - len(own)]]):
            return None
        return Source(pull, edit.file) if any(map(changes_code, own)) else None

    alone = None
    if 0 < len(chain) <= MAX_COMMITS_OF_A_PULL:
        causes = filter(changes_code, chain)
        if (only := next(map(pull_of, causes), None)) and all(pull_of(commit) == only for commit in causes):
            alone = Source(only)
    by_source: dict[Source | None, list[Regression]] = defaultdict(list)
    for regression in regressions:
        by_source[alone or source_by_edit(regression)].append(regression)
    for source, of_source in by_source.items():
        yield Origin(of_source, chain or compared.commits, len(chain) or compared.ahead_by, source)


def _merged_pull(project: Project, commit: Commit) -> int | None:
    """The number of the pull request that merged this commit.

    GitHub is asked first, since an author can write any number into the commit message.
    """
    for pull in pulls.with_commit(project.repo, commit.sha):
        if pull.merged and pull.base == project.default_branch:
            return pull.number
    number = resolved_pull(commit, project.repo.page)
    return number if number and pulls.get(project.repo, number) else None


def tell_pulls(
    project: Project, origins: Sequence[Origin], issue_url: str, told: Collection[int]
) -> set[int]:
    """Keeps a comment on each pull request that caused a regression. Returns those that have had one.

    A pull request in `told` gets no new comment, so a comment that someone deleted stays deleted.
    """
    named = {origin.source.pull for origin in origins if origin.source}
    # The others are remembered for a while, since a later run may show that they were not the cause.
    now_told = set(sorted(set(told) - named)[-MAX_RANGES:])
    has_outside_cause = any(not origin.commits for origin in origins)
    for number in sorted(named | now_told if has_outside_cause else named):
        with suppress(Refused):  # The conversation may be locked. The health issue still names it.
            _keep_comment(project, number, origins, issue_url, may_add=number not in told)
            now_told.add(number)
    return now_told


def _keep_comment(
    project: Project, number: int, origins: Sequence[Origin], issue_url: str, *, may_add: bool
) -> None:
    repo = project.repo
    caused = [origin for origin in origins if origin.source and origin.source.pull == number]
    body = words.pull_comment(caused, repo.name, repo.page, issue_url) if caused else None
    # Any account's comment counts: the sweep may have been run by hand before.
    earlier = [each for each in comments.on(repo, number) if each.body.startswith(words.MARKER)]
    own = [each for each in earlier if each.author == project.user]
    if body and may_add and not earlier:
        comments.add(repo, number, body)
    elif own and (new := body or words.retraction(own[0].body, origins, repo.page)) != own[0].body:
        comments.edit(repo, own[0].id, new)
    for double in own[1:]:
        comments.delete(repo, double.id)
