"""A PyTorch day's API requests, hour by hour: the real flows on the stand-in, under a simulated clock."""

import logging
import random
import re
from collections import Counter, defaultdict
from datetime import timedelta
from functools import partial
from itertools import count, takewhile
from tempfile import TemporaryDirectory

from benchmarks.targets import Targets, data_folder
from bot.entry import logs
from bot.entry.settings import Settings
from bot.flows.queue import chores
from bot.sandbox import Hub
from tests.support import synthesis as torch
from tests.support.pytorch_ci import TorchCI
from tests.support.world import CONFIG_PATH, NO_REPEATS, World, replies, report

DAY_MINUTES = 12 * 60
FIRST_JOB, LAST_JOB = 30, 120  # Minutes into a run between which its jobs end.
UNRELATED_JOBS = 150  # In the workflow `trunk`, beside pr_time_benchmarks.
FLAKE = {"inductor_timm_training.csv": {"cspdarknet53": {"accuracy": "fail_accuracy"}}}
PLANTED = {"inductor_torchbench_training.csv": {"vision_maskrcnn": {"graph_breaks": "1"}}}


class Day:
    """Every run starts and ends within the twelve hours."""

    def __init__(self, ci):
        self.ci, self.dice, self.at = ci, random.Random(0), defaultdict(list)
        self.expected, self.lasting, self.flaked = {}, {}, {}
        self.attempts, self.started = {}, 0
        self.at[0].append(
            partial(self.land, 0, ["inductor", "inductor-periodic", "trunk", "operator_benchmark"])
        )
        for number in range(1, 30):
            minute = number * (DAY_MINUTES - LAST_JOB - 5) // 30
            workflows = ["inductor", "trunk"] + ["inductor-periodic"] * (number % 5 == 0)
            self.at[minute].append(partial(self.land, minute, workflows))
        for number in range(150):
            minute = self.dice.randrange(DAY_MINUTES - LAST_JOB - 5)
            self.at[minute].append(partial(self.open_pull, minute, number))

    def land(self, minute, workflows):
        sha = self.ci.repo.commit("main", {"torch/version.txt": f"{minute}\n"})
        self.ci.repo.tags[f"trunk/{sha}"] = sha
        self.play(minute, None, workflows, None)

    def open_pull(self, minute, number):
        """A fifth of the pull requests move a value, and half of those record it. A tenth hit a flake."""
        pull, moves, records = self.ci.repo.open_pull(), number % 5 == 0, number % 10 == 0
        # Twice as many run `trunk` as are merged.
        also = {
            "inductor-periodic": number < 20,
            "trunk": number % 5 < 2,
            "operator_benchmark": number % 30 == 7,
        }
        workflows = ["inductor", *filter(also.get, also)]
        end = self.play(minute, pull, workflows, PLANTED if moves else None, flakes=number % 10 == 3)
        if records:
            self.at[end + 2].append(partial(pull.say, "@bot update-expected"))
        self.expected[pull] = "failure" if moves and not records else "success", int(records)

    def play(self, minute, pull, workflows, planted, flakes=False):
        for run in self.ci.start(pull, workflows):
            self.attempts[run], self.lasting[run] = 1, planted
            if flakes and run.workflow.name == "inductor":
                self.flaked[pull] = run
            for job in run.jobs:
                end = minute + self.dice.randint(FIRST_JOB, LAST_JOB)
                self.at[end].append(partial(self.ci.complete, job, FLAKE if flakes else planted))
            if run.workflow.name == "trunk":
                self.add_unrelated_jobs(minute, run)
            self.at[minute + LAST_JOB + 1].append(run.finish)
        return minute + LAST_JOB + 1

    def play_repeats(self, minute):
        """Lets the jobs that the bot has started end in their time."""
        for run in self.ci.repo.runs:
            if self.attempts.get(run) != run.attempt:
                if run not in self.attempts:
                    self.ci.add_jobs(run)  # It was dispatched.
                self.attempts[run] = run.attempt
                self.started += sum(job.conclusion is None for job in run.jobs)
                self.at[minute + self.dice.randint(FIRST_JOB, LAST_JOB)].append(partial(self.end_repeat, run))

    def end_repeat(self, run):
        if run.conclusion is None:  # The bot may have cancelled it.
            self.ci.finish(run, self.lasting.get(run))

    def wrong_pulls(self):
        """A flake stays red only if the budget kept its job from being repeated."""
        red = {p: ("failure", 0) for p, run in self.flaked.items() if "`repeat.daily`" in report(p)}
        return sum(
            (p.check.conclusion, len(replies(p))) != wanted for p, wanted in (self.expected | red).items()
        )

    def add_unrelated_jobs(self, minute, run):
        """One of them fails in every run."""
        for number in range(UNRELATED_JOBS):
            job = run.add_job(f"linux-{number // 10} / test (default, {number % 10 + 1}, 10, linux.4xlarge)")
            end = minute + self.dice.randint(FIRST_JOB, LAST_JOB)
            self.at[end].append(partial(job.finish, "success" if number else "failure"))


