"""Lists a commit's watched runs. GitHub's listing can lag, so runs known from events are added to it."""

from collections.abc import Iterable, Sequence
from functools import partial

from bot.core.ci.runs import Job, Run, RunSeen
from bot.core.repeats.known import without_open_repeat
from bot.flows.context import Context, Project
from bot.flows.results.collect import jobs_of
from bot.github import runs


def note_runs(context: Context, seen: Iterable[RunSeen]) -> None:
    """Remembers runs that are known to exist, for this look and for later ones."""
    for run in seen:
        known = _seen_on(context, run.sha)
        known[run.id] = max(run, known.get(run.id, run))


def watched_runs(project: Project, sha: str, *, is_below: bool = False) -> list[Run]:
    """The commit's watched runs. A noted run that is missing or outdated in the listing is read by id.

    For a pull request lower in a stack, the looks that one event causes share one listing.
    """
    ask = partial(runs.of_commit, project.repo, sha)
    listing = project.lately(("runs", sha), ask) if is_below else ask()
    found: dict[int, Run | None] = {run.id: run for run in listing}
    for seen in list(_seen_on(project, sha).values()):
        listed = found.get(seen.id)
        if listed is None or listed.seen < seen:
            found[seen.id] = runs.get(project.repo, seen.id)
    return [run for run in found.values() if run and run.sha == sha and project.config.watches(run.workflow)]


def with_jobs(project: Project, of_commit: Sequence[Run]) -> list[tuple[Run, list[Job]]]:
    """Each run with its jobs.

    Listing a shared workflow's jobs takes several requests. So while another workflow is still running,
    they are listed again only after an event from their own run.
    """
    is_shared = project.config.is_shared
    is_interim = any(run.conclusion is None and not is_shared(run.workflow) for run in of_commit)

    def jobs(run: Run) -> list[Job]:
        if run.conclusion or not is_shared(run.workflow):
            return jobs_of(project, run)
        by_attempt: dict[int, list[Job]] = project.remember(("jobs so far", run.id), dict)
        may_reuse = is_interim and project.runs_with_news and run.id not in project.runs_with_news
        if not (may_reuse and run.attempt in by_attempt):
            by_attempt[run.attempt] = jobs_of(project, run)
        return by_attempt[run.attempt]

    return [without_open_repeat(run, jobs(run), project.user) for run in of_commit]


def _seen_on(context: Context, sha: str) -> dict[int, RunSeen]:
    # Use the bot's memo and not the context's, which `refresh` replaces with an empty one.
    return context.bot.memo.get((context.repo.key, "runs seen", sha), dict, lambda seen: True)
