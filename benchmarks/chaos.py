"""Two replicas on PostgreSQL under random kills and faults: `python -m benchmarks.chaos --seed 1`.

The seed fixes the stories, the order of deliveries and the dice. The system's scheduling still varies.
"""

import argparse
import os
import random
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from tempfile import TemporaryDirectory

from bot.sandbox import Delivery, Hub, Pull, Repo, Run
from tests.support.postgres import NOT_SET, VARIABLE, fresh_database
from tests.support.repeats import finish_repeat, repeating
from tests.support.server import Server, until
from tests.support.world import CONFIG, CONFIG_PATH, CUDA, ROCM, bench, csv, job, replies, report, verdicts

FAULT_RATE = 0.1
DAMAGE_RATE = 0.1  # Of downloads: cut short, or stalled.
REPEAT_RATE = 0.05
PULLS_AT_ONCE = 10
SECONDS_BETWEEN_STEPS = 0.25
SECONDS_BETWEEN_KILLS = (3, 12)
# Some of these are longer than it takes the other replica to take over.
SECONDS_DOWN = (0, 0, 0, 3, 15)
PATIENCE_SECONDS = 600
# A host that is silent for a quarter of the deadline is asked again.
ENV = {"BASELINE_BOT_BATCH_SECONDS": "2", "BASELINE_BOT_DOWNLOAD_SECONDS": "20"}
BROKEN = {"alexnet": "fail_accuracy,0"}
KINDS = ("flake", "lost runner", "regression")  # One repeat settles each.
SMALL_BUDGET = 3
BOT = "baseline-bot[bot]"
OWNER = """
SELECT executor_id FROM dbos.workflow_status WHERE status = 'PENDING' AND queue_partition_key LIKE '%#1'
"""


def new_repo(hub: Hub, name: str, installation: int = 1, config: str = CONFIG) -> Repo:
    return hub.create_repo(name, {CONFIG_PATH: config, CUDA: csv(), ROCM: csv()}, installation)


class Story:
    """One pull request: two rounds of CI and two commands. It knows how it should end."""

    def __init__(self, repo: Repo, dice: random.Random) -> None:
        self._repo = repo
        self._cuda = {"hf_T5": f"pass,{dice.randrange(5)}"}
        self._rocm = {"resnet50": f"pass,{dice.randrange(8, 20)}"}
        update = "@bot update-expected"
        self._commands = dice.choice(
            [
                (update, update),
                (update, "@bot refresh"),
                ("@bot explain hf_T5", update),
                ("@bot help", f"{update} --dry-run"),
            ]
        )
        self._updates = update in self._commands
        self._asks_early = dice.random() < 0.3
        self.pull: Pull | None = None

    def steps(self) -> Iterator[None]:
        pull = self.pull = self._repo.open_pull()
        yield
        bench(pull, cuda={"alexnet": "fail_accuracy,0"})
        yield
        pull.push()
        run = pull.start_run("benchmarks")
        job(run, "cuda", self._cuda)
        yield
        job(run, "rocm", self._rocm)
        if not self._asks_early:
            run.finish()
        for command in self._commands:
            yield
            pull.say(command)
        if self._asks_early:
            yield
            run.finish()

    def mistakes(self) -> Iterator[str]:
        pull = self.pull
        own = [comment.body for comment in pull.comments if comment.author == BOT]
        for command in (comment for comment in pull.comments if comment.author != BOT):
            answers = [body for body in own if f" {command.id}-0 " in body.partition("\n")[0]]
            if len(answers) != 1 or "Waiting for" in answers[0] or "could not be finished" in answers[0]:
                yield f"{command.body!r} got {answers}"
        if len(own) != 1 + len(self._commands):
            yield f"the bot has {len(own)} comments"
            return
        commits = [commit.sha for commit in pull.repo.log(pull.head_sha) if commit.author == BOT]
        told = sum(r.startswith("Updated 2 baselines") and pull.head_sha in r for r in replies(pull))
        if (len(commits), told) != (self._updates, self._updates):
            yield f"{len(commits)} commits, of which {told} replies tell: {replies(pull)}"
        if self._updates:
            wanted = ([], "success", csv(self._cuda), csv(self._rocm))
        else:
            wanted = ([("FAIL", "resnet50", "rocm"), ("IMPROVED", "hf_T5", "cuda")], "failure", csv(), csv())
        found = (verdicts(pull), pull.check and pull.check.conclusion, pull.read(CUDA), pull.read(ROCM))
        if found != wanted or pull.head_sha[:7] not in (report(pull) or ""):
            yield f"it ends as {found}, not {wanted}:\n{report(pull)}"
        if any(c.status != "completed" for c in pull.repo.checks if c.external_id == str(pull.number)):
            yield "a check is still in progress"


