"""The report on a pull request."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from bot.core.ci.results import Why
from bot.core.ci.runs import Job
from bot.core.repeats.conclusion import awaited, conclude_with, unsure
from bot.core.repeats.needs import seen_once
from bot.core.repeats.plan import NO_REPEATS, Plan, Status
from bot.core.review.conclusion import State, conclude
from bot.core.review.loosenings import Edit
from bot.core.review.review import Review
from bot.core.review.skips import skippable
from bot.core.update.conflicts import needs_rebase
from bot.core.verdicts.changes import mean_changes
from bot.core.verdicts.findings import Excuse
from bot.core.verdicts.judge_commit import Judgement
from bot.core.verdicts.rules import Verdict
from bot.core.verdicts.trunk import Point, Trunk
from bot.core.verdicts.wide_tolerances import all_wide_tolerances
from bot.report.commands import skips
from bot.report.findings.directions import direction_advice
from bot.report.findings.findings import all_folded, shown_and_folded
from bot.report.findings.gains import too_good_warning
from bot.report.findings.gaps import by_job, gap_sections
from bot.report.findings.names import Names, noun_for, placeholder
from bot.report.findings.rows import Line, error_line, lines_of, pull_link, wide_tolerance_text
from bot.report.findings.totals import means_line, totals
from bot.report.pull import bases, measured, repeats
from bot.report.pull.charts import charts_section
from bot.report.pull.loosenings import config_section, loosening_sections
from bot.report.pull.reasons import lead_sections, reproduce_section
from bot.report.pull.siblings import sibling_sections
from bot.report.pull.sightings import known_flakes
from bot.report.text import markdown as md
from bot.report.text import screen

MARKER = "<!-- baseline-bot:report -->"
_OUTDATED = "<!-- baseline-bot:outdated -->"
_EARLIER = "<details><summary>The earlier report</summary>\n\n"
_CONTINUED = "The check's page, or the job's summary in Actions, goes on from here."
_ALL_OF_IT = "`baseline-bot check` lists every finding."


def outdated(comment: str, head: str) -> str:
    """The comment, with results for an older commit folded away so that they do not pass for current."""
    earlier = comment.removeprefix(MARKER).strip()
    if earlier.startswith(_OUTDATED):
        earlier = earlier.partition(_EARLIER)[2].removesuffix("</details>").strip()
    heading = f"{MARKER}\n{_OUTDATED}\n### ⏳ Baselines: no results yet for {md.sha(head)}"
    return f"{heading}\n\n{_EARLIER}{earlier}\n\n</details>"


def is_clean(review: Review) -> bool:
    """Whether `comment: changes` may keep the pull request free of the comment."""
    judgement = review.judgement
    has_notes = review.loosenings or review.changed_keys or review.siblings or all_wide_tolerances(judgement)
    if unsure(review) or (review.has_results and conclude(review).state is State.NEUTRAL):
        return False
    return not (judgement.blocks or judgement.has_no_baselines or has_notes)


def render_pages(review: Review, plan: Plan = NO_REPEATS, *, local: bool = False) -> tuple[str, str]:
    """The report on a commit, and what it had no room for. `local` offers no command in a comment."""
    return _pages(review, plan, local, _CONTINUED)


def render_report(review: Review, *, local: bool = False) -> str:
    """The report alone, for where there is no second page."""
    return _pages(review, NO_REPEATS, local, "")[0]


def render_files(judgement: Judgement) -> str:
    """The report on local files, which belong to no commit."""
    top = f"### {_symbol(judgement, False, ())} Baselines: {_news(judgement, False)}"
    return _layout(Review("", judgement), NO_REPEATS, top, local=True, elsewhere="")[0]


def _pages(review: Review, plan: Plan, local: bool, elsewhere: str) -> tuple[str, str]:
    symbol = "⚪" if bases.news(review) else _symbol(review.judgement, review.running, review.loosenings)
    if awaited(review, plan) and not review.running:
        symbol = "⏳"
    elif plan.is_on and unsure(review):
        symbol = "❌"
    elif symbol in ("✅", "⚠️") and conclude_with(review, plan).state is not State.SUCCESS:
        symbol = "⚪"
    top = f"### {symbol} Baselines: {headline(review, plan)}\n{_provenance(review)}"
    return _layout(review, plan, top, local=local, elsewhere=elsewhere)


def _layout(review: Review, plan: Plan, top: str, *, local: bool, elsewhere: str) -> tuple[str, str]:
    """The worst of each part within one screen, then the folds, which share the bytes that remain."""
    judgement, title = review.judgement, "Actual" if local else "This PR"
    names, noun, means = Names(judgement.findings), _noun(judgement), mean_changes(judgement.findings)
    blocking = lines_of(judgement.blocking)
    excused = lines_of(finding for finding in judgement.changed if finding.excuse)
    findings, all_findings = shown_and_folded(blocking, names, title)
    gaps, all_gaps = gap_sections([gap for gap in judgement.gaps if not gap.skipped_by], noun)
    loosenings, all_loosenings = loosening_sections(review.loosenings, noun)
    siblings, all_siblings = sibling_sections(review.siblings, review.starters, names, noun)
    warnings = [f"⚠️ {wide_tolerance_text(each)}" for each in all_wide_tolerances(judgement)]
    reasons, all_reasons = lead_sections(review.leads, names, noun)
    sections = [
        *findings,
        reasons,
        screen.notes([*bases.notes(review), *measured.notes(review)]),
        screen.notes(_from_below(excused)),
        screen.notes(known_flakes(review.known_flakes, names), "Flakes that other pull requests had"),
        screen.notes(direction_advice(line.finding for line in blocking)),
        screen.notes(too_good_warning((line.finding for line in blocking), names)),
        screen.notes([means_line(means, names)] if means else []),
        screen.notes([*map(error_line, judgement.errors), *warnings], "Problems with files"),
        gaps,
        *repeats.sections(plan, has_commands=not local),
        screen.notes(skips.notes(review.skips), "Skipped workflows"),
        screen.notes(_unmatched(review.unmatched_jobs), "Jobs that the config does not match"),
        loosenings,
        config_section(review.changed_keys),
        siblings,
    ]
    folded = [
        *all_findings,
        charts_section(judgement.findings, names),
        *all_gaps,
        *all_loosenings,
        *all_siblings,
        all_reasons,
        reproduce_section(judgement.blocking),
        *all_folded(excused, names, title, _excuses(excused, plan, local)),
        *measured.folds(review),
        totals(judgement.findings, means, names),
    ]
    steps = "" if local else _next_steps(review, plan)
    page = screen.page(sections, top=top, closing=steps, folded=folded, elsewhere=elsewhere)
    return page.text, screen.page([], folded=page.left_out, elsewhere=_ALL_OF_IT).text


def _noun(judgement: Judgement) -> str:
    return noun_for(result.feed.benchmark for result in judgement.results)


def _symbol(judgement: Judgement, running: bool, loosenings: Sequence[Edit]) -> str:
    blocking = {finding.shown_verdict for finding in judgement.blocking}
    gaps = any(gap.blocks for gap in judgement.gaps)
    if judgement.errors or gaps or blocking - {Verdict.IMPROVED, Verdict.NEW}:
        return "❌"
    if blocking:
        return "📝"
    if running:
        return "⏳"
    if not judgement.results:
        return "⚪"
    return "⚠️" if loosenings else "✅"


def headline(review: Review, plan: Plan) -> str:
    """The report's first line, which is also the check's title."""
    is_partial = bool(review.not_run or review.unmeasured_edits)
    news = bases.news(review) or _news(review.judgement, review.running, is_partial=is_partial)
    parts = [news, repeats.news(review, plan)]
    return "; ".join(filter(None, parts)) + edits_in_title(review)


def _news(judgement: Judgement, running: bool, *, is_partial: bool = False) -> str:
    lines = lines_of(judgement.blocking)
    counts = Counter(x.finding.verdict for x in lines if x.finding.verdict is x.finding.shown_verdict)
    jobs = by_job([gap for gap in judgement.gaps if gap.blocks])
    whole_runs = sum(group[0].cause.why in (Why.RUN_BROKE, Why.NOT_FED) for group in jobs)
    parts = [
        (counts[Verdict.FAIL], "failure", "failures"),
        (counts[Verdict.CONFLICT], "conflict", "conflicts"),
        (counts[Verdict.NO_RESULT], "missing result", "missing results"),
        (counts[Verdict.IMPROVED], "improvement to record", "improvements to record"),
        (
            len({(x.finding.baseline, x.finding.key) for x in lines if x.finding.verdict is Verdict.NEW}),
            f"new {_noun(judgement)}",
            "",
        ),
        (len(jobs) - whole_runs, "job without results", "jobs without results"),
        (whole_runs, "run with benchmarks missing", "runs with benchmarks missing"),
        (len(judgement.errors), "unreadable file", ""),
    ]
    news = [md.count(*part) for part in parts if part[0]]
    if not news and lines:
        news = [md.count(len(lines), "change to record", "changes to record")]
    if not news and not any(result.job.conclusion for result in judgement.results):
        news = ["no results yet" if running else "not tested"]
    elif not news and is_partial and not running:
        news = [measured.NOT_FULLY_TESTED]
    elif not news:
        calm = not judgement.gaps and all(f.excuse is Excuse.NOISE for f in judgement.changed)
        news = [("all as expected" if calm else "nothing blocks") + (" so far" if running else "")]
    unsure = sum(finding.excuse is Excuse.UNSURE for finding in judgement.changed)
    flakes = len({(f.baseline, f.key) for f in judgement.changed if f.excuse is Excuse.FLAKE})
    return ", ".join(
        [*news, *[f"{unsure:,} unsure"] * bool(unsure), *[md.count(flakes, "flake")] * bool(flakes)]
    )


def edits_in_title(review: Review) -> str:
    """The end of a title that tells of the pull request's own edits, if it has any."""
    loosens = f"; loosens {md.count(len(review.loosenings), 'expectation')}" if review.loosenings else ""
    return loosens + ("; changes the config" if review.changed_keys else "")


