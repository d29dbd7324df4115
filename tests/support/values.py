"""Small builders for tests of the pure packages."""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from bot.core.ci.reading import read_actual
from bot.core.ci.results import Actual, Cause, Result, Why, run_values
from bot.core.ci.runs import Job, Run
from bot.core.config.feeds import feeds_of
from bot.core.config.project import Config, parse_config
from bot.core.review.review import Review
from bot.core.update.plan import Selection, Update, plan_update
from bot.core.verdicts.judge_commit import BaseFiles, Checkout, Judgement, judge_all
from bot.presets import PRESETS

Texts = Mapping[str, str | bytes]

HEAD = "a1b2c3d" + "0" * 33
NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)
FLAKY = ".github/baseline-flaky.yml"
CUDA, ROCM = "expected/cuda/timm.csv", "expected/rocm/timm.csv"
HEADER = "name,accuracy,graph_breaks"
METRICS = {
    "accuracy": {"good": ["pass"]},
    "graph_breaks": {"better": "lower"},
    "speedup": {"better": "higher", "tolerance": "5%"},
}


def config_text(top: Mapping[str, object] | None = None, **benchmark: object) -> str:
    entry = {
        "job": r"bench \((?P<platform>[^,]+), (?P<suite>[^,]+), (?P<shard>\d+)",
        "artifact": "results-{platform}-{suite}-{shard}",
        "actual": "{suite}.csv",
        "baseline": "expected/{platform}/{suite}.csv",
        "measured": "unique_graphs",
        "metrics": METRICS,
    }
    return json.dumps(
        {"version": 1, "workflows": ["bench*"], "benchmarks": [entry | benchmark], **(top or {})}
    )


@cache
def parsed(text: str) -> Config:
    return parse_config(text.encode(), PRESETS)


def config(top: Mapping[str, object] | None = None, **benchmark: object) -> Config:
    return parsed(config_text(top, **benchmark))


def two_entries(*differences: Mapping[str, object]) -> Config:
    """A config whose entries are the usual one, each with its own differences."""
    (usual,) = json.loads(config_text())["benchmarks"]
    return config({"benchmarks": [{**usual, **each} for each in differences]})


def as_bytes(files: Texts) -> dict[str, bytes]:
    return {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}


def table(*rows: str, header: str = HEADER) -> str:
    return "".join(f"{line}\n" for line in (header, *rows))


def minute(number: int) -> datetime:
    return NOON + timedelta(minutes=number)


def run(number: int = 1, conclusion: str | None = "success", sha: str = HEAD, workflow: str = "bench") -> Run:
    return Run(number, workflow, sha, minute(number), f"https://ci.test/runs/{number}", conclusion=conclusion)


def job(platform: str = "cuda", shard: int = 1, *, suite: str = "timm", prefix: str = "", **fields) -> Job:
    usual = {"run": run(), "url": f"https://ci.test/jobs/{shard}"}
    return Job(f"{prefix}bench ({platform}, {suite}, {shard})", **usual | fields)


def results_of(settings: Config, of_job: Job, members: Texts, *, ended: bool = True) -> list[Result]:
    """What the job's zip gives each baseline that the job feeds."""
    results = []
    for feed in feeds_of(settings, of_job.name):
        actual = read_actual(feed, as_bytes(members), run_values(feed, of_job, "acme/kernels"))
        results.append(Result(feed, of_job, actual or Actual(cause=Cause(Why.NO_FILE, "timm.csv")), ended))
    return results


def result(
    actual: str | bytes | Cause,
    of_job: Job | None = None,
    settings: Config | None = None,
    *,
    ended: bool = True,
) -> Result:
    settings, of_job = settings or config(), of_job or job()
    (feed,) = feeds_of(settings, of_job.name)
    if isinstance(actual, Cause):
        return Result(feed, of_job, Actual(cause=actual), ended)
    return results_of(settings, of_job, {f"{feed.values['suite']}.csv": actual}, ended=ended)[0]


def judged(
    files: Texts | str | bytes, *results: Result | str | bytes, settings: Config | None = None
) -> Judgement:
    """A bare text stands for the CUDA baseline, or for the actual of the one CUDA job."""
    settings = settings or config()
    checkout = Checkout(as_bytes({CUDA: files} if isinstance(files, str | bytes) else files))
    made = [r if isinstance(r, Result) else result(r, settings=settings) for r in results]
    return judge_all(settings, checkout, made)


def changes(judgement: Judgement) -> list[tuple[str, str, str]]:
    return sorted((f.model, f.metric, f.verdict.value) for f in judgement.findings if f.changed)


def planned(judgement: Judgement, *models: str, settings: Config | None = None, **options) -> Update:
    return plan_update(judgement, (settings or config()).update, Selection(models, **options))


def texts(update: Update) -> dict[str, str]:
    return {path: edit.new for path, edit in update.files.items()}


def reasons(update: Update) -> list[tuple[str, str]]:
    return sorted((item.key[0], item.reason.name) for item in update.left_out)


def assessed(judgement: Judgement, workflows: Sequence = (), **fields) -> Review:
    return Review(HEAD, judgement, workflows, **fields)


def layout(example: str) -> Config:
    """One of the manual's example configs."""
    return parsed((Path(__file__).parents[2] / f"docs/examples/{example}.yml").read_text(encoding="utf-8"))


def merge_checkout(head, fork_point, bases):
    """`bases` has, by run, the files of trunk that it merged with."""
    return Checkout(head, fork_point, {run: [BaseFiles(base, fork_point)] for run, base in bases.items()})
