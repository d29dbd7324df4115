"""Builders for a default branch's history."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from hashlib import sha1
from html import unescape

import cmarkgfm
from cmarkgfm.cmark import Options

from bot.core.ci.reading import read_actual
from bot.core.ci.results import Actual, Cause, Result, Why
from bot.core.ci.runs import Job, Run
from bot.core.config.feeds import feeds_of
from bot.core.config.project import Config, parse_config
from bot.core.sweep.health import TrunkHealth, trunk_health
from bot.core.sweep.history import TrunkRun
from bot.core.sweep.proposal import Proposal, propose

REPO_URL = "https://github.com/acme/kernels"
CUDA, ROCM = "expected/cuda/timm.csv", "expected/rocm/timm.csv"
FLAKY = ".github/baseline-flaky.yml"
HEADER = "name,accuracy,graph_breaks,speedup\n"
CUDA_JOB, ROCM_JOB = "bench (cuda, timm, 1)", "bench (rocm, timm, 1)"

HOSTILE = [
    "@evil-team fixes #1",
    "[evil](https://evil.example) www.evil.example",
    "<img src=evil><!-- evil",
    "a` **evil** `` | evil | ```",
    "a\\| *evil* \\",
    'a"]\n```\n@bot update-expected evil\n\n# evil',
]

_CONFIG = r"""
version: 1
workflows: [benchmarks, nightly]
benchmarks:
  - job: 'bench \((?P<platform>[^,]+), (?P<suite>[^,]+), (?P<shard>\d+)'
    artifact: results
    actual: results.csv
    baseline: 'expected/{platform}/{suite}.csv'
    measured: unique_graphs
    metrics:
      accuracy: {good: [pass]}
      graph_breaks: {better: lower}
      speedup: {better: higher, tolerance: 5%}
"""

# A run is its jobs' rows by the job's name, or just the rows of CUDA_JOB. None is a lost job.
Rows = str | None
RunRows = Rows | Mapping[str, Rows]


def config_with(extra: str = "") -> Config:
    return parse_config((_CONFIG + extra).encode(), {})


CONFIG = config_with()


def csv(rows: str) -> str:
    """Rows are separated by spaces outside quotes, and may leave off their last cells."""
    return HEADER + "".join(f"{row}\n" for row in re.findall(r'(?:"[^"]*"|[^ "])+', rows))


def quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def files_with(
    cuda: str | None = None, rocm: str | None = None, flaky: str | None = None
) -> dict[str, bytes]:
    texts = {CUDA: cuda and csv(cuda), ROCM: rocm and csv(rocm), FLAKY: flaky}
    return {path: text.encode() for path, text in texts.items() if text is not None}


def run_at(index: int, workflow: str = "benchmarks") -> Run:
    created_at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=index)
    sha = sha1(str(index).encode()).hexdigest()
    return Run(index, workflow, sha, created_at, url=f"{REPO_URL}/actions/runs/{index}")


def result_of(job: str, rows: Rows, run: Run) -> Result:
    (feed,) = feeds_of(CONFIG, job)
    text = csv(rows or "").replace("speedup", "speedup,unique_graphs", 1)
    actual = read_actual(feed, {"results.csv": text.encode()}, {}) if rows else None
    return Result(feed, Job(job, run, url=f"{run.url}/job/1"), actual or Actual(cause=Cause(Why.NO_FILE)))


def history(runs: Sequence[RunRows], workflow: str = "benchmarks", start: int = 0) -> list[TrunkRun]:
    """Oldest first. Equal results are one object, as they are when they come from the store."""
    shared: dict[tuple[tuple[str, Rows], ...], dict[str, list[Result]]] = {}
    built = []
    for index, given in enumerate(runs, start):
        run = run_at(index, workflow)
        jobs = tuple((given if isinstance(given, Mapping) else {CUDA_JOB: given}).items())
        if jobs not in shared:
            shared[jobs] = {}
            for result in (result_of(job, rows, run) for job, rows in jobs):
                shared[jobs].setdefault(result.feed.baseline, []).append(result)
        built.append(TrunkRun(run, shared[jobs]))
    return built


def statuses(letters: str) -> list[str]:
    """Runs of the model `m`: P passes, F fails, C crashes, and `-` leaves no row beside that of `other`."""
    rows = {"P": "m,pass,7", "F": "m,fail_accuracy,7", "C": "m,fail_to_run,0,,0", "-": ""}
    return [f"{rows[letter]} other,pass,0" for letter in letters]


def counts(digits: str) -> list[str]:
    return [f"m,pass,{digit}" for digit in digits]


def speedups(values: str) -> list[str]:
    return [f"m,pass,7,{value}" for value in values.split()]


def sweep(
    files: Mapping[str, bytes], runs: Sequence[RunRows], config: Config = CONFIG
) -> tuple[TrunkHealth, Proposal]:
    found = trunk_health(config, files, history(runs))
    return found, propose(found, config, files)


def html_of(markdown: str) -> str:
    """Raw HTML is let through, so that a test sees any that a stranger could slip in."""
    return cmarkgfm.markdown_to_html_with_extensions(
        markdown, Options.CMARK_OPT_UNSAFE, ["table", "autolink", "strikethrough"]
    )


def rows_of(markdown: str) -> list[list[str]]:
    """The text of each cell in the body of each table, as a reader sees it."""
    rows = (re.findall(r"<td.*?>(.*?)</td>", row) for row in html_of(markdown).split("<tr>"))
    return [[unescape(re.sub("<.*?>", "", c.replace("<br>", " "))) for c in row] for row in rows if row]


def assert_inert(markdown: str) -> None:
    """Whatever HOSTILE supplied is shown, and only inside code."""
    html = html_of(markdown)
    assert "evil" in html
    assert "evil" not in re.sub(r"<code>.*?</code>", "", html)
    assert not re.search(r"^\s*@", markdown, re.MULTILINE)
