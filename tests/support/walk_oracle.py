"""What the check may conclude, worked out from what CI really did. It imports nothing from the bot.

1. A check lets a commit merge only if every due cell was measured, and matches or is excused.
2. It gets no better without news.
3. It does not fail a commit whose every value is as expected, or as on trunk.
4. It ends.
5. A pass after agreeing failures never clears them.
6. Success means that every edited cell was measured.
7. Success means that the commit was tested against its present base.
8. The bot starts no job without a need, twice for one need, or beyond the budget.
"""

from dataclasses import dataclass, field

# By platform, the models of each shard.
SHARDS = {"cuda": (("alexnet", "bert"), ("dlrm", "gpt2")), "rocm": (("alexnet", "bert", "dlrm", "gpt2"),)}
FLAKY = ("rocm", "gpt2")
TIMING = "ms"  # The oracle knows a timing by its level. The walk adds noise to what it uploads.
RANK = {"failure": 0, "neutral": 1, "success": 2}


class Violation(AssertionError):
    def __init__(self, rule, what):
        super().__init__(f"rule {rule}: {what}")
        self.rule = rule


@dataclass(eq=False)
class Attempt:
    platforms: list  # Those that its labels chose.
    executions: list = field(default_factory=list)
    is_going: bool = True
    broke_early: bool = False  # It failed or was cancelled before it started its benchmark jobs.
    by_bot: bool = False
    run: int = 0
    # The walk keeps these up to date, since a push or another base changes them.
    expected: dict = field(default_factory=dict)  # By platform, model and metric: the merged baseline.
    bases: list = field(default_factory=list)  # The commit of trunk in its code. A merge group can have two.
    is_of_former_base: bool = False


@dataclass(eq=False)
class Execution:
    """One benchmark job in one attempt. `cells` is what it left where the config can find it."""

    platform: str
    shard: int
    attempt: Attempt
    ending: str = "going"  # Then "whole", "broken" or "cancelled".
    cells: dict = field(default_factory=dict)
    unmatched_name: str = ""  # Without a matching entry, a job on another runner is another job.

    @property
    def due_cells(self):
        models = SHARDS[self.platform][self.shard - 1]
        return [cell for cell in self.attempt.expected if cell[0] == self.platform and cell[1] in models]

    def shows(self, cell):
        """The expected and the measured value."""
        return self.attempt.expected[cell], self.cells.get(cell)

    def is_as_expected(self, cell):
        return self.cells.get(cell) == self.attempt.expected[cell]


@dataclass(eq=False)
class Code:
    """A commit of trunk, a merge group, or a pull request's commit and the baseline edits on top of it."""

    trunk: list = field(default_factory=list)  # Its trunk's commits, oldest first.
    started: list = field(default_factory=list)  # Its attempts, in the order in which they started.
    of_branch: list = field(default_factory=list)  # With those of older heads, which a repeat could cancel.
    renames_jobs: bool = False
    inherits: bool = False  # Baselines were edited since its first commit.
    edited: set = field(default_factory=set)  # The baseline cells that it edits itself.
    differs: set = field(
        default_factory=set
    )  # Those that differ from trunk's, also by edits lower in a stack.
    below: list = field(default_factory=list)  # The code of the pull requests under it, nearest first.

    @property
    def attempts(self):
        """Those that count. A run for a former base counts until there is one for the present base."""
        return [attempt for attempt in self.started if not attempt.is_of_former_base] or self.started

    @property
    def executions(self):
        return [execution for attempt in self.attempts for execution in attempt.executions]

    def measuring(self, cell):
        """The executions that left results, and should have this cell."""
        return [each for each in self.executions if each.cells and cell in each.due_cells]

    def is_current(self, execution, cell):
        """A change is out of date once a newer base expects another value, and a gain on any newer base."""
        newest = max((each.attempt for each in self.measuring(cell)), key=lambda each: each.run)
        expected, value = execution.shows(cell)
        if not value or expected != newest.expected[cell]:
            return False
        is_gain = value == "pass" if cell[2] == "accuracy" else float(value) < float(expected)
        return not is_gain or execution.attempt.bases == newest.bases

    def repeats_of_lost_reruns(self):
        """Where the bot repeats a person's re-run that broke, the job's whole result stands again."""
        for job in {(each.platform, each.shard) for each in self.executions}:
            *before, last = (each for each in self.executions if (each.platform, each.shard) == job)
            follows_a_loss = before and before[-1].ending == "broken" and not before[-1].attempt.by_bot
            if last.attempt.by_bot and follows_a_loss and any(each.ending == "whole" for each in before):
                yield last

    def whole_result(self, platform):
        """The newest execution to end of each of the platform's shards, if each was whole."""
        ended = [e for e in self.executions if e.platform == platform and e.ending in ("whole", "broken")]
        newest = list({execution.shard: execution for execution in ended}.values())
        is_whole = len(newest) == len(SHARDS[platform]) and all(each.ending == "whole" for each in newest)
        return newest if is_whole else []

    def surely_shows(self, cell):
        """What its executions show for the cell, if it has a whole result."""
        whole = [each for each in self.measuring(cell) if each.ending == "whole"]
        return {each.shows(cell) for each in whole} if self.whole_result(cell[0]) else set()

    def due(self):
        """The platforms that started a job, or that a run would have tested had it not broken."""
        due = set()
        for attempt in reversed(self.attempts):
            if any(execution.ending == "whole" for execution in attempt.executions):
                break  # The workflow has since got through, and made its choice.
            due.update(attempt.platforms if attempt.broke_early else ())
        return due | {execution.platform for execution in self.executions}


