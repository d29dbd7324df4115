"""`demo`: runs the real server against a simulated GitHub, and shows each step in the terminal."""

import json
import logging
import re
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.markdown import Markdown
from rich.panel import Panel
from rich.syntax import Syntax

from bot.core.events import Address, SweepDue
from bot.core.update.rewrite import FileUpdate
from bot.entry import logs
from bot.entry.errors import Problem
from bot.entry.server.serve import Service, service
from bot.entry.settings import Settings
from bot.report.text.patch import render_patch
from bot.sandbox import Hub, Job, Pull, Repo, Run
from bot.store.inbox import Arrival

CONFIG = r"""version: 1
workflows: [benchmarks]
benchmarks:
  - job: 'bench \((?P<platform>\w+), (?P<suite>\w+)\)'
    artifact: 'results-{platform}-{suite}'
    actual: '{suite}.csv'
    baseline: 'expected/{platform}/{suite}.csv'
    metrics:
      accuracy: {good: [pass]}
      graph_breaks: {better: lower}
  - job: 'bench \((?P<platform>cuda), (?P<suite>\w+)\)'
    artifact: 'results-{platform}-{suite}'
    actual: kernels.csv
    baseline: 'expected/{platform}/kernels.csv'
    key: [kernel, size]
    group: [kernel]
    metrics:
      time: {better: lower, tolerance: auto}
"""
PLATFORMS = ("cuda", "rocm")
MODELS = {
    "alexnet": "pass,0",
    "cspdarknet53": "pass,7",
    "hf_T5": "pass,5",
    "resnet50": "pass,0",
    "vision_maskrcnn": "pass,30",
}
ON_CUDA = {"vision_maskrcnn": "pass,29", "cspdarknet53": "fail_accuracy,7"}
ON_ROCM = {"vision_maskrcnn": "pass,29"}
FLAKE = {"alexnet": "fail_accuracy,0"}
# Each kernel's time in milliseconds, and the tolerance that was learnt from its noise.
KERNELS = {
    "conv2d,256": (2.05, "5%"),
    "conv2d,4096": (31.4, "5%"),
    "nms,256": (0.031, "40%"),
    "nms,4096": (0.84, "5%"),
    "roi_align,256": (1.21, "6%"),
    "roi_align,4096": (18.6, "5%"),
}
SLOWER = {"roi_align,256": 1.39, "roi_align,4096": 21.9}
# For each execution of a second pull request's CUDA job. nms is slow only by chance.
REPEATED_TIMES = (
    {"conv2d,256": 2.46, "conv2d,4096": 37.7, "nms,256": 0.047},
    {"conv2d,256": 2.43, "conv2d,4096": 38.1},
    {"conv2d,256": 2.48, "conv2d,4096": 37.4},
)
UNLISTED_FLAKE = {"resnet50": "fail_accuracy,0"}
PATIENCE_SECONDS = 60
CHART_WIDTH = 20


def _csv(rows: Mapping[str, str]) -> str:
    return "name,accuracy,graph_breaks\n" + "".join(f"{name},{cells}\n" for name, cells in rows.items())


def _timings(changes: Mapping[str, float]) -> str:
    rows = (f"{name},{changes.get(name, usual)},ms\n" for name, (usual, _) in KERNELS.items())
    return "kernel,size,time,unit\n" + "".join(rows)


def _timing_baseline() -> str:
    rows = (f"{name},{usual},{tolerance},ms\n" for name, (usual, tolerance) in KERNELS.items())
    return "kernel,size,time,time_tolerance,unit\n" + "".join(rows)


def _benchmark(run: Run, times: Mapping[str, float], **changes: Mapping[str, str]) -> None:
    for platform in PLATFORMS:
        _end(run.add_job(f"bench ({platform}, vision)"), platform, times, changes.get(platform, {}))
    run.finish()


def _end(job: Job, platform: str, times: Mapping[str, float], changes: Mapping[str, str]) -> None:
    files = {"vision.csv": _csv({**MODELS, **changes}), "kernels.csv": _timings(times)}
    job.upload(f"results-{platform}-vision", files)
    job.finish()


