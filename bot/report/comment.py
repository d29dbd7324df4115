"""The report on a pull request."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from bot.core.ci.results import Why
from bot.core.review.loosenings import Edit, Kind, worst_edit_first
from bot.core.review.review import Review
from bot.core.review.siblings import Siblings
from bot.core.tables.reader import model_name
from bot.core.verdicts.findings import Excuse, Trunk
from bot.core.verdicts.judge_commit import Judgement
from bot.core.verdicts.rules import Verdict
from bot.core.verdicts.wide_tolerances import all_wide_tolerances
from bot.report import markdown as md
from bot.report.gaps import by_job, gap_lines
from bot.report.rows import (
    Line,
    error_line,
    findings_table,
    lines_of,
    metric,
    place,
    value,
    wide_tolerance_text,
)

MARKER = "<!-- baseline-bot:report -->"
_OUTDATED = "<!-- baseline-bot:outdated -->"
_EARLIER = "<details><summary>The earlier report</summary>\n\n"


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
    has_notes = review.loosenings or review.siblings or all_wide_tolerances(judgement)
    if any(finding.excuse is Excuse.UNSURE for finding in judgement.findings):
        return False
    return not (judgement.blocks or judgement.has_no_baselines or has_notes)


def render_report(review: Review, *, local: bool = False) -> str:
    """The report on a commit. `local` words it for the command line, where nobody can comment."""
    notes = md.paragraphs(
        _loosenings(review.loosenings),
        md.notes([_siblings_line(siblings, review) for siblings in review.siblings], 3_000),
        "" if local else _next_steps(review),
    )
    symbol = _symbol(review.judgement, review.running, review.loosenings)
    top = f"### {symbol} Baselines: {headline(review)}\n{_provenance(review)}"
    return _layout(review.judgement, top, notes, _not_run(review.not_run), local)


def render_files(judgement: Judgement) -> str:
    """The report on local files, which belong to no commit."""
    top = f"### {_symbol(judgement, False, ())} Baselines: {_news(judgement, False)}"
    return _layout(judgement, top, "", "", local=True)


def _layout(judgement: Judgement, top: str, notes: str, not_run: str, local: bool) -> str:
    """Worst first. The notes are laid out first, and the tables share the bytes that remain."""
    blocking = lines_of(finding for finding in judgement.findings if finding.blocks)
    excused = lines_of(finding for finding in judgement.findings if finding.excuse)
    middle = md.paragraphs(
        md.notes([error_line(error) for error in judgement.errors], 4_000),
        md.notes([f"⚠️ {wide_tolerance_text(each)}" for each in all_wide_tolerances(judgement)], 2_000),
        md.notes(gap_lines(judgement.gaps), 9_000),
        notes,
    )
    bottom = md.paragraphs(not_run, _totals(judgement))
    budget = md.MAX_BYTES - md.size(top + middle + bottom) - 500
    title = "Actual" if local else "This PR"
    main = findings_table(blocking, budget, title)
    folded = md.details(_excuses(excused, local), findings_table(excused, budget - md.size(main), title))
    return md.paragraphs(top, main, middle, folded, bottom)


def _symbol(judgement: Judgement, running: bool, loosenings: Sequence[Edit]) -> str:
    blocking = {finding.shown_verdict for finding in judgement.findings if finding.blocks}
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


def headline(review: Review) -> str:
    """The report's first line, which is also the check's title."""
    return _news(review.judgement, review.running) + (f"; {loosens(review)}" if review.loosenings else "")


def _news(judgement: Judgement, running: bool) -> str:
    lines = lines_of(finding for finding in judgement.findings if finding.blocks)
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
            "new model",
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
    elif not news:
        calm = not judgement.gaps and not any(finding.changed for finding in judgement.findings)
        news = [("all as expected" if calm else "nothing blocks") + (" so far" if running else "")]
    unsure = sum(finding.excuse is Excuse.UNSURE for finding in judgement.findings)
    return ", ".join([*news, f"{unsure:,} unsure"] if unsure else news)


def loosens(review: Review) -> str:
    return f"loosens {md.count(len(review.loosenings), 'expectation')}"


def _provenance(review: Review) -> str:
    parts = [md.sha(review.head)]
    if earlier := [md.sha(commit) for commit in review.tested if commit != review.head]:
        parts.append(f"results from {', '.join(earlier)} (only baselines or flaky lists changed since)")
    if jobs := review.jobs:
        parts.append(f"{sum(bool(job.conclusion) for job in jobs)} of {md.count(len(jobs), 'job')} finished")
    if review.merged_with:
        parts.append(f"expected as merged with {md.sha(review.merged_with)}")
    changed = {finding.baseline for finding in review.judgement.findings if finding.changed}
    evidence = review.trunk.evidence
    if commits := list(dict.fromkeys(evidence[path].sha for path in sorted(changed) if path in evidence)):
        parts.append(f"trunk {', '.join(map(md.sha, commits[:4]))}")
    if any(finding.trunk is Trunk.UNKNOWN and finding.blocks for finding in review.judgement.findings):
        parts.append(
            "trunk is unknown" + (" for some baselines" if commits else " (no finished run within a week)")
        )
    if review.stacked:
        parts.append("includes the pull requests below this one in the stack")
    return " · ".join(parts)


def _loosenings(edits: Sequence[Edit]) -> str:
    def words(edit: Edit) -> str:
        moved = f"{value(edit.old)} → {value(edit.new)}"
        owner = f" of {metric(edit.metric)}" if edit.metric else ""
        what = {
            Kind.WORSENED: f"{metric(edit.metric)} {moved}",
            Kind.BLANKED: f"{metric(edit.metric)} is no longer compared",
            Kind.SETTING: f"{md.code(edit.setting)}{owner} {moved}",
            Kind.DELETED: "row deleted",
            Kind.WIDENED: f"margin of {metric(edit.metric)} {moved}",
            Kind.LISTED_FLAKY: f"listed as flaky on {md.code(edit.new or '')}",
        }[edit.kind]
        return f"{md.code(edit.model)}: {what} in {md.code(edit.file)}"

    heading = f"🔓 **This pull request loosens {md.count(len(edits), 'expectation')}:**"
    return (
        f"{heading}\n{md.bullets(list(map(words, sorted(edits, key=worst_edit_first))), 5_000)}"
        if edits
        else ""
    )


def _siblings_line(siblings: Siblings, review: Review) -> str:
    model = md.code(model_name(siblings.key))
    old = f"{metric(siblings.metric)} {value(siblings.old)}"
    line = f"🔎 {model} also has {old} in {md.codes(siblings.baselines, 3)}"
    names = dict.fromkeys(review.starters[p] for p in siblings.baselines if p in review.starters)
    commands = [md.code(f'@bot run "{name}"' if " " in name else f"@bot run {name}") for name in names]
    return f"{line}, which did not run here." + (f" To test that: {', '.join(commands)}." if commands else "")


def _next_steps(review: Review) -> str:
    findings = [finding for finding in review.judgement.findings if finding.blocks]
    steps = []
    if review.judgement.has_no_baselines:
        steps.append("These results have no baselines yet. To create them, comment `@bot update-expected`.")
    elif any(f.can_be_recorded for f in findings):
        steps.append("If these changes are intended, comment `@bot update-expected`.")
    if any(f.verdict is Verdict.CONFLICT for f in findings):
        steps.append(
            "Where jobs disagree, comment `@bot flaky MODEL`, or give the platform its own baseline folder."
        )
    if any(f.absent for f in findings):
        steps.append("If a model is gone for good, comment `@bot update-expected --remove MODEL`.")
    if any(f.excuse is Excuse.UNSURE for f in review.judgement.findings):
        steps.append("To settle what is UNSURE, comment `@bot rerun`: a value that is outside again fails.")
    if any(gap.may_pass for gap in review.judgement.gaps):
        steps.append("To run the jobs without results again, comment `@bot rerun`.")
    return "\n".join([*steps, *_doctors_advice(review)])


def _doctors_advice(review: Review) -> Iterator[str]:
    gaps, lost = review.judgement.gaps, (Why.NO_ARTIFACT, Why.NO_FILE)
    idle = [s.run.workflow for s in review.workflows if s.run.conclusion == "success" and not s.jobs]
    if any(gap.is_a_mismatch or (gap.cause.why in lost and gap.job.conclusion == "success") for gap in gaps):
        yield "If a name has changed, `baseline-bot doctor` shows what the config misses."
    elif idle:
        yield f"{md.codes(idle)} ran no job that the config matches. If it should, try `baseline-bot doctor`."


def _excuses(lines: Sequence[Line], local: bool) -> str:
    counts = Counter(line.finding.excuse for line in lines)
    opening = (
        "Not blocking"
        if local or counts.keys() - {Excuse.ON_TRUNK, Excuse.FLAKY}
        else "Not caused by this PR"
    )
    kinds = [kind for kind in dict.fromkeys([Excuse.ON_TRUNK, *Excuse]) if counts[kind]]
    return f"{opening}: {', '.join(f'{counts[kind]:,} {kind}' for kind in kinds)}"


def _not_run(paths: Sequence[str]) -> str:
    summary = f"Not run here: {md.count(len(paths), 'baseline')} that trunk tests"
    return md.details(summary, md.bullets([md.code(path) for path in paths], 3_000))


def _totals(judgement: Judgement) -> str:
    tallies: dict[tuple[str, str], Counter[Verdict]] = defaultdict(Counter)
    for finding in judgement.findings:
        tallies[finding.platform, finding.baseline][finding.verdict] += 1
    total = sum(tallies.values(), Counter())
    always = (Verdict.PASS, Verdict.FAIL, Verdict.IMPROVED)
    shown = [*always, *(verdict for verdict in Verdict if total[verdict] and verdict not in always)]

    def cells(key: tuple[str, str]) -> list[str]:
        return [md.code(place([key[0]], key[1])), *(f"{tallies[key][verdict]:,}" for verdict in shown)]

    columns = ["Baseline", *(f"{verdict.replace('_', ' ')}:" for verdict in shown)]
    summary = f"✅ PASS: {md.count(total[Verdict.PASS], 'result')}"
    known = f", and {md.count(total[Verdict.XFAIL], 'known failure')}" if total[Verdict.XFAIL] else ""
    return md.details(summary + known, md.table(columns, sorted(tallies), cells, 13_000))
