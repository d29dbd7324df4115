"""A seeded random walk through what people and CI do to a repository, with an oracle watching each check.

walk(hub, store, seed)    # raises Violation, with the steps that led to it
"""

from dataclasses import dataclass, field
from datetime import timedelta
from itertools import combinations

from bot.flows.queue import chores
from bot.report.pull.check import CAVEATS
from bot.sandbox import Pull
from tests.support.repeats import repeating
from tests.support.walk_ci import CI, NEW_NAMES, Dice, Played
from tests.support.walk_git import VALUES, Git, differing
from tests.support.walk_oracle import FLAKY, SHARDS, TIMING, Code, Oracle, Violation
from tests.support.workflow import WorkflowWorld
from tests.support.world import CONFIG, CONFIG_PATH, FLAKY_PATH, World

STEPS = 40
RELEASE = "release/1"
PATIENCE = 90  # Less than the time between two reminders for a merge group whose run is going.


@dataclass(eq=False)
class Change:
    """A pull request's head, or its group in the merge queue."""

    pull: Pull
    code: Code = field(default_factory=Code)
    names: dict = field(default_factory=dict)  # By platform, where it renames the jobs.
    group: object = None
    is_behind: bool = False  # Something has happened that the bot is not told of.

    @property
    def sha(self):
        return (self.group or self.pull).head_sha

    def __str__(self):
        return f"{'the group of ' if self.group else ''}#{self.pull.number}"


def walk(hub, store, seed, steps=STEPS):
    """Returns how often each thing happened."""
    walker = Walker(hub, store, seed)
    try:
        for _ in range(steps):
            walker.step()
        walker.end()
    except Violation as violation:
        violation.add_note("\n".join([f"seed {seed}:", *walker.dice.story]))
        raise
    finally:
        walker.world.bot.close()
    return walker.dice.counts


def has_caveat(title):
    """A long title is cut in the middle."""
    return any(words[-30:] in title.lower() for words in CAVEATS.values())