def _provenance(review: Review) -> str:
    parts = [md.sha(review.head)]
    if earlier := [md.sha(commit) for commit in review.tested if commit != review.head]:
        parts.append(f"results from {', '.join(earlier)} (only baselines or flaky lists changed since)")
    if jobs := review.jobs:
        parts.append(f"{sum(bool(job.conclusion) for job in jobs)} of {md.count(len(jobs), 'job')} finished")
    if review.merged_with:
        parts.append(f"expected as merged with {md.sha(review.merged_with.sha)}")
    points = filter(None, (finding.trunk_view.point for finding in review.judgement.changed))
    if commits := list(dict.fromkeys(map(_with_age, sorted(points, key=lambda point: point.behind)))):
        parts.append(f"trunk {', '.join(commits[:4])}")
    if recovered := {f.model for f in review.judgement.blocking if f.trunk is Trunk.RECOVERED}:
        parts.append(
            f"trunk had the same change in {md.codes(sorted(recovered), 3)}, but has recovered since"
        )
    if any(finding.trunk is Trunk.UNKNOWN for finding in review.judgement.blocking):
        parts.append(
            "trunk is unknown" + (" for some baselines" if commits else " (no finished run within a week)")
        )
    if review.stacked:
        parts.append("includes the pull requests below this one in the stack")
    return " · ".join(parts)


