"""Commands that ask GitHub from a terminal: `check` and `update` with `--repo`, and `sweep`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from bot.core.ci.pulls import Candidate
from bot.core.config.project import CONFIG_PATH, Config
from bot.core.errors import BadInput
from bot.core.review.latest import Latest
from bot.core.review.review import Review
from bot.core.sweep.health import WINDOW
from bot.core.update.conflicts import edited_since
from bot.core.verdicts.baselines import Files
from bot.core.verdicts.findings import Finding
from bot.entry.assembly import temporary_bot
from bot.entry.cli import checkout
from bot.entry.cli.server_history import copy_server_history
from bot.entry.errors import Problem
from bot.entry.settings import read_settings
from bot.flows.configs import read_config
from bot.flows.context import Context, Listener, Project
from bot.flows.review.gather import gather_review
from bot.flows.review.latest import gather_latest
from bot.flows.snapshots import folders_of, snapshot
from bot.flows.trunk.sweep import Incomplete, plan_sweep, sweep
from bot.github import commits, pulls, runs
from bot.github.errors import Refused
from bot.github.repo import address_of
from bot.report.text.markdown import count, paragraphs
from bot.report.trunk import sweep as words


class _ProgressBar(Listener):
    def __init__(self, progress: Progress, texts: list[str]) -> None:
        self._texts = texts
        self._progress, self._task = progress, progress.add_task("Asking GitHub", total=None)

    def reported(self, markdown: str) -> None:
        self._texts.append(markdown)

    def downloaded(self, done: int, total: int) -> None:
        self._progress.update(self._task, description="Reading results", completed=done, total=total)


@contextmanager
def connected(name: str, env_file: Path | None = None, texts: list[str] | None = None) -> Iterator[Context]:
    """Connects to a repository, and shows a progress bar on a terminal until the block ends.

    What the flows report is added to `texts`.
    """
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", name, re.ASCII):
        raise Problem(f"--repo takes OWNER/NAME, not '{name}'")
    console = Console(stderr=True)
    with (
        Progress(console=console, transient=True, disable=not console.is_terminal) as progress,
        temporary_bot(read_settings(env_file), _ProgressBar(progress, [] if texts is None else texts)) as bot,
    ):
        try:
            address = address_of(bot.login, name)
        except Refused as error:
            if error.status != 404:
                raise
            raise Problem(f"there is no repository {name}, or the token or App may not see it") from None
        yield bot.on(address)


def repository_config(context: Context) -> Config | None:
    setup = read_config(context)
    if isinstance(setup, BadInput):
        raise setup
    return setup


def tracked_files(root: Path, config: Config) -> dict[str, bytes]:
    found = (
        file
        for path, depth in folders_of(config)
        for level in range(1, depth + 1) or [0]
        for file in ((root / path).glob("/".join("*" * level)) if level else [root / path])
    )
    named = {file.relative_to(root).as_posix(): file for file in found if file.is_file()}
    return {path: checkout.read(file) for path, file in named.items() if config.is_tracked(path)}


def _project_and_checkout(context: Context, name: str) -> tuple[Project, Path | None, Files | None]:
    """The project, and the local checkout's root and files. Those are None outside its checkout."""
    root = checkout.root_of(Path.cwd())
    config = (root and checkout.own_config(root)) or repository_config(context) or checkout.preset_config()
    files = tracked_files(root, config) if root else None
    if root and not files and name.lower() not in map(str.lower, checkout.remotes(root)):
        root = files = None  # Another project's checkout.
    return context.under(config), root, files


def review_remote(
    name: str, number: int | None, sha: str | None
) -> tuple[Path | None, Config, Review, list[Finding]]:
    """Judges CI's results against the checkout's files, or outside a checkout against the commit's own.

    It also returns the findings that are older than the checkout's values.
    """
    with connected(name) as context:
        project, root, files = _project_and_checkout(context, name)
        pull = pulls.get(project.repo, number) if number else _candidate_at(project, sha or "")
        if pull is None:
            raise Problem(f"{name} has no pull request {number}")
        review = gather_review(project, pull, files=files)
        if files is None or files == snapshot(project, pull.head):
            return root, project.config, review, []
        as_tested = gather_review(project, pull)
        return root, project.config, review, edited_since(review.judgement, as_tested.judgement)


def latest_remote(name: str) -> tuple[Path | None, Config, Latest]:
    """The default branch's newest results against the checkout's files, or else against its tip's."""
    with connected(name) as context:
        project, root, files = _project_and_checkout(context, name)
        return root, project.config, gather_latest(project, files)


def _candidate_at(project: Project, ref: str) -> Candidate:
    sha = commits.get(project.repo, ref).sha
    watched = [run for run in runs.of_commit(project.repo, sha) if project.config.watches(run.workflow)]
    # Prefer a pull request run's branch, so that both its runs and the push runs count.
    run = min(watched, key=lambda run: not run.event.startswith("pull_request"), default=None)
    return Candidate(sha, run.branch if run else "", run.head_repo if run else "", project.default_branch)


def project_with_history(
    context: Context, env_file: Path | None, most_runs: int, notes: list[str]
) -> Project:
    """The project under its committed config, with the server's runs if the settings name a database."""
    config = repository_config(context)
    if config is None:
        place = f"{context.repo.name} has no {CONFIG_PATH} on {context.default_branch}"
        raise Problem(f"{place}; `baseline-bot init` writes one")
    project, settings = context.under(config), read_settings(env_file)
    if "database_url" in settings.model_fields_set:
        copied = copy_server_history(settings.database_url.get_secret_value(), project, most_runs)
        notes.append(f"Read {count(copied, 'run')} from the server's history.")
    return project


def run_sweep(name: str, env_file: Path | None, *, dry_run: bool) -> tuple[str, bool]:
    """What the sweep did or would do, and whether it did all its work."""
    texts: list[str] = []
    with connected(name, env_file, texts) as context:
        project = project_with_history(context, env_file, WINDOW, texts)
        if not dry_run:
            try:
                sweep(project)
            except Incomplete as error:
                return "\n\n".join([*texts, f"Failed: {error}."]), False
            return "\n\n".join(texts), True
        plan = plan_sweep(project)
        found = plan.trunk.health
        texts.append(words.dry_run(found, plan.proposal, project.repo.page, plan.origins, plan.watch))
        return paragraphs(*texts), not found.no_results
