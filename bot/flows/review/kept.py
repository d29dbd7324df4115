"""Keeps results in the report's hidden text, for the install without a server, which has no store.

"Re-run all jobs" and `overwrite` delete the earlier executions' artifacts, and a later pass would then clear
any failure. So the report keeps the rows of each job that had a change, and marks the results that failed.
If the rows did not fit and the artifact is gone too, a marked result is a gap. So is every such result if
the report of a failed check has been deleted.
"""

import re
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from bot.core.ci.pulls import Comment
from bot.core.ci.results import Actual, Cause, Result, Why
from bot.core.ci.validity import result_digest
from bot.core.digests import digest_of
from bot.core.review.conclusion import State
from bot.core.verdicts.judge_commit import Judgement
from bot.flows.context import Context, Project
from bot.flows.review.commit_check import check_on
from bot.github import comments
from bot.report.pull.comment import MARKER
from bot.store.packing import pack, unpack

_OPENING, _CLOSING = "<!-- kept results:", " -->"


def own_report(context: Context, listed: Iterable[Comment]) -> Comment | None:
    """The bot's report among a pull request's comments. If there are two, the older counts."""
    ours = (each for each in listed if each.body.startswith(MARKER) and each.author == context.user)
    return min(ours, key=lambda comment: comment.id, default=None)


def kept_marker(judgement: Judgement, room: int) -> str:
    """Hidden text of at most `room` characters: first the marks, then the rows of as many results as fit."""
    failed, changed = set[str](), set[str]()
    for finding in judgement.changed:
        changed.update(_mark(each.result) for each in finding.evidence.here if each.changed)
        if finding.is_suspect:
            failed.update(_mark(each.result) for each in finding.deciding)
    executions = [
        each
        for result in judgement.results
        if any(each.is_erased or _mark(each) in changed for each in result.executions)
        for each in result.executions
    ]
    failed.update(_mark(each) for each in executions if each.is_erased_failure)
    worst_first = sorted(executions, key=lambda each: _mark(each) not in failed)
    read = (each for each in worst_first if each.job.conclusion and (each.actual.rows or not each.is_erased))
    words = [*sorted(failed), *map(_rows_word, read)]
    text = "".join(_fitting((f" {word}" for word in words), room - len(_OPENING + _CLOSING)))
    return text and f"{_OPENING}{text}{_CLOSING}"


def with_kept_results(project: Project, number: int, results: Sequence[Result]) -> list[Result]:
    """Puts back what the pull request's report has kept of each execution whose artifact is gone."""
    if project.install.remembers or not any(_is_gone(each) for r in results for each in r.executions):
        return list(results)
    report = own_report(project, comments.on(project.repo, number))
    # Only the first line, since the rest quotes users' text.
    found = re.match(f".*?{_OPENING}(.*?){_CLOSING}", report.body) if report else None
    kept = {
        name: rows for name, _, rows in (word.partition(":") for word in (found[1] if found else "").split())
    }
    for sha in () if report else {result.job.run.sha for result in results if result.job.run}:
        if check_on(project, sha, number).last_conclusion() == State.FAILURE:
            kept |= {_mark(each): "" for result in results for each in result.earlier}
    return [_restored(result, kept) for result in results]


def _restored(result: Result, kept: Mapping[str, str]) -> Result:
    executions: list[Result] = []
    for each in reversed(result.executions):
        job, name = each.job, _rows_name(each)
        was_run_again = bool(job.repeated_at or (job.run and job.last_attempt < job.run.attempt))
        # Whatever deleted an older artifact may have deleted this one before a report was made of it.
        is_unread = name not in kept and was_run_again and any(older.is_erased for older in executions)
        if not _is_gone(each):
            executions.append(each)
        elif actual := _unpacked(kept.get(name, "")):
            executions.append(replace(each, actual=actual, is_erased=True))
        elif _mark(each) in kept:
            executions.append(replace(each, actual=Actual(cause=Cause(Why.ERASED)), is_erased=True))
        else:
            executions.append(replace(each, is_erased=is_unread))
    newest, *earlier = reversed(executions)
    return replace(newest, earlier=tuple(earlier))


def _unpacked(text: str) -> Actual | None:
    try:
        return unpack(b64decode(text))
    except (ValueError, zlib.error):
        return None  # Not kept, or damaged by an edit.


def _is_gone(result: Result) -> bool:
    return result.actual.cause is not None and result.actual.cause.why in (Why.NO_ARTIFACT, Why.EXPIRED)


def _mark(result: Result) -> str:
    return digest_of(result.job.id, result.feed.baseline, result.feed.benchmark.actual)


def _rows_name(result: Result) -> str:
    """It changes with the config's way to read the rows. The mark does not."""
    return digest_of(result.job.id, result_digest(result.feed, ()))


def _rows_word(result: Result) -> str:
    """Without rows, it still says that the execution was read, as when it lost its runner."""
    rows = result.actual.rows
    return f"{_rows_name(result)}:{b64encode(pack(Actual(rows))).decode() if rows else ''}"


def _fitting(words: Iterable[str], room: int) -> Iterator[str]:
    for word in words:
        if len(word) <= room:
            room -= len(word)
            yield word