@dataclass
class Oracle:
    repeats: int = 0  # The config's `repeat.times` and `repeat.daily`.
    daily: int = 0
    is_auto: bool = False  # Timings have `tolerance: auto`.
    spent: int = 0
    last: dict = field(default_factory=dict)
    forgiven: set = field(default_factory=set)  # The repeats that have each explained one better check.

    def judge(self, code, conclusion):
        """Holds a check against the rules, once the bot has heard all the news."""
        going = [attempt for attempt in code.attempts if attempt.is_going]
        if any(not attempt.by_bot for attempt in going):
            if conclusion == "success" and not code.inherits:
                raise Violation(1, "success while a run is going")
            return
        if conclusion not in RANK:
            others = (attempt for commit in code.trunk for attempt in commit.attempts)
            if self.repeats and any(attempt.is_going for attempt in (*code.of_branch, *others)):
                return
            raise Violation(4, f"every run has ended, and the check is {conclusion}")
        if conclusion != "failure":
            self._every_due_cell_passes(code, conclusion)
        if conclusion == "success":
            self._success_is_measured(code)
        self._no_better_without_news(code, conclusion)
        if conclusion == "failure" and not going and self._is_harmless(code):
            raise Violation(3, "failed, though it measured what is expected or what trunk did")

    def _every_due_cell_passes(self, code, conclusion):
        """Neutral lets a pull request merge, so it is held to the same rules."""
        if conclusion == "success" and not code.due():
            raise Violation(1, "success, though nothing was measured")
        for cell in (cell for cell in code.attempts[-1].expected if cell[0] in code.due()):
            executions = code.measuring(cell)
            if not executions:
                raise Violation(1, f"{conclusion}, though {cell} was never measured")
            failing = [each for each in executions if not self._passes(code, each, cell, conclusion)]
            own = [each.shows(cell) for each in failing]
            is_timing = cell[2] == TIMING
            # Where repeats are off, one slow timing is UNSURE, which is neutral.
            is_unsure = is_timing and self.is_auto and not self.repeats and conclusion == "neutral"
            if len(own) == len(executions) and not (is_unsure and len(own) == 1):
                raise Violation(1, f"{conclusion}, though {cell} is {own}")
            current = [each.shows(cell) for each in failing if code.is_current(each, cell)]
            if any(current.count(shown) >= (3 if is_timing else 2) for shown in current):
                raise Violation(5, f"{conclusion}, though {cell} was {own}")

    def _passes(self, code, execution, cell, conclusion):
        shown = expected, value = execution.shows(cell)
        if value == expected or (cell[:2] == FLAKY and value):
            return True
        if self.is_auto and cell[2] == TIMING and value and float(value) < float(expected):
            return True  # The sweep records a gain.
        lower = (each.shows(cell) for below in code.below for each in below.measuring(cell))
        if conclusion == "neutral" and shown in lower:
            return True
        bases = () if cell in code.edited else execution.attempt.bases
        return any(_trunk_may_show(code.trunk, base, cell, shown) for base in bases)

    def _success_is_measured(self, code):
        for cell in sorted(code.edited):
            if not any(cell in each.cells for each in code.executions):
                raise Violation(6, f"success, though the edited {cell} was not measured")
        if any(attempt.is_of_former_base for attempt in code.attempts):
            raise Violation(7, "success, though it was tested against another base")

    def _no_better_without_news(self, code, conclusion):
        news = (
            [each for other in (code, *code.trunk) for each in other.executions if each.cells],
            [(each, each.is_going) for other in (*code.trunk, *code.below) for each in other.attempts],
            [(dict(each.expected), list(each.bases)) for each in code.attempts if each.executions],
            [dict(each.expected) for lower in code.below for each in lower.attempts if each.executions],
            [each.is_of_former_base for each in code.attempts[:1]],
            (set(code.edited), list(code.below), len(code.trunk)),
        )
        earlier_news, earlier = self.last.get(code, (None, None))
        if news == earlier_news and RANK[conclusion] > RANK[earlier]:
            if not (repeats := set(code.repeats_of_lost_reruns()) - self.forgiven):
                raise Violation(2, f"{earlier} became {conclusion} without a new result")
            self.forgiven |= repeats
        self.last[code] = news, conclusion

    def _is_harmless(self, code):
        def is_trunks(execution, cell):
            shown, bases = execution.shows(cell), execution.attempt.bases
            # Trunk's level for a timing comes from several commits.
            if cell in code.differs or cell[2] == TIMING or not shown[1]:
                return False
            return all(base.surely_shows(cell) == {shown} for base in bases)

        def is_fine(execution, cell):
            is_listed = cell[:2] == FLAKY and cell in execution.cells
            return execution.is_as_expected(cell) or is_listed or is_trunks(execution, cell)

        # A broken run may have been meant to test any platform.
        last = code.attempts[-1]
        went_through = len(last.executions) == sum(len(SHARDS[platform]) for platform in last.platforms) > 0
        went_through &= all(execution.ending == "whole" for execution in last.executions)
        is_sound = not any(
            attempt.broke_early or any(execution.ending != "whole" for execution in attempt.executions)
            for attempt in code.attempts
        )
        due = code.due() if is_sound or went_through else SHARDS
        values = ((each, cell) for each in code.executions if each.cells for cell in each.due_cells)
        is_complete = all(map(code.whole_result, due)) and (is_sound or last.platforms == list(SHARDS))
        return not code.renames_jobs and is_complete and all(is_fine(*each) for each in values)

    def bot_started(self, code, attempt):
        """Holds an attempt that the bot has started against its limits. It is the last of `code.started`."""
        self.spent += len(attempt.executions)
        if self.spent > self.daily:
            raise Violation(8, f"{self.spent} jobs were started, and the budget is {self.daily}")
        for new in attempt.executions:
            job = new.platform, new.shard
            alike = [e for e in code.executions if (e.platform, e.shard) == job and e is not new]
            # A repeat that was cancelled in another run counts only toward the budget.
            named = (each for each in alike if each.unmatched_name == new.unmatched_name)
            counted = (e for e in named if e.attempt.run == attempt.run or e.ending != "cancelled")
            if not code.inherits and sum(each.attempt.by_bot for each in counted) >= self.repeats:
                raise Violation(8, f"{job} was repeated more than {self.repeats} times")
            if any(each.attempt.by_bot and each.attempt.is_going for each in alike):
                raise Violation(8, f"{job} was started while its repeat was going")
            # Trunk is also measured again for a pull request's sake.
            is_calm = all(e.ending == "whole" and all(map(e.is_as_expected, e.due_cells)) for e in alike)
            others = [e for e in code.executions if e.platform == new.platform and e.shard != new.shard]
            has_lost_rows = any(len(each.cells) < len(each.due_cells) for each in others)
            if is_calm and not (code in code.trunk or has_lost_rows or code.inherits):
                raise Violation(8, f"{job} was repeated, though it measured what is expected")


def _trunk_may_show(trunk, base, cell, shown):
    """Whether trunk's results around this commit could excuse the value. It errs toward yes."""
    at = trunk.index(base)

    def values_back(commits, most):
        """What the commits show, as far as the first few that surely have a value."""
        for commit in commits:
            yield from ((commit, each.shows(cell)) for each in commit.measuring(cell))
            most -= any(value for _, value in commit.surely_shows(cell))
            if not most:
                return

    before = list(values_back(trunk[at::-1], 3 if cell[2] == TIMING else 1))
    after = list(values_back(trunk[at + 1 :], 1))
    if (base, shown) in before or (cell[2] == TIMING and before and shown in [each for _, each in after]):
        return True
    # What trunk showed before that commit holds only if its next result agrees.
    following = {value for _, (_, value) in after if value}
    is_sure = following and after[-1][0].surely_shows(cell) and not base.measuring(cell)
    return shown in [each for _, each in before] and not (is_sure and shown[1] not in following)
