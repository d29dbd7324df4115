"""The latest run that uploaded results, for `init` to learn from."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from bot.core.ci.runs import Run, executions
from bot.core.errors import BadInput
from bot.core.setup.drafts import Files, SampleArtifact, SampleRun
from bot.core.setup.matrix import BENCHMARK_WORD
from bot.core.setup.sheets import RESULT_SUFFIXES, parse_sheet, usable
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
    """A recent run that uploaded result files, or else the first that was tried.

    Workflows named like benchmarks are tried first.
    """
    first = None
    likeliest = sorted(workflows, key=lambda pair: not BENCHMARK_WORD.search(pair[1]))
    for workflow, _ in likeliest[:MAX_WORKFLOWS]:
        # Successful runs first, since they have all their artifacts.
        for run in sorted(finished_runs(context, workflow), key=lambda run: run.conclusion != "success"):
            listed = artifacts.of_run(context.repo, run)
            uploads = list(context.share.downloads.map(lambda artifact: _upload(context, artifact), listed))
            if any(upload.files.sheets for upload in uploads):
                return SampleRun(run, executions(runs.jobs(context.repo, run)), uploads)
            first = first or SampleRun(run, (), uploads)
    return first


def _upload(context: Context, artifact: Artifact) -> SampleArtifact:
    files = files_at(context, lambda: link_if_small(context, artifact))
    return SampleArtifact(artifact.name, artifact.created_at, files)


def link_if_small(context: Context, artifact: Artifact) -> Link | None:
    """The artifact's download link. None if it has expired, or is too large to be results."""
    is_small = artifact.size <= MAX_ARTIFACT_BYTES
    return artifacts.link_to(context.repo, context.bot.storage, artifact) if is_small else None


def files_at(context: Context, open_link: Callable[[], Link | None]) -> Files:
    """What a download holds. Most artifacts are not results, so an unreadable one is no error."""
    errors = []
    # If a JSON file is over the size limit, as a profiler's trace can be, try again with only the CSV files.
    for suffixes in (RESULT_SUFFIXES, (".csv",)):
        try:
            link = open_link()
            files = _read(context, link, suffixes) if link else Files()
        except Absent:
            break
        except BadInput as error:
            errors = [error]
        else:
            return replace(files, errors=[*errors, *files.errors])
    return Files(errors=errors)


def _read(context: Context, link: Link, suffixes: tuple[str, ...]) -> Files:
    def is_wanted(path: str) -> bool:
        return path.lower().endswith(suffixes) and not path.rpartition("/")[2].startswith("._")

    sheets, errors = [], []
    with unpacked(link, is_wanted, context.share.large_inputs) as contents:
        for path, data in contents.files.items():
            try:
                sheets.append(usable(parse_sheet(path, data)))
            except BadInput as error:
                # Its traceback would keep the file's text in memory.
                errors.append(BadInput(error.file, error.cause, error.line))
        return Files(sheets, list(contents.files), contents.names, errors)