def _with_age(point: Point) -> str:
    age = f" ({md.count(point.behind, 'commit')} before the base)" if point.behind else ""
    return f"{md.sha(point.sha)}{age}"


def _next_steps(review: Review, plan: Plan) -> str:
    findings = review.judgement.blocking
    steps, noun = [], _noun(review.judgement)
    name = placeholder(noun)
    recordable = [] if review.unproven else [f for f in findings if f.can_be_recorded]
    if recordable and all(map(needs_rebase(review.judgement, review.conflicts), recordable)):
        steps.append("If these changes are intended, merge or rebase first: the base has changed their rows.")
    elif review.judgement.has_no_baselines and not review.unproven:
        steps.append("These results have no baselines yet. To create them, comment `@bot update-expected`.")
    elif recordable:
        steps.append("If these changes are intended, comment `@bot update-expected`.")
    if any(f.verdict is Verdict.CONFLICT for f in findings):
        steps.append(
            f"Where jobs disagree, comment `@bot flaky {name}`, or give the platform its own baseline folder."
        )
    if any(f.absent for f in findings) and not review.unproven:
        steps.append(f"If a {noun} is gone for good, comment `@bot update-expected --remove {name}`.")
    # The list of repeats has its own step for each job.
    planned = [repeat for repeat in plan.repeats if repeat.status is not Status.OFF]
    cells, jobs = {f.cell for repeat in planned for f in repeat.findings}, {r.job for r in plan.coming}
    if plan.is_on and not planned and not review.running and (once := seen_once(findings, review.judgement)):
        steps.append(repeats.not_needed(once))
    if any(finding.cell not in cells for finding in unsure(review)):
        steps.append("To settle what is UNSURE, comment `@bot rerun`: a value that is outside again fails.")
    if any(gap.may_pass and gap.job not in jobs for gap in review.judgement.gaps):
        offer = skips.offer(skippable(review.judgement.gaps))
        steps.append(f"To run the jobs without results again, comment `@bot rerun`. {offer}".strip())
    return "\n".join([*steps, *_doctors_advice(review)])