class Walker:
    def __init__(self, hub, store, seed):
        self.hub, self.dice = hub, Dice(seed)
        dice = self.dice
        self.has_server, self.tests_merges = dice.chance(0.7), dice.chance(0.65)
        self.has_native_stacks = dice.chance(0.4)
        tolerance = dice.pick({"": 2, "5%": 1, "auto": 1})
        times, daily = dice.pick({(0, 0): 5, (2, 50): 3, (1, 50): 1, (2, 3): 1})
        metrics = ["accuracy", "graph_breaks", *[TIMING] * bool(tolerance)]
        self.git, self.ci = Git(metrics), CI(dice, metrics)
        self.oracle = Oracle(times, daily, tolerance == "auto")

        config = repeating(f"{{times: {times}, daily: {daily or 50}}}", CONFIG.replace(r"\d+)\)", r"\d+), "))
        config += f"      {TIMING}: {{better: lower, tolerance: {tolerance}}}\n" if tolerance else ""
        config += f"sweep: {{cron: null}}\ncheckout: {'merge' if self.tests_merges else 'head'}\n"
        state = self.git.usual.changed(self.some_change() if dice.chance(0.6) else {})
        files = {CONFIG_PATH: config, FLAKY_PATH: f"{FLAKY[0]}: [{FLAKY[1]}]\n", **self.git.files(state)}
        self.world = (World if self.has_server else WorkflowWorld)(hub, store)
        self.repo = self.world.repo(files, name=f"acme/walk-{seed}")
        self.git.begin(self.repo, state)
        self.repo.reset(RELEASE, "main")
        # By branch and commit, oldest first.
        self.trunks = {branch: {self.repo.tip(): Code()} for branch in ("main", RELEASE)}
        self.pulls, self.queue, self.lost = [], [], []
        dice.tell("with a server" if self.has_server else "without a server", self.unusual(state.values))
        dice.tell("tests merges" if self.tests_merges else "tests heads")
        dice.tell(f"timings: {tolerance or 'none'}")
        dice.tell("repeats on" if times else "repeats off", times, daily)

    def some_change(self):
        cell = self.dice.choice(list(self.git.usual.values))
        return {cell: self.dice.choice(VALUES[cell[2]][1:])}

    def unusual(self, cells):
        return {cell: cells[cell] for cell in sorted(differing(cells, self.git.usual.values))}

    def step(self):
        has_pulls, is_lagging = bool(self.pulls), not all(run.is_indexed for run in self.repo.runs)
        self.dice.pick(
            {
                self.land: 3,
                self.run_trunk: 4,
                self.open_pull: 2.5 if has_pulls else 6,
                self.run_pull: 8 * has_pulls,
                self.push: 2 * has_pulls,
                self.rerun_until_green: 3 * bool(self.red_runs()),
                self.bring_back_a_reverted_bug: 0.4,
                self.run_trunk_in_parts: 0.4,
                self.restack: any(map(self.below, self.pulls)),
                self.change_base: 0.7 * has_pulls,
                self.enqueue: 1.6 * has_pulls,
                self.move_queue: 5 * bool(self.queue),
                self.dispatch_a_pull: 1 * has_pulls,
                self.finish_one: 6 * len(self.ci.going),
                self.catch_up: 3 * bool(self.lost or is_lagging),
            }
        )()
        # A busy bot hears of several steps at once.
        if self.dice.chance(0.6):
            self.deliver(losing=0.5 * self.dice.chance(0.15))
            self.judge()

    def end(self):
        """Runs end, often unheard. The bot must end its checks unasked, and be right after a refresh."""
        self.finish_all(losing=self.dice.chance(0.5))
        for run in self.repo.runs:
            run.is_indexed = True
        self.dice.tell("an hour passes")
        for _ in range(20 if self.has_server else 0):
            self.world.wait(3600)
            self.hub.advance(timedelta(hours=1))
            chores.tick(self.world.bot.store)
            self.deliver()
            if not self.ci.going:
                break
            self.finish_all()
        newest = {(check.head_sha, check.external_id): check for check in self.repo.checks}
        heads = {change.sha for change in (*self.pulls, *self.queue)}
        shown = [*newest.values(), *filter(None, map(self.repo.status_on, heads))]
        if stuck := [check for check in shown if check.conclusion is None]:
            raise Violation(4, f"the check of {stuck[0].head_sha[:7]} never ends\n{stuck[0].summary}")
        unheard = [change for change in self.pulls if change.code.started and not self.has_heard(change)]
        self.queue = list(filter(self.has_heard, self.queue))
        self.lost.clear()
        for change in unheard:
            self.dice.tell("refresh", change)
            change.pull.say("@bot refresh")
            change.is_behind = False
            self.deliver()
        self.judge()

    def finish_all(self, losing=0):
        """The bot may start more runs when these end."""
        while True:
            while self.ci.going:
                self.finish(self.ci.going[0])
            self.deliver(losing)
            if not self.ci.going:
                return

    # Commits

    def some_trunk(self):
        return self.dice.pick({"main": 5, RELEASE: 1})

    def land(self, branch=None):
        """Trunk stays as it is, is mended, drifts, records its drift, or changes a value and records that."""
        branch = branch or self.some_trunk()
        tip, change = self.repo.tip(branch), self.some_change()
        old = self.git.states[tip]
        ways = [old.changed(old.recorded), old.changed(change), old.changed(None, old.values)]
        state = self.dice.choice([old, *ways, old.changed(change, change)])
        self.has_landed(branch, self.git.commit(branch, state, [tip]))

    def has_landed(self, branch, sha):
        self.trunks[branch][sha], state = Code(), self.git.states[sha]
        self.dice.tell(
            "trunk commit", branch, sha[:7], self.unusual(state.values), self.unusual(state.recorded)
        )

    def open_pull(self):
        lower = self.recent_pull() if self.pulls and self.dice.chance(0.4) else None
        base, branch = lower.pull.branch if lower else self.some_trunk(), f"work-{self.repo.next_number}"
        self.write_code(branch, self.repo.tip(base))
        self.open_from(branch, base, lower)

    def open_from(self, branch, base, lower=None):
        change = Change(self.repo.open_pull({}, branch, base))
        self.pulls.append(change)
        if lower and self.has_native_stacks:
            for each in (change, *self.below(change)):
                each.pull.stack_base = self.trunk_of(change)
        kind = "pull request" if not lower else "native stack" if self.has_native_stacks else "stack by hand"
        self.dice.tell(kind, change, "on", base)
        self.has_new_code(change)
        return change

    def write_code(self, branch, parent):
        values = {}
        if self.dice.chance(0.4):
            # It may bring back a bug that trunk once had.
            old = self.git.states[self.dice.choice(list(self.trunks["main"]))]
            values = self.unusual(old.values) or self.some_change()
        recorded = self.some_change() if self.dice.chance(0.25) else {}
        state = self.git.states[parent].changed(values | recorded, recorded)
        self.dice.tell("code", self.git.commit(branch, state, [parent])[:7], values, recorded)

    def has_new_code(self, change):
        change.names = {}
        if self.dice.chance(0.15):
            platforms = self.dice.choice([["rocm"], list(SHARDS)])
            change.names = dict.fromkeys(platforms, self.dice.choice(NEW_NAMES))
            self.dice.tell("rename", change, change.names)
        change.code = Code(renames_jobs=bool(change.names))

    def push(self, change=None):
        change = change or self.recent_pull()
        self.leave_queue(change.pull)
        state, branch = self.git.states[change.sha], change.pull.branch
        if state.values != state.recorded and self.dice.chance(0.7):
            self.git.commit(branch, state.changed(None, state.values), [change.sha], is_code=False)
            change.code.inherits = True
            self.dice.tell("baseline edit", change, self.unusual(state.values))
        else:
            self.dice.tell("push", change)
            self.write_code(branch, change.sha)
            self.has_new_code(change)
        self.is_news_for(change, is_heard=False)

    def restack(self):
        change = self.dice.choice([each for each in self.pulls if self.below(each)])
        if self.repo.store.contains(change.sha, self.repo.tip(change.pull.base)):
            self.push(self.below(change)[0])
        head, tip = change.sha, self.repo.tip(change.pull.base)
        sha = self.git.commit(change.pull.branch, self.git.merged(head, [tip]), [head, tip], is_code=False)
        self.dice.tell("restack", change)
        if (paths := self.repo.store.commits[sha].files) and all(p.startswith("expected/") for p in paths):
            change.code.inherits = True
        else:
            self.has_new_code(change)
        self.is_news_for(change, is_heard=False)

    def change_base(self):
        change = self.recent_pull()
        if not change.pull.stack_base:
            self.leave_queue(change.pull)
            change.pull.change_base(RELEASE if change.pull.base == "main" else "main")
            self.dice.tell("change of base", change, change.pull.base)
            # Those above have another trunk now. The walk leaves them, as their authors would rebase.
            self.pulls = [each for each in self.pulls if change not in self.below(each)]
            self.is_news_for(change)

    def recent_pull(self):
        return self.dice.choice(self.pulls[-3:] + self.pulls[-1:])

    def below(self, change):
        lower = next((each for each in self.pulls if each.pull.branch == change.pull.base), None)
        return [lower, *self.below(lower)] if lower else []

    def trunk_of(self, change):
        return [change, *self.below(change)][-1].pull.base

    # The merge queue

    def enqueue(self):
        pull, ahead = self.recent_pull().pull, self.queue[-1].group if self.queue else None
        parent = ahead.head_sha if ahead else self.repo.tip()
        may_join = pull.base == "main" and not pull.stack_base and all(c.pull is not pull for c in self.queue)
        if may_join and not self.git.conflicts(pull.head_sha, parent, by_file=True):
            change = Change(pull, group=pull.enqueue(ahead))
            self.git.states[change.sha] = self.git.merged(pull.head_sha, [parent])
            self.queue.append(change)
            self.dice.tell("merge group", change, change.sha[:7], "on", parent[:7])
            self.start(change.group.start_run("benchmarks"), change.code)

    def move_queue(self):
        """The first group lands by fast-forward unless trunk has moved. The check may not be required."""
        first = self.queue[0]
        for played in [each for each in self.ci.going if each.code is first.code]:
            self.finish(played)
        self.deliver()
        self.judge()
        has_failed = first.group.check and first.group.check.conclusion == "failure"
        if first.group.base_sha != self.repo.tip() or (has_failed and self.dice.chance(0.5)):
            self.leave_queue(first.pull)
        else:
            self.queue.pop(0).group.merge()
            self.dice.tell("merge", first)
            self.has_landed("main", first.sha)
            self.pulls = [change for change in self.pulls if change.pull is not first.pull]
            for change in (each for each in self.pulls if each.pull.base == first.pull.branch):
                change.pull.change_base("main", automatic=True)
                self.dice.tell("automatic change of base", change)
            self.repo.delete_branch(first.pull.branch)
            self.trunk_has_news()

    def leave_queue(self, pull):
        while any(change.pull is pull for change in self.queue):
            self.dice.tell("dequeue", self.queue[-1])
            self.queue.pop().group.destroy()

    # Runs

    def run_trunk(self):
        branch = self.some_trunk()
        commits = list(self.trunks[branch])
        sha = self.dice.choice(commits[-2:] + commits[-1:])
        self.dice.tell("trunk run", branch, sha[:7])
        code = self.trunks[branch][sha]
        played = self.rerun(code, sha) or self.start(self.repo.start_run("benchmarks", sha, branch), code)
        if self.dice.chance(0.85):
            self.finish(played)
        self.trunk_has_news()

    def run_pull(self, change=None):
        change = change or self.recent_pull()
        pull, merged = change.pull, []
        if change.pull.stack_base and self.dice.chance(0.5):
            self.land(self.trunk_of(change))
        if self.tests_merges:
            lower = self.below(change) if pull.stack_base else []
            merged = [self.repo.tip(each.pull.base) for each in (change, *lower)]
        if any(self.git.conflicts(*pair) for pair in combinations([change.sha, *merged], 2)):
            return  # GitHub starts no run.
        self.dice.tell("pull request run", change, change.sha[:7], [sha[:7] for sha in merged])
        played = self.rerun(change.code, change.sha) or self.start(
            pull.start_run("benchmarks"), change.code, merged, pull.base if merged else "", change.names
        )
        self.is_news_for(change)
        if merged and self.dice.chance(0.25):
            self.land(self.trunk_of(change))  # Just too late for this run.
        if self.dice.chance(0.7):
            self.finish(played)

    def red_runs(self):
        heads = {change.sha: change for change in self.pulls}
        red = (each for each in self.ci.played if each.run.conclusion == "failure" and each.jobs)
        return [(heads[each.run.head_sha], each) for each in red if each.run.head_sha in heads]

    def rerun_until_green(self):
        """The failed jobs fail once or twice more, and then pass."""
        change, played = self.dice.choice(self.red_runs())
        for ending in [*["measured"] * self.dice.choice([1, 2]), "luck"]:
            if failed := [job.name for job in played.run.jobs if job.conclusion == "failure"]:
                self.ci.finish(self.ci.rerun(played, failed), ending)
        self.is_news_for(change)

    def dispatch_a_pull(self):
        """It is listed as a run of main, but an input has made it check out a pull request."""
        values = self.git.states[self.recent_pull().sha].values
        run = self.repo.start_run("benchmarks", event="workflow_dispatch")
        job = run.add_job("bench (rocm, vision, 1, gpu)")
        self.ci.upload(job, "rocm", 1, {cell: value for cell, value in values.items() if cell[0] == "rocm"})
        job.finish()
        run.finish()
        self.dice.tell("dispatch for a pull request", self.unusual(values))

    def start(self, run, code, merged=(), base="", names=None, platforms=None):
        state = self.git.merged(run.head_sha, merged)
        if self.has_server and self.dice.chance(0.15):
            run.is_indexed = False
            self.dice.tell("lagging listing")
        played = Played(run, code, state.values, state.recorded, merged, base, names or {})
        return self.ci.start(played, platforms)

    def rerun(self, code, sha):
        own = (each for each in self.ci.played if each.code is code and each.run.head_sha == sha)
        ended = [each for each in own if each.jobs and each.run.conclusion]
        return self.ci.rerun(self.dice.choice(ended)) if ended and self.dice.chance(0.45) else None

    def finish_one(self):
        self.finish(self.dice.choice(self.ci.going))

    def finish(self, played):
        self.ci.finish(played)
        if any(played.code in commits.values() for commits in self.trunks.values()):
            self.trunk_has_news()
        for change in (each for each in (*self.pulls, *self.queue) if each.code is played.code):
            # The end of a run that a job's token started may start no job, nor does a run of an old head.
            is_heard = not played.attempts[-1].by_bot and played.run.head_sha == change.sha
            self.is_news_for(change, is_heard=is_heard)

    # Stories that single steps would seldom make

    def bring_back_a_reverted_bug(self):
        """The pull request is built on the revert, which has no run. Trunk's next commit has one."""
        good, bug = self.git.states[self.repo.tip()], self.some_change()
        self.dice.tell("reverted bug", bug)
        self.measure_main(self.land_on_main(good.changed(bug)), list(SHARDS))
        self.land_on_main(good)
        self.run_pull(self.pull_on_main(good.changed(bug)))
        self.measure_main(self.land_on_main(good), list(SHARDS))

    def run_trunk_in_parts(self):
        """Trunk drifts, and its commit gets a run for each platform. A harmless pull request follows."""
        state = self.git.states[self.repo.tip()].changed(self.some_change())
        self.dice.tell("trunk tested in parts")
        sha = self.land_on_main(state)
        for platform in SHARDS:
            played = self.measure_main(sha, [platform])
            if played.jobs:
                self.ci.finish(self.ci.rerun(played), "measured")  # Only one shard.
        self.run_pull(self.pull_on_main(state))

    def land_on_main(self, state):
        self.has_landed("main", self.git.commit("main", state, [self.repo.tip()]))
        return self.repo.tip()

    def measure_main(self, sha, platforms):
        run = self.repo.start_run("benchmarks", sha, "main")
        played = self.start(run, self.trunks["main"][sha], platforms=platforms)
        self.ci.finish(played, "measured")
        self.trunk_has_news()
        return played

    def pull_on_main(self, state):
        branch = f"work-{self.repo.next_number}"
        self.git.commit(branch, state, [self.repo.tip()])
        return self.open_from(branch, "main")

    # What the bot hears

    def is_news_for(self, change, is_heard=True):
        """`is_heard` is whether it starts a job where there is no server."""
        is_behind = not (self.has_server or is_heard)
        change.is_behind = is_behind
        for above in (each for each in self.pulls if change in self.below(each)):
            above.is_behind |= is_behind

    def trunk_has_news(self):
        """Only a server looks at a pull request again for trunk's sake, and nothing does so for a group."""
        for change in (*self.queue, *(() if self.has_server else self.pulls)):
            change.is_behind = True

    def deliver(self, losing=0):
        """Each webhook for a server is lost with this chance. So may the answer to a re-run be."""
        arriving = []
        for delivery in self.hub.take_deliveries() if self.has_server else ():
            is_lost = losing and self.dice.chance(losing)
            (self.lost if is_lost else arriving).append(delivery)
            if is_lost and delivery.event != "workflow_job":
                self.dice.tell("lost webhook", delivery.event, delivery.payload.get("action"))
        if self.oracle.repeats and self.dice.chance(0.3):
            self.hub.fail("POST", "/rerun", after=True)
        if self.has_server:
            self.world.receive(arriving)
        self.world.settle(PATIENCE)
        self.hub.clear_faults()
        self.dice.story.append("   (the bot works)")
        starts = list(self.ci.take_up_the_bots_starts())
        self.tell_the_oracle()
        for code, attempt in starts:
            self.oracle.bot_started(code, attempt)

    def catch_up(self):
        """The listing is up to date again, and lost webhooks come late and in any order."""
        self.dice.tell("catch-up")
        late, self.lost = self.dice.sample(self.lost, len(self.lost)), []
        for run in self.repo.runs:
            run.is_indexed = True
        self.world.receive(late)

    def has_heard(self, change):
        """Whether every event that is news for this check has arrived."""
        stack = [change, *self.below(change)]
        codes = [*(each.code for each in stack), *change.code.trunk]
        runs = {each.run.id for each in self.ci.played if each.code in codes}
        return not change.is_behind and not any(
            each.payload.get("workflow_run", {}).get("id") in runs
            or each.payload.get("number") in [lower.pull.number for lower in stack]
            for each in self.lost
        )

    # The oracle

    def tell_the_oracle(self):
        """Works out, from the commits, what each attempt is held against now."""
        git, store = self.git, self.repo.store
        for commits in self.trunks.values():
            for code in commits.values():
                code.trunk = list(commits.values())
        for change in (*self.pulls, *self.queue):
            code, head, commits = change.code, change.sha, self.trunks[self.trunk_of(change)]
            code.trunk, code.below = list(commits.values()), [each.code for each in self.below(change)]
            branch = (change.group or change.pull).branch
            code.of_branch = [
                a for each in self.ci.played if each.run.head_branch == branch for a in each.attempts
            ]
            recorded = git.states[head].recorded
            code.differs = differing(recorded, git.common(head, list(commits)[-1]).recorded)
            code.edited = code.differs & differing(
                recorded, git.common(head, self.repo.tip(change.pull.base)).recorded
            )
            for played in (each for each in self.ci.played if each.code is code):
                tested = [head, *played.merged]
                held = [
                    commit
                    for sha, commit in commits.items()
                    if any(store.contains(each, sha) for each in tested)
                ]
                for attempt in played.attempts:
                    # The group ahead may have landed since the bot first looked.
                    attempt.bases = list(dict.fromkeys([*(attempt.bases if change.group else ()), held[-1]]))
                    attempt.expected = git.merged(head, played.merged).recorded
                    attempt.is_of_former_base = played.base not in ("", change.pull.base)

    def judge(self):
        for change in (*self.pulls, *self.queue):
            if change.code.started and self.has_heard(change):
                check = (change.group or change.pull).check
                conclusion = (check.conclusion or "in progress") if check else "missing"
                # A commit status has no neutral, so only its title tells.
                if conclusion == "success" and not self.has_server and has_caveat(check.title):
                    conclusion = "neutral"
                self.dice.counts[f"check: {conclusion}"] += 1
                try:
                    self.oracle.judge(change.code, conclusion)
                except Violation as violation:
                    violation.add_note(f"{change}: {check and check.title}\n{check and check.summary}")
                    raise
