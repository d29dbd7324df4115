"""What the check may conclude, worked out from what CI really did. It imports nothing from the bot."""

from dataclasses import dataclass, field

# By platform, the models of each shard.
SHARDS = {"cuda": (("alexnet", "bert"), ("dlrm", "gpt2")), "rocm": (("alexnet", "bert", "dlrm", "gpt2"),)}
FLAKY = ("rocm", "gpt2")
EXPECTED = "pass,5"
RANK = {"failure": 0, "neutral": 1, "success": 2}


class Violation(AssertionError):
    def __init__(self, rule, what):
        super().__init__(f"rule {rule}: {what}")
        self.rule = rule


@dataclass(eq=False)
class Execution:
    """One benchmark job in one attempt. `rows` is what it left where the config can find it."""

    platform: str
    shard: int
    base: "Code"  # The commit of trunk that it was built on.
    ending: str = "going"  # Then "whole", "broken" or "cancelled".
    rows: dict = field(default_factory=dict)


@dataclass(eq=False)
class Attempt:
    platforms: list  # Those that its labels chose.
    executions: list = field(default_factory=list)
    is_going: bool = True
    broke_early: bool = False  # It failed or was cancelled before it started its benchmark jobs.


@dataclass(eq=False)
class Code:
    """A commit of trunk, or a pull request's commit and the baseline edits on top of it."""

    values: dict  # By platform and model, where the code differs from EXPECTED.
    changes_nothing: bool = True
    recorded: dict = field(default_factory=dict)  # The baseline cells that it edited.
    attempts: list = field(default_factory=list)  # In the order in which they started.

    @property
    def executions(self):
        return [execution for attempt in self.attempts for execution in attempt.executions]

    def whole_result(self, platform):
        """The platform's rows, if the newest job to end of each shard was whole."""
        ended = [e for e in self.executions if e.platform == platform and e.ending in ("whole", "broken")]
        newest = {execution.shard: execution for execution in ended}.values()
        if len(newest) < len(SHARDS[platform]) or any(execution.ending != "whole" for execution in newest):
            return None
        return {model: value for execution in newest for model, value in execution.rows.items()}

    def due(self):
        """The platforms that started a job, or that a run would have tested had it not broken."""
        due = set()
        for attempt in reversed(self.attempts):
            if any(execution.ending == "whole" for execution in attempt.executions):
                break  # The workflow has since got through, and made its choice.
            due.update(attempt.platforms if attempt.broke_early else ())
        return due | {execution.platform for execution in self.executions}


class Oracle:
    def __init__(self, trunk):
        self.trunk = trunk  # Oldest first.
        self._last = {}

    def judge(self, code, conclusion):
        """Holds the check of a pull request against the rules, once the bot has heard all the news."""
        if any(attempt.is_going for attempt in code.attempts):
            if conclusion == "success" and not code.recorded:
                raise Violation(1, "success while a run is going")
            return
        if conclusion not in RANK:
            raise Violation(4, f"every run has ended, and the check is {conclusion}")
        if conclusion != "failure":
            self._every_due_row_passes(code, conclusion)
        self._no_better_without_news(code, conclusion)
        if conclusion == "failure" and self._is_just_like_trunk(code):
            raise Violation(3, "failed, though it changes nothing and measured what trunk did")

    def _every_due_row_passes(self, code, conclusion):
        """Neutral lets a pull request merge, so it is held to the same rule."""
        if conclusion == "success" and not code.due():
            raise Violation(1, "success, though nothing was measured")
        for platform in sorted(code.due()):
            for shard, models in enumerate(SHARDS[platform], 1):
                jobs = [e for e in code.executions if (e.platform, e.shard) == (platform, shard) and e.rows]
                for model in models:
                    if not jobs:
                        raise Violation(1, f"{conclusion}, though {platform} {model} was never measured")
                    value = jobs[-1].rows.get(model)
                    if not self._passes(code, jobs[-1].base, (platform, model), value):
                        raise Violation(1, f"{conclusion}, though {platform} {model} is {value}")

    def _passes(self, code, base, cell, value):
        if value == code.recorded.get(cell, EXPECTED) or (cell == FLAKY and value):
            return True
        platform, model = cell
        results = [commit.whole_result(platform) for commit in self.trunk]
        at = self.trunk.index(base)
        before, after = (list(filter(None, part)) for part in (results[: at + 1], results[at + 1 :]))
        # What trunk showed before that commit holds only if its next result agrees.
        evidence = before[-1:] + ([] if results[at] else after[:1])
        if before and value and model not in before[-1]:
            # Trunk lost the row. Its next result stands in, or else an earlier one.
            evidence = [rows for rows in (*after[:1], *before[::-1]) if model in rows][:1] or evidence
        return bool(before) and cell not in code.recorded and all(r.get(model) == value for r in evidence)

    def _no_better_without_news(self, code, conclusion):
        with_rows = sum(bool(e.rows) for each in (code, *self.trunk) for e in each.executions)
        on_trunk = sum(len(commit.attempts) for commit in self.trunk)
        news = with_rows, on_trunk, dict(code.recorded)
        earlier_news, earlier = self._last.get(code, (None, None))
        if news == earlier_news and RANK[conclusion] > RANK[earlier]:
            raise Violation(2, f"{earlier} became {conclusion} without a new result")
        self._last[code] = news, conclusion

    def _is_just_like_trunk(self, code):
        def same_as_trunk(platform):
            own = code.whole_result(platform)
            bases = {execution.base for execution in code.executions if execution.platform == platform}
            return own and all(base.whole_result(platform) == own for base in bases)

        # A broken run may have been meant to test any platform.
        last = code.attempts[-1]
        went_through = len(last.executions) == sum(len(SHARDS[platform]) for platform in last.platforms) > 0
        went_through &= all(execution.ending == "whole" for execution in last.executions)
        is_sound = not any(
            attempt.broke_early or any(execution.ending != "whole" for execution in attempt.executions)
            for attempt in code.attempts
        )
        due = code.due() if is_sound or went_through else SHARDS
        return code.changes_nothing and not code.recorded and all(map(same_as_trunk, due))
