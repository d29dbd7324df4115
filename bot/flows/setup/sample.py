"""The latest run that uploaded results, for `init` to learn from."""

from collections.abc import Iterable

from bot.core.ci.runs import Run, executions
from bot.core.errors import BadInput
from bot.core.setup.inference import Sample, Upload
from bot.core.setup.matrix import BENCHMARK_WORD
from bot.core.setup.sheets import read_sheet
from bot.flows.context import Context
from bot.github import artifacts, runs
from bot.github.archives import unpacked
from bot.github.artifacts import Artifact
from bot.github.downloads import Absent

MAX_WORKFLOWS = 25
MAX_RUNS = 3
# Above this it is a build, and looking inside its inner zips would download it whole.
MAX_ARTIFACT_BYTES = 200 * 2**20


def finished_runs(context: Context, workflow: int) -> list[Run]:
    """Newest first, but a cancelled run shows little and a fork's may run another workflow file."""
    listed = runs.latest(context.repo, workflow, 20, status="completed")
    return sorted(
        (run for run in listed if not run.never_ran),
        key=lambda run: (run.conclusion == "cancelled", run.head_repo != context.repo.name),
    )[:MAX_RUNS]


def latest_sample(context: Context, workflows: Iterable[tuple[int, str]]) -> Sample | None:
    likeliest = sorted(workflows, key=lambda pair: not BENCHMARK_WORD.search(pair[1]))
    for workflow, _ in likeliest[:MAX_WORKFLOWS]:
        # A green run has all its artifacts.
        for run in sorted(finished_runs(context, workflow), key=lambda run: run.conclusion != "success"):
            listed = artifacts.of_run(context.repo, run)
            uploads = list(context.bot.pool.map(lambda artifact: _upload(context, artifact), listed))
            if any(upload.sheets for upload in uploads):
                return Sample(run, executions(runs.jobs(context.repo, run)), uploads)
    return None


def _upload(context: Context, artifact: Artifact) -> Upload:
    def is_wanted(path: str) -> bool:
        return path.lower().endswith(".csv") and not path.rpartition("/")[2].startswith("._")

    small = artifact.size <= MAX_ARTIFACT_BYTES
    link = artifacts.link_to(context.repo, context.bot.storage, artifact) if small else None
    sheets = []
    try:
        if link:
            with unpacked(link, is_wanted) as contents:
                sheets = [sheet for path, data in contents.files.items() if (sheet := read_sheet(path, data))]
    except (Absent, BadInput):
        pass  # Most artifacts are not results. If this one is, `doctor` says what is wrong with it.
    return Upload(artifact.name, artifact.created_at, sheets)
