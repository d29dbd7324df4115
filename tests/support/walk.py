"""A seeded random walk through what CI does to a repository, with an oracle watching each check.

walk(world, seed)    # raises Violation, with the steps that led to it
"""

import random
from collections import Counter
from dataclasses import dataclass, field

from bot.flows.queue import chores
from bot.sandbox import Pull, Run
from tests.support.walk_oracle import EXPECTED, FLAKY, SHARDS, Attempt, Code, Execution, Oracle, Violation
from tests.support.world import CONFIG, CONFIG_PATH, FLAKY_PATH, csv, land

CELLS = [(platform, model) for platform, shards in SHARDS.items() for models in shards for model in models]
CHANGES = ["fail_accuracy,5", "pass,4", "pass,6"]
TIMEOUT = "##[error]The action 'Test' has timed out after 210 minutes."
NAME = "bench ({platform}, vision, {shard}, {runner})"
# The config matches the first of these, and neither of the others.
NEW_NAMES = ["gpu / " + NAME, NAME.replace("{platform}", "{platform}-6.2"), "{platform} tests {shard}"]
ENDINGS = {"measured": 24, "flake": 2, "lost row": 1, "step timeout": 1, "crash": 1}
STEPS = 36


@dataclass(eq=False)
class Change:
    """A pull request's head, or a commit of trunk."""

    code: Code
    sha: str
    pull: Pull | None = None
    base: Code | None = None
    own: dict = field(default_factory=dict)  # The values that it changes.
    names: dict = field(default_factory=dict)  # By platform, where it renames the jobs.
    runs: list = field(default_factory=list)


@dataclass(eq=False)
class Played:
    """A run, and its newest attempt."""

    run: Run
    change: Change
    base: Code
    attempt: Attempt
    runner: str
    jobs: dict = field(default_factory=dict)  # By name, the newest execution.


def walk(world, seed, steps=STEPS):
    """Returns how often each thing happened."""
    walker = Walker(world, seed)
    try:
        for _ in range(steps):
            walker.step()
        walker.end()
    except Violation as violation:
        violation.add_note("\n".join([f"seed {seed}:", *walker.story]))
        raise
    return walker.counts


def baselines(recorded):
    def rows(platform):
        return {model: recorded.get((p, model), EXPECTED) for p, model in CELLS if p == platform}

    return {f"expected/{platform}/vision.csv": csv(base=rows(platform)) for platform in SHARDS}