def _as_text_chart(source: str) -> str:
    """A report's Mermaid chart with one line for each value, since a terminal cannot draw the original."""
    axis, *lines = (json.loads(each) for each in re.findall(r"(?m)^  (?:x-axis|line) (.*)", source))
    low, high = min(map(min, lines)), max(map(max, lines))
    *limits, values, trunk = lines

    def row(index: int) -> str:
        marks = [
            *((limit[0], "🟩") for limit in limits),
            (values[index], "🟦" if index < len(trunk) else "🟥"),
        ]
        places = {round((value - low) / (high - low) * CHART_WIDTH): mark for value, mark in marks}
        track = "".join(places.get(place, "··") for place in range(CHART_WIDTH + 1))
        return f"{axis[index]:5} {track}  {values[index]}"

    return "\n".join(["```", *map(row, range(len(axis))), "```"])


@dataclass
class Stage:
    hub: Hub
    server: Service
    console: Console

    def settle(self) -> None:
        """Sends GitHub's webhooks to the server, until the bot has nothing left to do."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.server.bot.store.inbox.due_times() or self.hub.flush():
            if time.monotonic() > deadline:
                raise Problem("the bot did not finish its work")
            time.sleep(0.02)

    def narrate(self, text: str) -> None:
        self.console.print(f"\n[bold cyan]▶ {text}[/]")

    def show(self, title: str, markdown: str, *opened: str) -> None:
        """Shows a comment as GitHub does: its folds are closed, unless their titles hold one of `opened`."""

        def fold(found: re.Match[str]) -> str:
            is_open = any(words in found[1] for words in opened)
            return f"**▾ {found[1]}**{found[2]}" if is_open else f"▸ {found[1]}"

        text = re.sub(r"(?s)<details><summary>(.*?)</summary>(.*?)</details>", fold, markdown)
        text = re.sub(r"(?s)```mermaid\n(.*?)```", lambda found: _as_text_chart(found[1]), text)
        text = re.sub(r"<!--.*?-->", "", text).replace("<br>", " ")
        text = re.sub(r"\[([^]]+)\]\(http[^)]+\)", r"\1", text)
        self.console.print(Panel(Markdown(text), title=title, title_align="left", border_style="dim"))

    def show_check(self, pull: Pull) -> None:
        check = pull.check
        assert check is not None
        state = check.conclusion or "in progress"
        colour = {"success": "green", "in progress": "yellow"}.get(state, "red")
        self.console.print(f"  check [bold]{check.name}[/]: [bold {colour}]{state}[/] · {check.title}")

    def show_commit(self, repo: Repo, sha: str) -> None:
        commit = repo.log(sha)[0]
        paths = [change.path for change in commit.changes]
        edits = {p: FileUpdate(repo.read(p, commit.parents[0]), repo.read(p, sha) or "") for p in paths}
        patch = Syntax(render_patch(edits).rstrip(), "diff", theme="ansi_dark")
        title = f"{sha[:7]} {commit.message.splitlines()[0]}"
        self.console.print(Panel(patch, title=title, title_align="left", border_style="dim"))


@contextmanager
def staged(console: Console) -> Iterator[Stage]:
    logs.configure(as_json=False, level=logging.ERROR)
    with Hub() as hub, TemporaryDirectory() as folder:
        # Every setting that the story uses is given, so none comes from the user's environment.
        values = {
            "app_id": str(hub.app_id),
            "private_key": hub.private_key,
            "GITHUB_API_URL": hub.api_url,
            "webhook_secret": hub.webhook_secret,
            "database_url": f"sqlite:///{folder}/demo.sqlite",
            "batch_seconds": 0,
        }
        with service(Settings.model_validate(values), "127.0.0.1", 0) as server:
            hub.webhook_url = f"{server.url}/webhook"
            thread = threading.Thread(target=server.listen)
            thread.start()
            try:
                yield Stage(hub, server, console)
            finally:
                server.web.should_exit = True
                thread.join()


def open_story(stage: Stage) -> tuple[Repo, Pull]:
    files = {f"expected/{platform}/vision.csv": _csv(MODELS) for platform in PLATFORMS}
    files["expected/cuda/kernels.csv"] = _timing_baseline()
    files |= {".github/baseline-bot.yml": CONFIG, ".github/baseline-flaky.yml": "rocm: [alexnet]\n"}
    repo = stage.hub.create_repo("acme/kernels", files)
    _benchmark(repo.start_run("benchmarks"), {})
    pull = repo.open_pull(title="Fuse the RoI pooling kernels")
    _benchmark(pull.start_run("benchmarks"), SLOWER, cuda=ON_CUDA, rocm=ON_ROCM | FLAKE)
    stage.settle()
    return repo, pull


def _pull_request(stage: Stage) -> Repo:
    stage.narrate(
        "A pull request's CUDA and ROCm benchmarks finish. The bot compares them with the baselines."
    )
    repo, pull = open_story(stage)
    stage.show(f"baseline-bot on #{pull.number}, {pull.title}", pull.comments[0].body, "Not caused")
    stage.narrate("A better count blocks too, until it is recorded. alexnet does not: it is listed as flaky.")
    stage.show_check(pull)

    stage.narrate("The changes are known and accepted, so a maintainer comments: @bot update-expected")
    pull.say("@bot update-expected")
    stage.settle()
    stage.show("baseline-bot replies", pull.comments[-1].body)
    stage.show_commit(repo, pull.head_sha)
    stage.narrate(
        "The check turns green without running the benchmarks again. It says that 3 values got worse."
    )
    stage.show_check(pull)
    _repeats(stage, repo)
    pull.merge()
    return repo


def _repeats(stage: Stage, repo: Repo) -> None:
    stage.narrate("On another pull request, resnet50 fails on ROCm and conv2d is slower. Is that chance?")
    pull = repo.open_pull(title="Simplify the indexing in conv2d")
    run, times = pull.start_run("benchmarks"), iter(REPEATED_TIMES)
    _benchmark(run, next(times), rocm=UNLISTED_FLAKE)
    stage.settle()
    stage.show(f"baseline-bot on #{pull.number}, {pull.title}", pull.comments[0].body)
    stage.show_check(pull)
    while job := next((job for job in run.jobs if job.conclusion is None), None):
        stage.narrate(f"The bot runs the job {job.name} again, and it finishes.")
        platform = next(each for each in PLATFORMS if each in job.name)
        _end(job, platform, next(times) if platform == "cuda" else {}, {})
        run.finish()
        stage.settle()
        stage.show_check(pull)
    stage.narrate("resnet50 was a flake, and nms was noise. conv2d was slower all three times, so it fails.")
    stage.show("The same comment, edited", pull.comments[0].body, "charts", "Not caused")


def _night(stage: Stage, repo: Repo) -> None:
    stage.narrate("#1 is merged. On main, hf_T5 then improves and resnet50 breaks, for three runs in a row.")
    _benchmark(repo.start_run("benchmarks"), SLOWER, cuda=ON_CUDA, rocm=ON_ROCM)
    for number, message in enumerate(["Fold batch norm into conv2d", "Tidy the imports", "Fix a typo"]):
        repo.commit("main", {"src/kernels.py": f"REVISION = {number}\n"}, message=message)
        drift = {"hf_T5": "pass,3", "resnet50": "fail_accuracy,0"}
        _benchmark(repo.start_run("benchmarks"), SLOWER, cuda=ON_CUDA | drift, rocm=ON_ROCM)
    stage.settle()

    stage.narrate(
        "The nightly sweep reads main's runs. It proposes the improvement, and reports the failure."
    )
    address = Address(name=repo.full_name, default_branch=repo.default_branch, installation=repo.installation)
    stage.server.bot.store.inbox.add([Arrival("tonight", SweepDue(repo=address))])
    stage.settle()
    proposal, issue = repo.pulls[-1], repo.issues[-1]
    stage.show(f"Pull request #{proposal.number}, {proposal.title}", proposal.body or "")
    stage.show(f"Issue #{issue.number}, {issue.title}", issue.body or "")


def play() -> None:
    console = Console(width=None if Console().is_terminal else 110, highlight=False)
    console.print(
        "[bold]GitHub is simulated here[/], on this machine, and so are the benchmark results.\n"
        "The server is the real one: every comment, commit and check below is its own work.\n\n"
        "The project acme/kernels commits its expected results as CSV files: the [bold]baselines[/].\n"
        "Reports call its default branch [bold]trunk[/]. On GitHub, a click opens each line marked ▸."
    )
    with staged(console) as stage:
        _night(stage, _pull_request(stage))
    console.print(
        "\nNext: install it as the README says, and run [bold]baseline-bot init[/] in your own checkout."
    )
