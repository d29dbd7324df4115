"""The CI of a random walk: it starts runs, and ends their jobs in the ways that real ones end."""

import random
from collections import Counter
from dataclasses import dataclass, field, replace

from bot.sandbox import Run
from tests.support.walk_git import VALUES, table
from tests.support.walk_oracle import FLAKY, SHARDS, TIMING, Attempt, Code, Execution

TIMEOUT = "##[error]The action 'Test' has timed out after 210 minutes."
NAME = "bench ({platform}, vision, {shard}, {runner})"
# The config matches the first of these, and neither of the others.
NEW_NAMES = ["gpu / " + NAME, NAME.replace("{platform}", "{platform}-6.2"), "{platform} tests {shard}"]
ENDINGS = {"measured": 24, "flake": 3, "lost row": 1, "step timeout": 1, "crash": 1}


class Dice(random.Random):
    """It also keeps the story of the walk."""

    def __init__(self, seed):
        super().__init__(seed)
        self.story, self.counts = [], Counter()

    def chance(self, share):
        return self.random() < share

    def pick(self, weights):
        return self.choices(list(weights), list(weights.values()))[0]

    def tell(self, what, *details):
        self.counts[what] += 1
        self.story.append(" ".join(map(str, ["  ", what, *details])))


@dataclass(eq=False)
class Played:
    """A run, with all its attempts."""

    run: Run
    code: Code
    values: dict  # What the code that it checks out measures.
    recorded: dict
    merged: list = field(default_factory=list)  # The commits that were merged into its own.
    base: str = ""  # The branch that it was merged into, if any.
    names: dict = field(default_factory=dict)  # By platform, where the jobs are renamed.
    attempts: list = field(default_factory=list)
    jobs: dict = field(default_factory=dict)  # By name, the newest execution.

    def matches(self, platform):
        return self.names.get(platform, NAME).endswith(NAME)