class RepeatStory:
    """A pull request whose job fails, by chance or for good, in a repository where the bot repeats it."""

    def __init__(self, repo: Repo, dice: random.Random) -> None:
        self._repo, self._kind = repo, dice.choice(KINDS)
        self.pull: Pull | None = None
        self.run: Run | None = None

    def steps(self) -> Iterator[None]:
        pull = self.pull = self._repo.open_pull()
        run = self.run = pull.start_run("benchmarks")
        yield
        if self._kind == "lost runner":
            run.add_job("bench (cuda, vision, 1)").finish("failure")
        else:
            job(run, "cuda", BROKEN)
        job(run, "rocm")
        run.finish()

    def end_repeat(self) -> bool:
        """Plays CI's part. Returns whether the bot had started a repeat."""
        with self._repo.hub.lock:
            is_repeating = self.run is not None and self.run.attempt > 1 and self.run.conclusion is None
            if is_repeating:
                finish_repeat(self.run, cuda=BROKEN if self._kind == "regression" else None)
            return is_repeating

    def mistakes(self) -> Iterator[str]:
        repeats = self.run.attempt - 1
        is_cut_short = not repeats and "`repeat.daily`" in (report(self.pull) or "")
        if repeats != 1 and not (is_cut_short and self._repo.name == "thrifty"):
            yield f"a {self._kind} had {repeats} repeats:\n{report(self.pull)}"
        wanted = "failure" if is_cut_short or self._kind == "regression" else "success"
        if (found := self.pull.check and self.pull.check.conclusion) != wanted:
            yield f"a {self._kind} ends as {found}, not {wanted}:\n{report(self.pull)}"


class Balancer:
    """Sends to a replica that answers, as a load balancer does. With none, the delivery is lost."""

    def __init__(self, hub: Hub, servers: list[Server], dice: random.Random) -> None:
        self._hub, self._servers, self._dice = hub, servers, dice
        self.up = set(servers)

    def flush(self) -> list[Delivery]:
        deliveries = self._hub.take_deliveries()
        deliveries += [each for each in deliveries if self._dice.random() < REPEAT_RATE]
        self._dice.shuffle(deliveries)
        for delivery in deliveries:
            servers = self._dice.sample(self._servers, len(self._servers))
            # One in twenty goes astray before the balancer has noticed a death.
            if self._dice.random() > 0.05:
                servers.sort(key=lambda server: server not in self.up)
            self._hub.send(delivery, servers[0].webhook_url)
        return deliveries


class Killer(threading.Thread):
    def __init__(self, hub: Hub, servers: list[Server], balancer: Balancer, dice: random.Random) -> None:
        super().__init__(daemon=True)
        self._hub, self._servers, self._balancer, self._dice = hub, servers, balancer, dice
        self.enough, self.kills = threading.Event(), 0

    def run(self) -> None:
        while not self.enough.wait(self._dice.uniform(*SECONDS_BETWEEN_KILLS)):
            victim, survivor = self._dice.sample(self._servers, 2)
            self._hub.webhook_url = survivor.webhook_url  # Where redeliveries go.
            # At a write, if one comes soon: that is where a kill can do harm.
            writing = threading.Event()
            self._dice.choice([self._hub.before, self._hub.after])("POST", "^/repos", writing.set)
            writing.wait(2)
            victim.kill()
            self._balancer.up.discard(victim)
            self.kills += 1
            time.sleep(self._dice.choice(SECONDS_DOWN))
            victim.start()
            self._balancer.up.add(victim)


