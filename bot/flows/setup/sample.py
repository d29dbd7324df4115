"""The latest run that uploaded results, for `init` to learn from."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from bot.core.ci.runs import Run, executions
from bot.core.errors import BadInput
from bot.core.setup.inference import SampleArtifact, SampleRun
from bot.core.setup.matrix import BENCHMARK_WORD
from bot.core.setup.sheets import RESULT_SUFFIXES, Sheet, read_sheet
from bot.flows.context import Context
from bot.github import artifacts, runs
from bot.github.archives import unpacked
from bot.github.artifacts import Artifact
from bot.github.downloads import Absent, Link

MAX_WORKFLOWS = 25
MAX_RUNS = 3
# A larger artifact is taken to be a build. Looking inside its nested zips would download all of it.
MAX_ARTIFACT_BYTES = 200 * 2**20


def finished_runs(context: Context, workflow: int) -> list[Run]:
    """A few of the workflow's finished runs to learn from, newest first.

    Cancelled runs and forks' runs come last: the former show little, and a fork may change the workflow file.
    """
    listed = runs.latest(context.repo, workflow, 20, status="completed")
    return sorted(
        (run for run in listed if not run.never_ran),
        key=lambda run: (run.conclusion == "cancelled", run.head_repo != context.repo.name),
    )[:MAX_RUNS]


def latest_sample(context: Context, workflows: Iterable[tuple[int, str]]) -> SampleRun | None:
    """Finds a recent run that uploaded result files. Workflows named like benchmarks are tried first."""
    likeliest = sorted(workflows, key=lambda pair: not BENCHMARK_WORD.search(pair[1]))
    for workflow, _ in likeliest[:MAX_WORKFLOWS]:
        # Successful runs first, since they have all their artifacts.
        for run in sorted(finished_runs(context, workflow), key=lambda run: run.conclusion != "success"):
            listed = artifacts.of_run(context.repo, run)
            uploads = list(context.share.downloads.map(lambda artifact: _upload(context, artifact), listed))
            if any(upload.sheets for upload in uploads):
                return SampleRun(run, executions(runs.jobs(context.repo, run)), uploads)
    return None


def _upload(context: Context, artifact: Artifact) -> SampleArtifact:
    sheets, paths = sheets_at(context, lambda: link_if_small(context, artifact))
    return SampleArtifact(artifact.name, artifact.created_at, sheets, paths)


def link_if_small(context: Context, artifact: Artifact) -> Link | None:
    """The artifact's download link. None if it has expired, or is too large to be results."""
    is_small = artifact.size <= MAX_ARTIFACT_BYTES
    return artifacts.link_to(context.repo, context.bot.storage, artifact) if is_small else None


def sheets_at(context: Context, open_link: Callable[[], Link | None]) -> tuple[list[Sheet], list[str]]:
    """The files of a download that look like results, and the paths of all its CSV and JSON files."""
    # If a JSON file is over the size limit, as a profiler's trace can be, try again with only the CSV files.
    for suffixes in (RESULT_SUFFIXES, (".csv",)):
        # Most artifacts are not results. If this one is, `doctor` says what is wrong with it.
        with suppress(Absent, BadInput):
            link = open_link()
            return _sheets(context, link, suffixes) if link else ([], [])
    return [], []


def _sheets(context: Context, link: Link, suffixes: tuple[str, ...]) -> tuple[list[Sheet], list[str]]:
    def is_wanted(path: str) -> bool:
        return path.lower().endswith(suffixes) and not path.rpartition("/")[2].startswith("._")

    with unpacked(link, is_wanted, context.share.large_inputs) as contents:
        sheets = [sheet for path, data in contents.files.items() if (sheet := read_sheet(path, data))]
        return sheets, list(contents.files)