def pytorch(hub, data):
    baselines = torch.real_baselines(data) | {torch.OPERATORS: torch.operators_baseline()}
    ci = TorchCI(hub, baselines, [*torch.real_jobs(data), torch.PR_TIME_JOB, torch.OPERATORS_JOB])
    ci.repo.commit("main", {CONFIG_PATH: ci.repo.read(CONFIG_PATH).replace(NO_REPEATS, "")})
    return ci


def kind_of(request):
    """Its method and route, without the repository, ids and commits."""
    route = request.path.partition("?")[0].removeprefix("/repos/pytorch/pytorch")
    return f"{request.method} {re.sub(r'[^/]*[0-9][^/]*', 'N', route)}"


def traffic(targets):
    logs.configure(as_json=False, level=logging.ERROR)
    with Hub() as hub, TemporaryDirectory() as folder:
        batch_seconds = Settings.model_fields["batch_seconds"].default
        world = World(hub, f"sqlite:///{folder}/bot.sqlite", batch_seconds)
        day = Day(pytorch(hub, data_folder()))
        by_minute, kinds = [], Counter()
        # It goes on past the day's end, until the last repeat has ended.
        for minute in takewhile(lambda minute: minute < max(day.at) + 10, count()):
            for action in day.at.get(minute, ()):
                action()
            chores.tick(world.bot.store)
            world.settle(patience=0)
            day.play_repeats(minute)
            api = [request for request in hub.requests if request.host == "api"]
            by_minute.append(len(api))
            kinds.update(map(kind_of, api))
            hub.requests.clear()
            world.wait(60)
            hub.advance(timedelta(minutes=1))
        world.bot.close()

        wrong = day.wrong_pulls()
        busiest = max(sum(by_minute[start : start + 60]) for start in range(len(by_minute)))
        runs = Counter(run.workflow.name for run in day.ci.repo.runs)
        print(f"A simulated day: {dict(runs)} runs, {len(hub.deliveries):,} webhooks")
        targets.hold("  pull requests with a wrong check or reply count", str(wrong), "0", wrong == 0)
        targets.hold(
            "  API requests in the busiest 60 minutes", f"{busiest:,}", "under 3,000", busiest < 3000
        )
        targets.hold("  jobs that the bot started", str(day.started), "50", day.started <= 50)
        cleared = sum(pull.check.conclusion == "success" for pull in day.flaked)
        targets.note("  flakes that cleared themselves within that budget", f"{cleared} of {len(day.flaked)}")
        targets.note("  requests in all", f"{sum(by_minute):,}")
        for kind, number in kinds.most_common(10):
            targets.note(f"    {kind}", f"{number:,}")


if __name__ == "__main__":
    targets = Targets()
    traffic(targets)
    targets.exit()
