"""PyTorch's CI, played on the stand-in. Needs no pytest.

ci = TorchCI.real(hub, data)                      # or TorchCI(hub, baselines, jobs)
ci.play(None)                                     # trunk
pull = ci.repo.open_pull()
ci.play(pull, {"inductor_timm_training.csv": {"cspdarknet53": {"accuracy": "fail_accuracy"}}})

for run in ci.start(pull):                        # or job by job
    for job in run.jobs:
        ci.complete(job)
    run.finish()
"""

import io
import mmap
import random
import tempfile
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import IO, Self

from bot.sandbox import Hub, Job, Pull, Run
from tests.support.synthesis import (
    ACCURACY_FLAKY,
    ACCURACY_HEADER,
    GRAPH_BREAKS_FLAKY,
    Files,
    Planted,
    TorchJob,
    full_path,
    real_baselines,
    real_jobs,
    repo_files,
    rows_of,
    zipped,
)

FILLER_MEMBERS = 8


class TorchCI:
    def __init__(
        self,
        hub: Hub,
        baselines: Files,
        jobs: Sequence[TorchJob],
        name: str = "pytorch/pytorch",
        zip_bytes: int = 0,
        installation: int = 1,
        config: str = "",
    ) -> None:
        """`zip_bytes` pads every zip to about that size. `config` is added to the repository's config."""
        self.hub, self.jobs, self.zip_bytes = hub, tuple(jobs), zip_bytes
        self.stops_at_a_failed_check = True  # False is test.sh as docs/pytorch.md changes it.
        self._by_name = {(job.workflow, job.name): job for job in jobs}
        files = repo_files(baselines, hub.bucket_url)
        files[".github/baseline-bot.yml"] += config
        self.repo = hub.create_repo(name, files, installation)

    @classmethod
    def real(cls, hub: Hub, data: Path, **options) -> Self:
        """The 86 jobs of March 2025, on their baselines. Files that no job reads are left out."""
        jobs = real_jobs(data)
        read = {path for job in jobs for path in job.baselines}
        return cls(hub, {p: text for p, text in real_baselines(data).items() if p in read}, jobs, **options)

    def play(
        self, pull: Pull | None, planted: Planted | None = None, workflows: Iterable[str] | None = None
    ) -> list[Run]:
        """Whole runs, on a pull request or on trunk."""
        runs = self.start(pull, workflows)
        for run in runs:
            self.finish(run, planted)
        return runs

    def start(self, pull: Pull | None, workflows: Iterable[str] | None = None) -> list[Run]:
        """A run of each workflow, with all its jobs in progress."""
        runs = []
        for name in workflows or dict.fromkeys(job.workflow for job in self.jobs):
            run = pull.start_run(name, f"ciflow/{name}/{pull.number}") if pull else self.repo.start_run(name)
            self.add_jobs(run)
            runs.append(run)
        return runs

    def add_jobs(self, run: Run) -> None:
        for job in self.jobs:
            if job.workflow == run.workflow.name:
                run.add_job(job.name, job.runner)

    def finish(self, run: Run, planted: Planted | None = None) -> None:
        """Completes the jobs that are still going, then the run."""
        for job in run.jobs:
            if job.conclusion is None:
                self.complete(job, planted)
        run.finish()

    def complete(self, job: Job, planted: Planted | None = None, store: str | None = None) -> None:
        """Uploads the job's results. A failed check turns the job red, and keeps training from running."""
        members, platform = self.reports(job, planted, store), self.kind(job).platform
        expected = self.reports(job, None, store) if planted else members
        failed = [path for path in members if _fails_check(members[path], expected.get(path), platform)]
        if self.stops_at_a_failed_check and any("/inference_" in path for path in failed):
            members = {path: text for path, text in members.items() if "/training_" not in path}
        self.upload(job, members, store)
        job.finish("failure" if failed else "success")

    def reports(self, job: Job, planted: Planted | None = None, store: str | None = None) -> dict[str, str]:
        """The members of the job's zip: what the tested commit expects, but for what is planted."""
        kind = self.kind(job)
        files = {path: self.repo.read(full_path(path), job.run.head_sha) for path in kind.baselines}
        return kind.reports(files, planted, store)

    def upload(self, job: Job, content: Files | bytes, store: str | None = None) -> None:
        """To the job's usual store, or to "s3" or "github"."""
        if not isinstance(content, bytes):
            content = padded(content, self.zip_bytes) if self.zip_bytes else zipped(content)
        kind = self.kind(job)
        if (store or kind.store) == "s3":
            self.hub.put_object(self.key(job), content)
        else:
            with self.hub.lock:  # Set afterwards, since `upload` takes no shared memory.
                job.upload(kind.artifact_name(job.id, job.attempt), b"").content = content

    def kind(self, job: Job) -> TorchJob:
        return self._by_name[job.run.workflow.name, job.name]

    def key(self, job: Job) -> str:
        return self.kind(job).bucket_key(self.repo.full_name, job.run.id, job.id, job.attempt)


def _fails_check(actual: str, expected: str | None, platform: str) -> bool:
    """As PyTorch's checkers do, this passes over flaky models, lost rows and a crashed model's counts."""
    if actual == expected or not actual.startswith(ACCURACY_HEADER):
        return actual != expected
    before = {row["name"]: row for row in rows_of(expected)}

    def differs(row, column, flaky):
        is_flaky = row["name"] in (*flaky["all"], *flaky.get(platform, ()))
        return row[column] != before[row["name"]][column] and not is_flaky

    return any(
        row["name"] not in before
        or differs(row, "accuracy", ACCURACY_FLAKY)
        or (row["unique_graphs"] != "0" and differs(row, "graph_breaks", GRAPH_BREAKS_FLAKY))
        for row in rows_of(actual)
    )


def padded(members: Mapping[str, str], size: int) -> memoryview:
    """A zip of about `size` bytes, with these members amid incompressible ones.

    All zips of one size share the filler's memory, copy on write. Each holds a file descriptor.
    """
    texts = sum(len(text) + 2 * len(path) + 200 for path, text in members.items())
    memory = memoryview(mmap.mmap(_noise(size).fileno(), size + texts + 2**12, access=mmap.ACCESS_COPY))
    file = _Overlay(memory)
    with zipfile.ZipFile(file, "w") as archive:
        for number in range(FILLER_MEMBERS):
            if number == FILLER_MEMBERS // 2:
                for path, text in members.items():
                    archive.writestr(path, text, zipfile.ZIP_DEFLATED)
            with archive.open(f"test/test-reports/trace_{number}.bin", "w") as member:
                member.write(memory[file.tell() :][: size // FILLER_MEMBERS])
    return memory[: file.tell()]


@cache
def _noise(size: int) -> IO[bytes]:
    file = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as the process
    file.write(random.Random(0).randbytes(size))
    file.truncate(size + 2**24)
    file.flush()
    return file


class _Overlay(io.RawIOBase):
    """Writes into memory, but only steps over a view of it: those bytes are in place already."""

    def __init__(self, memory: memoryview) -> None:
        self._memory, self._position = memory, 0

    def write(self, data) -> int:
        if not isinstance(data, memoryview):
            self._memory[self._position : self._position + len(data)] = data
        self._position += len(data)
        return len(data)

    def seek(self, position: int, whence: int = 0) -> int:
        self._position = position
        return position

    def tell(self) -> int:
        return self._position
