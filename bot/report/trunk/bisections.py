"""How far a bisection has come: lines for the health issue, and the reply to `bisect`."""

from collections.abc import Sequence

from bot.core.repeats.plan import Status
from bot.core.sweep.bisection import Bisection
from bot.report.pull.repeats import OBSTACLES
from bot.report.text import markdown as md

_CONFIG = "repeat:\n  at_commit: {input: commit}\n"
_WORKFLOW = """\
run-name: ${{ inputs.commit }}  # The bot reads the commit from here.
on:
  workflow_dispatch:
    inputs:
      commit: {type: string}
# In each job:
#   - uses: actions/checkout@v4
#     with:
#       ref: ${{ inputs.commit }}
# If it has a concurrency group, add ${{ inputs.commit }} to the group's name.
"""
NEEDS_AT_COMMIT = md.paragraphs(
    "Nothing was started: the config does not say how to run a past commit. Add this to it:",
    md.block(_CONFIG, "yaml"),
    "And this to the benchmarks' workflow:",
    md.block(_WORKFLOW, "yaml"),
    "If every commit gets a tag as it lands, `at_commit: {tag: 'trunk/{sha}'}` needs no input.",
)


def nothing_to_bisect(model: str) -> str:
    return (
        f"Nothing was started: {md.code(model)} has no lasting regression between a known good run "
        "and a known bad one."
    )


def bisection_lines(bisections: Sequence[Bisection], *, hears_ends: bool) -> list[str]:
    """`hears_ends` is whether the end of a run takes the bisection further."""
    return [
        f"🔎 Bisecting {md.code(each.regression.finding.model)}: {_state(each, hears_ends)}"
        for each in bisections
    ]


def _state(bisection: Bisection, hears_ends: bool) -> str:
    origin, probe = bisection.origin, bisection.probe
    if probe is None:
        return _outcome(bisection)
    left, again = f"{md.count(origin.commits, 'commit')} left.", "comment `@bot sweep`"
    if bisection.status is Status.RUNNING:
        why = " again, to be sure of its result" if probe.is_repeat else ""
        then = "" if hears_ends else f" It goes on at the next sweep; or {again} when the run has ended."
        return f"{left} Running {md.sha(probe.sha)}{why}.{then}"
    why = OBSTACLES.get(bisection.status) or f"GitHub answered {md.code(bisection.refusal)}"
    then = f"The next sweep tries again; or {again}." if bisection.goes_on else "The bisection has stopped."
    return f"{left} {md.sha(probe.sha)} was not started: {why}. {then}"


def _outcome(bisection: Bisection) -> str:
    origin, bad = bisection.origin, bisection.regression.bad.sha
    came = "came" if bisection.regression.is_rechecked else "probably came"
    if origin.source:
        return f"it {came} from #{origin.source.pull}."
    if origin.commits == 1:
        return f"it {came} from the commit {bad}."
    if not origin.commits:
        return f"runs of {md.sha(bad)} disagree, so no commit can be named."
    return f"it stopped with {origin.commits:,} commits left, as their runs left no result."