def chaos(database_url: str, seed: int, pulls: int) -> list[str]:
    dice, began = random.Random(seed), time.monotonic()
    with (
        Hub(latency=0.02) as hub,
        Server(hub, database_url, ENV) as one,
        Server(hub, database_url, ENV) as two,
    ):
        repos = [new_repo(hub, f"team{n}/kernels", n) for n in (1, 2)]
        stories = [Story(dice.choice(repos), dice) for _ in range(pulls)]
        ample = new_repo(hub, "team1/ample", 1, repeating("{daily: 1000}"))
        thrifty = new_repo(hub, "team2/thrifty", 2, repeating(f"{{daily: {SMALL_BUDGET}}}"))
        for repo in (ample, thrifty):
            bench(repo)
        repeated = [RepeatStory(repo, dice) for repo in (ample, thrifty) for _ in range(pulls // 5)]
        stories = dice.sample([*stories, *repeated], len(stories) + len(repeated))

        def end_repeats() -> int:
            return sum(story.end_repeat() for story in repeated)

        balancer = Balancer(hub, [one, two], random.Random(dice.random()))
        killer = Killer(hub, [one, two], balancer, random.Random(dice.random()))
        hub.chaos(FAULT_RATE, seed, DAMAGE_RATE)
        killer.start()
        try:
            unstarted, going = [story.steps() for story in stories], []
            while unstarted or going:
                while unstarted and len(going) < PULLS_AT_ONCE:
                    going.append(unstarted.pop())
                if next(steps := dice.choice(going), "end") == "end":
                    going.remove(steps)
                if dice.random() < 0.2:
                    end_repeats()
                balancer.flush()
                time.sleep(SECONDS_BETWEEN_STEPS)
        finally:
            killer.enough.set()
            killer.join()
        # The faults go on to the end. The restart stands in for the quarter-hourly call for redeliveries.
        hub.webhook_url = two.webhook_url
        one.restart()
        for _ in range(2):
            until(
                lambda: not (one.pending() or end_repeats() or balancer.flush()),
                "the inbox to empty",
                PATIENCE_SECONDS,
            )
            time.sleep(2)

        mistakes = [f"{story.pull}: {mistake}" for story in stories for mistake in story.mistakes()]
        mistakes += [
            f"given up: {row}" for row in one.query("SELECT event FROM inbox WHERE state = 'failed'")
        ]
        started = {repo: sum(run.attempt - 1 for run in repo.runs) for repo in (ample, thrifty)}
        mistakes += [f"{started[thrifty]} jobs were started past the budget"] * (
            started[thrifty] > SMALL_BUDGET
        )
        logs = one.logs() + two.logs()
        mistakes += [f"logged: {line}" for line in logs if "exception" in line]
        attempts, said = hub.webhooks.attempts.values(), Counter(line["event"] for line in logs)
        print(
            f"seed {seed}: {len(hub.deliveries):,} events, {2 * pulls} commands, "
            f"{started[ample]} repeats, and {started[thrifty]} on a budget of {SMALL_BUDGET}, "
            f"{sum(not each.succeeded for each in attempts)} failed deliveries, {killer.kills + 1} kills, "
            f"{said['took over stranded work']} pieces of work taken over, "
            f"{sum(r.status == 502 for r in hub.requests)} faults in {len(hub.requests):,} requests, "
            f"{hub.faults.damaged_by_chance} downloads cut or stalled, "
            f"{time.monotonic() - began:.0f} s, {len(mistakes)} mistakes"
        )
        return mistakes


def recovery(database_url: str, *, alone: bool) -> str:
    """Kills a server in the middle of a command, and times the reply."""
    with (
        Hub() as hub,
        Server(hub, database_url, ENV) as first,
        closing(Server(hub, database_url, ENV)) as second,
    ):
        pull = new_repo(hub, "acme/kernels").open_pull()
        bench(pull, cuda={"hf_T5": "pass,3"})
        if not alone:
            second.start()
        first.settle()
        struck = threading.Event()

        def strike() -> None:
            is_first = alone or first.query(OWNER) == [("replica-0",)]
            (first if is_first else second).kill()
            struck.set()

        hub.after("POST", "/graphql", strike, "createCommitOnBranch")
        pull.say("@bot update-expected")
        hub.flush()
        until(struck.is_set, "the kill")
        killed = time.monotonic()
        if alone:
            first.start()
        up = time.monotonic()
        until(lambda: replies(pull), "the reply")
        starting = f", {up - killed:.1f} s of them to start the process" if alone else ""
        return f"{time.monotonic() - killed:.1f} s from the kill to the reply{starting}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--pulls", type=int, default=50, help="each makes over 20 events and 2 commands")
    options = parser.parse_args()
    if not (admin_url := os.environ.get(VARIABLE)):
        parser.error(NOT_SET)
    with fresh_database(admin_url) as url:
        mistakes = chaos(url, options.seed, options.pulls)
    print(*mistakes, sep="\n", end="\n" if mistakes else "", flush=True)
    with fresh_database(admin_url) as url:
        print("takeover, PostgreSQL:", recovery(url, alone=False))
    with fresh_database(admin_url) as url:
        print("lone restart, PostgreSQL:", recovery(url, alone=True))
    with TemporaryDirectory() as folder:
        print("lone restart, SQLite:", recovery(f"sqlite:///{folder}/bot.sqlite", alone=True))
    return 1 if mistakes else 0


if __name__ == "__main__":
    sys.exit(main())