class Walker:
    def __init__(self, world, seed):
        self.world, self.dice = world, random.Random(seed)
        self.story, self.counts = [], Counter()
        self.tests_merges = self.chance(0.3)
        config = CONFIG.replace(r"\d+)\)", r"\d+), ") + "sweep: {cron: null}\n"
        config += f"checkout: {'merge' if self.tests_merges else 'head'}\n"
        files = {CONFIG_PATH: config, FLAKY_PATH: f"{FLAKY[0]}: [{FLAKY[1]}]\n", **baselines({})}
        self.repo = world.repo(files, name=f"acme/walk-{seed}")
        self.trunk = [Change(Code(self.some_change() if self.chance(0.6) else {}), self.repo.tip())]
        self.oracle = Oracle([self.trunk[0].code])
        self.pulls, self.going, self.lost = [], [], []
        self.tell("repository", config.splitlines()[-1], self.trunk[0].code.values)

    def chance(self, share):
        return self.dice.random() < share

    def pick(self, weights):
        return self.dice.choices(list(weights), list(weights.values()))[0]

    def some_change(self):
        return {self.dice.choice(CELLS): self.dice.choice(CHANGES)}

    def tell(self, what, *details):
        self.counts[what] += 1
        self.story.append(" ".join(map(str, ["  ", what, *details])))

    def step(self):
        has_pulls = bool(self.pulls)
        self.pick(
            {
                self.land: 3,
                self.run_trunk: 4,
                self.open_pull: 2.5 if has_pulls else 6,
                self.run_pull: 7 * has_pulls,
                self.push: has_pulls,
                self.finish_one: 6 * len(self.going),
                self.catch_up: 3 * bool(self.lost or not all(run.is_indexed for run in self.repo.runs)),
            }
        )()
        # A busy bot hears of several steps at once.
        if self.chance(0.6):
            self.deliver(losing=0.5 * self.chance(0.15))
            self.judge()

    def end(self):
        """Runs end, often unheard. The bot must end its checks unasked, and be right after a refresh."""
        while self.going:
            self.finish(self.going[0])
        self.deliver(losing=self.chance(0.5))
        for run in self.repo.runs:
            run.is_indexed = True
        self.world.wait(3600)
        chores.tick(self.world.bot.store)
        self.deliver(losing=0)
        if stuck := [check.head_sha for check in self.repo.checks if check.conclusion is None]:
            raise Violation(4, f"the check of {stuck[0][:7]} never ends")
        unheard = [change for change in self.pulls if change.code.attempts and not self.has_heard(change)]
        self.lost.clear()
        for change in unheard:
            self.tell("refresh", change.pull.number)
            self.world.ask(change.pull, "@bot refresh")
        self.judge()

    # Commits

    def land(self):
        values = self.trunk[-1].code.values
        values = self.dice.choice([values, {}, values | self.some_change()])
        self.trunk.append(Change(Code(values), land(self.repo)))
        self.oracle.trunk.append(self.trunk[-1].code)
        self.tell("trunk commit", self.trunk[-1].sha[:7], values)

    def open_pull(self):
        self.pulls.append(self.new_head(self.repo.open_pull(), self.trunk[-1].code))

    def new_head(self, pull, base):
        own, names = {}, {}
        if self.chance(0.4):
            # It may bring back a bug that trunk once had.
            own = self.dice.choice(self.trunk).code.values or self.some_change()
        if self.chance(0.25):
            names = dict.fromkeys(self.dice.choice([["rocm"], list(SHARDS)]), self.dice.choice(NEW_NAMES))
        self.tell("rename" if names else "head", pull.number, own, names)
        return Change(Code({}, not (own or names)), pull.head_sha, pull, base, own, names)

    def push(self):
        change = self.recent_pull()
        if change.own and not change.code.recorded:
            change.code.recorded = change.own
            change.sha = change.pull.push(baselines(change.own))
            self.tell("baseline edit", change.pull.number)
        else:
            change.pull.push({"src/more.py": str(self.world.hub.next_id()), **baselines({})})
            self.pulls[self.pulls.index(change)] = self.new_head(change.pull, change.base)

    def recent_pull(self):
        return self.dice.choice(self.pulls[-2:] + self.pulls[-1:])

    # Runs

    def run_trunk(self):
        self.finish(self.start(self.dice.choice(self.trunk[-2:] + self.trunk[-1:])))

    def run_pull(self):
        played = self.start(self.recent_pull())
        if self.chance(0.7):
            self.finish(played)

    def finish_one(self):
        self.finish(self.dice.choice(self.going))

    def start(self, change):
        ended = [each for each in change.runs if each.jobs and each.run.conclusion]
        ended = [each for each in ended if each.run.head_sha == change.sha]
        played = self.rerun(self.dice.choice(ended)) if ended and self.chance(0.3) else self.new_run(change)
        change.code.attempts.append(played.attempt)
        self.going.append(played)
        return played

    def new_run(self, change):
        if change.pull:
            run = change.pull.start_run("benchmarks")
            base = self.trunk[-1].code if self.tests_merges else change.base
        else:
            run, base = self.repo.start_run("benchmarks", change.sha), change.code
        platforms = list(self.pick({("cuda", "rocm"): 5, ("cuda",): 2, ("rocm",): 2, (): 1}))
        played = Played(run, change, base, Attempt(platforms), self.dice.choice(["gpu", "gpu", "lf.gpu"]))
        self.tell("second run" if change.runs else "run", run.id, "of", self.name_of(change), platforms)
        self.counts[{0: "skip", 1: "subset", 2: "full run"}[len(platforms)]] += 1
        change.runs.append(played)
        if self.chance(0.15):
            run.is_indexed = False
            self.tell("lagging listing")
        if self.chance(0.2):
            run.add_check(self.dice.choice(["baselines", "lint"]), self.dice.choice(["failure", None]))
            self.tell("foreign check")
        self.add_jobs(played)
        return played

    def add_jobs(self, played):
        run, attempt = played.run, played.attempt
        build = self.pick({"success": 18, "failure": 1, "cancelled": 1}) if attempt.platforms else "success"
        run.add_job("build").finish(build)
        if build != "success":
            attempt.broke_early = True
            self.tell("broken build", build)
        # A job that does not run is listed by its name, under the name of its matrix, or not at all.
        listing = self.dice.choice(["by name", "as a matrix", "not at all"])
        for platform, shards in SHARDS.items():
            for shard in range(1, len(shards) + 1):
                name = played.change.names.get(platform, NAME)
                name = name.format(platform=platform, shard=shard, runner=played.runner)
                if platform in attempt.platforms and not attempt.broke_early:
                    run.add_job(name)
                    played.jobs[name] = Execution(platform, shard, played.base)
                elif listing == "by name":
                    run.add_job(name).finish("skipped")
        if listing == "as a matrix" and not played.jobs:
            run.add_job("bench").finish("skipped")
        self.story.append(f"     skipped jobs are listed {listing}; runner {played.runner}")
        attempt.executions = list(played.jobs.values())

    def rerun(self, played):
        failed = [name for name, execution in played.jobs.items() if execution.ending != "whole"]
        names = failed if failed and self.chance(0.7) else [self.dice.choice(list(played.jobs))]
        played.run.rerun(names)
        for name in names:
            played.jobs[name] = Execution(played.jobs[name].platform, played.jobs[name].shard, played.base)
        played.attempt = Attempt(played.attempt.platforms, [played.jobs[name] for name in names])
        self.tell("re-run", played.run.id, "of", self.name_of(played.change), names)
        return played

    def finish(self, played):
        is_cancelled = self.chance(0.15)
        for job in played.run.jobs:
            if job.conclusion is None:
                ending = "cancellation" if is_cancelled and self.chance(0.7) else self.pick(ENDINGS)
                self.finish_job(played, job, ending)
        played.run.finish()
        played.attempt.is_going = False
        self.going.remove(played)
        self.story.append(f"   {played.run.id} ends: {played.run.conclusion}")

    def finish_job(self, played, job, ending):
        execution, change = played.jobs[job.name], played.change
        platform, models = execution.platform, SHARDS[execution.platform][execution.shard - 1]
        values = played.base.values | change.own | {FLAKY: self.dice.choice([EXPECTED, *CHANGES])}
        rows = {model: values.get((platform, model), EXPECTED) for model in models}
        if ending == "flake":
            rows[models[0]] = self.dice.choice(CHANGES)
        elif ending in ("lost row", "step timeout", "cancellation"):
            del rows[models[-1]]
        if ending != "crash":
            job.upload(f"results-{platform}-vision-{execution.shard}", {"vision.csv": csv(base=rows)})
        # CI's own checker fails the job for any change, but does not miss a row.
        differs = any(
            value != change.code.recorded.get((platform, model), EXPECTED) and (platform, model) != FLAKY
            for model, value in rows.items()
        )
        conclusion, log, execution.ending = {
            "cancellation": ("cancelled", "", "cancelled"),
            "step timeout": ("failure", TIMEOUT, "broken"),
            "crash": ("failure", "Segmentation fault", "broken"),
        }.get(ending, ("failure" if differs else "success", "", "whole"))
        job.finish(conclusion, log)
        is_matched = change.names.get(platform, NAME).endswith(NAME)
        execution.rows = rows if is_matched and ending not in ("crash", "cancellation") else {}
        self.tell(ending, job.name, {model: value for model, value in rows.items() if value != EXPECTED})

    def name_of(self, change):
        return f"#{change.pull.number}" if change.pull else f"trunk {change.sha[:7]}"

    # What the bot hears

    def deliver(self, losing):
        """Each webhook is lost with this chance."""
        arriving = []
        for delivery in self.world.hub.take_deliveries():
            is_lost = losing and self.chance(losing)
            (self.lost if is_lost else arriving).append(delivery)
            if is_lost and delivery.event != "workflow_job":
                self.tell("lost webhook", delivery.event, delivery.payload.get("action"))
        self.world.receive(arriving)
        self.world.settle()

    def catch_up(self):
        """The listing is up to date again, and lost webhooks come late and in any order."""
        self.tell("catch-up")
        late, self.lost = self.dice.sample(self.lost, len(self.lost)), []
        for run in self.repo.runs:
            run.is_indexed = True
        self.world.receive(late)

    def has_heard(self, change):
        """Whether every event that is news for this pull request has arrived."""
        runs = {each.run.id for owner in (change, *self.trunk) for each in owner.runs}
        return not any(
            each.payload.get("workflow_run", {}).get("id") in runs
            or each.payload.get("number") == change.pull.number
            for each in self.lost
        )

    def judge(self):
        for change in self.pulls:
            if change.code.attempts and self.has_heard(change):
                check = change.pull.check
                conclusion = (check.conclusion or "in progress") if check else "missing"
                self.counts[f"check: {conclusion}"] += 1
                try:
                    self.oracle.judge(change.code, conclusion)
                except Violation as violation:
                    violation.add_note(f"#{change.pull.number}: {check.summary if check else ''}")
                    raise