def _doctors_advice(review: Review) -> Iterator[str]:
    gaps, lost = review.judgement.gaps, (Why.NO_ARTIFACT, Why.NO_FILE)
    idle = [s.run.workflow for s in review.workflows if s.run.conclusion == "success" and not s.jobs]
    if review.unmatched_jobs or any(
        gap.is_a_mismatch or (gap.cause.why in lost and gap.job.conclusion == "success") for gap in gaps
    ):
        yield "If a name has changed, `baseline-bot doctor` shows what the config misses."
    elif idle:
        yield f"{md.codes(idle)} ran no job that the config matches. If it should, try `baseline-bot doctor`."


def _from_below(lines: Sequence[Line]) -> list[str]:
    counts = Counter(line.finding.below for line in lines if line.finding.below)
    return [
        f"🥞 {md.count(number, 'change comes', 'changes come')} from {pull_link(below)}, lower in the stack. "
        f"Fix or record {'it' if number == 1 else 'them'} there, then restack."
        for below, number in counts.items()
    ]


def _unmatched(jobs: Mapping[str, Job]) -> list[str]:
    return [
        f"⚪ {md.code(job.name)} looks like a benchmark of {md.code(path)}, but matches no entry, "
        "so its results were not judged."
        for path, job in sorted(jobs.items())
    ]


def _excuses(lines: Sequence[Line], plan: Plan, local: bool) -> str:
    counts = Counter(line.finding.excuse for line in lines)
    opening = (
        "Not blocking"
        if local or counts.keys() - {Excuse.ON_TRUNK, Excuse.BELOW, Excuse.FLAKY, Excuse.FLAKE, Excuse.NOISE}
        else "Not caused by this PR"
    )
    if plan.is_on and counts[Excuse.UNSURE]:
        opening = "Other changes"  # What is unsure keeps the check from passing.
    kinds = [kind for kind in dict.fromkeys([Excuse.ON_TRUNK, *Excuse]) if counts[kind]]
    words = {kind: "from lower in the stack" if kind is Excuse.BELOW else kind for kind in kinds}
    return f"{opening}: {', '.join(f'{counts[kind]:,} {words[kind]}' for kind in kinds)}"
