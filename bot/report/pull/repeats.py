"""What is being measured again and why, what could not be, and the reply to `rerun`."""

from collections.abc import Iterable, Sequence

from bot.core.ci.runs import Job
from bot.core.repeats.conclusion import awaited
from bot.core.repeats.plan import Plan, Repeat, Status
from bot.core.repeats.requests import Need
from bot.core.review.review import Review
from bot.core.verdicts.findings import Finding
from bot.report.text import markdown as md
from bot.report.text import screen

NOTHING_TO_RERUN = "Nothing to run again: no job left a gap or a finding that a repeat could change."
_REFRESH = "If the report does not change by itself when the jobs have ended, comment `@bot refresh`."

_LOST_ARTIFACT = (
    "has an execution whose artifact is missing, so that one is not counted. If each attempt uploads "
    "under the same name, add `${{ github.run_attempt }}` to it, and `{attempt}` to the config's `artifact`."
)

_WHY = {
    Need.CHANCE: "checking that {} did not change by chance",
    Need.UNSURE: "noise could explain {}",
    Need.GAP: "it left no results",
    Need.BASE: "trunk may have the same change in {}",
    Need.FLAKY: "{} is listed as flaky, but has not shown the expected value",
    Need.ASKED: "`rerun` asked for it",
}
OBSTACLES = {
    Status.TIMES_USED: "it has had the repeats that `repeat.times` allows",
    Status.BUDGET_SPENT: "that would pass `repeat.daily`, the limit of jobs in 24 hours",
    Status.CANCELLED: "its run was cancelled",
    Status.NEEDS_APPROVAL: "its run awaits approval",
    Status.WOULD_CANCEL: "that could cancel another run in its concurrency group",
    Status.DEPLOYS: "its workflow also deploys",
    Status.NO_RUN: "it has no run to repeat",
    Status.NO_TITLE: "the workflow's `run-name` does not show the input that `repeat.at_commit` names",
}


def news(review: Review, plan: Plan) -> str:
    """The part of the check's title that tells of repeats."""
    coming = [] if review.running else plan.coming
    if not coming:
        return ""
    again = sum(not repeat.is_first_run for repeat in coming)
    text = f"measuring {md.count(again, 'job')} again" if again else "waiting for trunk's run"
    return text if awaited(review, plan) or all(map(plan.is_heard, coming)) else f"{text}, not counted yet"


def sections(plan: Plan, *, has_commands: bool) -> list[screen.Section]:
    """The report's lists of what is measured again, and of what should have been."""
    coming = sorted(plan.coming, key=lambda repeat: repeat.status is not Status.RUNNING)
    # A change that has had all its repeats is confirmed, and needs no remark. Nor does a cancelled job.
    stopped = [
        repeat
        for repeat in plan.repeats
        if not repeat.is_coming
        and repeat.status is not Status.OFF
        and not (repeat.status is Status.CANCELLED and repeat.needs[0] is Need.GAP)
        and (repeat.status is not Status.TIMES_USED or {Need.UNSURE, Need.GAP} & {*repeat.needs})
    ]
    is_heard = all(map(plan.is_heard, coming))
    return [
        screen.Section(
            [f"- {_name(r)}{_when(r)}: {_reasons(r)}." for r in coming],
            intro="🔁 **Measuring again**",
            outro=_REFRESH if has_commands and not is_heard else "",
            title="Measuring again",
        ),
        screen.Section(
            [f"- {_name(r)}: {_obstacle(r)}.{f' {_step(r)}' * has_commands}" for r in stopped],
            intro="**Not measured again**",
            title="Not measured again",
        ),
        screen.notes([f"⚠️ {_link(job)} {_LOST_ARTIFACT}" for job in plan.lost_artifacts[:1]]),
    ]


def _when(repeat: Repeat) -> str:
    if repeat.is_first_run:
        return ", which is still running"
    return ", after the run that is going" if repeat.status is Status.WAITING else ""


def _link(job: Job) -> str:
    return md.link(job.name, job.url)


def _name(repeat: Repeat) -> str:
    return _link(repeat.job) + (f" on trunk's {md.sha(repeat.commit)}" if repeat.is_of_trunk else "")


def _reasons(repeat: Repeat) -> str:
    own = [request for request in repeat.requests if request.why is not Need.ASKED] or repeat.requests
    return "; ".join(dict.fromkeys(_WHY[each.why].format(_models(each.findings)) for each in own))


def _models(findings: Iterable[Finding]) -> str:
    return md.codes((finding.model for finding in findings), 3) or "a result"


def _obstacle(repeat: Repeat) -> str:
    return OBSTACLES.get(repeat.status) or f"GitHub answered {md.code(repeat.detail)}"


def _step(repeat: Repeat) -> str:
    """The one step that gets the measurement."""
    if repeat.permission:
        return f"Give the bot the permission {md.code(repeat.permission)}, then comment `@bot refresh`."
    if repeat.is_of_trunk:
        return "To compare with a newer result, update this branch from trunk."
    return {
        Status.NEEDS_APPROVAL: "Approve the run.",
        Status.WOULD_CANCEL: "When no other run is going, comment `@bot rerun`.",
        Status.REFUSED: "Push a commit to get a new run.",
    }.get(repeat.status, "To start it all the same, comment `@bot rerun`.")


def reran(started: Sequence[Job], plan: Plan) -> str:
    """The reply to `rerun`. `started` has the jobs that an earlier try at the command started."""
    names = {job.name for job in started}
    others = [repeat for repeat in plan.repeats if repeat.is_asked and repeat.job.name not in names]
    running = [*started, *(repeat.job for repeat in others if repeat.status is Status.RUNNING)]
    waiting = [repeat.job for repeat in others if repeat.status is Status.WAITING]
    stopped = [f"{_link(r.job)}: {_obstacle(r)}. {_step(r)}" for r in others if not r.is_coming]
    lists = [
        screen.bullets(map(_link, running), "Running again:", "Running again"),
        screen.bullets(map(_link, waiting), "To start when the run that is going has ended:", "To start"),
        screen.bullets(stopped, "Not started:", "Not started"),
        screen.notes([_REFRESH] if (running or waiting) and not plan.hears_own else []),
    ]
    return screen.page(lists).text or NOTHING_TO_RERUN


def not_needed(findings: Sequence[Finding]) -> str:
    """The step for changes that were not repeated, because another one fails the check."""
    return (
        f"Seen only once, as the check fails anyway: {_models(findings)}. "
        "To rule out chance, comment `@bot rerun`."
    )


def seen_once(findings: Sequence[Finding]) -> str:
    """A remark for an update that did not wait for repeats."""
    if not findings:
        return ""
    return (
        f"Seen only once, and not measured again: {_models(findings)}. "
        "If that was chance, trunk's next runs will show it."
    )