class CI:
    def __init__(self, dice, metrics):
        self.dice, self.metrics = dice, metrics
        self.played, self.going = [], []

    def start(self, played, platforms=None):
        dice, run = self.dice, played.run
        platforms = platforms or list(dice.pick({("cuda", "rocm"): 8, ("cuda",): 2, ("rocm",): 2, (): 1}))
        dice.counts[{0: "skip", 1: "subset", 2: "full run"}[len(platforms)]] += 1
        dice.story.append(f"     {run.id} tests {platforms}")
        if dice.chance(0.2):
            run.add_check(dice.choice(["baselines", "lint"]), dice.choice(["failure", None]))
            dice.tell("foreign check")
        self.played.append(played)
        self._add_jobs(played, self._begin(played, Attempt(platforms)))
        return played

    def _begin(self, played, attempt):
        attempt.run, attempt.expected = played.run.id, played.recorded
        played.attempts.append(attempt)
        played.code.started.append(attempt)
        self.going.append(played)
        return attempt

    def _add_jobs(self, played, attempt):
        dice, run = self.dice, played.run
        build = dice.pick({"success": 18, "failure": 1, "cancelled": 1}) if attempt.platforms else "success"
        run.add_job("build").finish(build)
        if build != "success":
            attempt.broke_early = True
            dice.tell("broken build", build)
        # A job that does not run is listed by its name, under the name of its matrix, or not at all.
        listing = dice.choice(["by name", "as a matrix", "not at all"])
        runner = dice.choice(["gpu", "gpu", "lf.gpu"])
        for platform, shards in SHARDS.items():
            for shard in range(1, len(shards) + 1):
                name = played.names.get(platform, NAME).format(platform=platform, shard=shard, runner=runner)
                if platform in attempt.platforms and not attempt.broke_early:
                    run.add_job(name)
                    unmatched = "" if played.matches(platform) else name
                    played.jobs[name] = Execution(platform, shard, attempt, unmatched_name=unmatched)
                elif listing == "by name":
                    run.add_job(name).finish("skipped")
        if listing == "as a matrix" and not played.jobs:
            run.add_job("bench").finish("skipped")
        dice.story.append(f"     skipped jobs are listed {listing}; runner {runner}")
        attempt.executions = list(played.jobs.values())

    def rerun(self, played, names=None):
        """As a person does it."""
        failed = [name for name, execution in played.jobs.items() if execution.ending != "whole"]
        names = names or (
            failed if failed and self.dice.chance(0.7) else [self.dice.choice(list(played.jobs))]
        )
        played.run.rerun(names)
        self.dice.tell("re-run", played.run.id, names)
        self._begin_again(played, by_bot=False)
        return played

    def _begin_again(self, played, by_bot):
        first = played.attempts[0]
        attempt = self._begin(played, Attempt(first.platforms, broke_early=first.broke_early, by_bot=by_bot))
        for job in played.run.jobs:
            if job.started_at >= played.run.started_at and (old := played.jobs.get(job.name)):
                played.jobs[job.name] = replace(old, attempt=attempt, ending="going", cells={})
                attempt.executions.append(played.jobs[job.name])
        return attempt

    def take_up_the_bots_starts(self):
        """Yields each attempt that the bot has started since, with its code. Notes what it has cancelled."""
        for played in self.played:
            if played in self.going and (played.run.conclusion or played.run.attempt > len(played.attempts)):
                self.dice.tell("repeat cancelled", played.run.id)
                self._end(played)
            if played.run.attempt > len(played.attempts):
                attempt = self._begin_again(played, by_bot=True)
                self.dice.tell("repeat", played.run.id, [(e.platform, e.shard) for e in attempt.executions])
                yield played.code, attempt

    def finish(self, played, forced=None):
        """`forced` is how every job ends. With "luck", a job measures whatever is expected."""
        is_cancelled = self.dice.chance(0.12)
        for job in played.run.jobs:
            if job.conclusion is None and job.name in played.jobs:
                ending = "cancellation" if is_cancelled and self.dice.chance(0.7) else self.dice.pick(ENDINGS)
                self._finish_job(played, job, forced or ending)
            elif job.conclusion is None:
                job.finish("failure" if job.name == "build" else "skipped")  # A broken build stays broken.
        played.run.finish()
        self._end(played)
        self.dice.story.append(f"   {played.run.id} ends: {played.run.conclusion}")

    def _end(self, played):
        attempt = played.attempts[-1]
        attempt.is_going = False
        for execution in attempt.executions:
            execution.ending = execution.ending.replace("going", "cancelled")
        self.going.remove(played)

    def _finish_job(self, played, job, ending):
        dice, execution = self.dice, played.jobs[job.name]
        platform, cells = execution.platform, {cell: played.values[cell] for cell in execution.due_cells}
        if ending == "luck":
            cells = {cell: played.recorded[cell] for cell in cells}
        unsteady = [cell for cell in cells if cell[:2] == FLAKY and dice.chance(0.3)]
        for cell in unsteady + [dice.choice(list(cells)[: len(self.metrics)])] * (ending == "flake"):
            cells[cell] = dice.choice([value for value in VALUES[cell[2]] if value != cells[cell]])
        if ending in ("lost row", "step timeout", "cancellation"):
            cells = dict(list(cells.items())[: -len(self.metrics)])
        if ending != "crash":
            self.upload(job, platform, execution.shard, cells)
        # CI's own checker fails the job for any change, but does not miss a row.
        changed = {cell: value for cell, value in cells.items() if value != played.recorded[cell]}
        conclusion, log, execution.ending = {
            "cancellation": ("cancelled", "", "cancelled"),
            "step timeout": ("failure", TIMEOUT, "broken"),
            "crash": ("failure", "Segmentation fault", "broken"),
        }.get(ending, ("failure" if any(cell[:2] != FLAKY for cell in changed) else "success", "", "whole"))
        job.finish(conclusion, log)
        execution.cells = (
            cells if played.matches(platform) and ending not in ("crash", "cancellation") else {}
        )
        dice.tell(ending, job.name, changed)

    def upload(self, job, platform, shard, cells):
        def noisy(value):
            return f"{float(value) * self.dice.uniform(0.995, 1.005):.2f}"

        shown = {cell: noisy(value) if cell[2] == TIMING else value for cell, value in cells.items()}
        job.upload(f"results-{platform}-vision-{shard}", {"vision.csv": table(shown, self.metrics)})
