"""Where regressions came from: a section of the health issue, and the comment on a merged pull request."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from bot.core.ci.pulls import Commit
from bot.core.sweep.items import Regression
from bot.core.sweep.origins import Origin, Source, resolved_pull
from bot.core.verdicts.changes import largest_first
from bot.report.commands.explanation import commit_range
from bot.report.findings.folding import summary
from bot.report.findings.names import Names
from bot.report.findings.rows import actual, quantity
from bot.report.text import markdown as md
from bot.report.text import screen
from bot.report.text.alike import MOST_ROWS
from bot.report.trunk.outline import Outline, Row

MARKER = "<!-- baseline-bot:regression -->"
MAX_NAMED_MODELS = 20


def origin_lines(origins: Sequence[Origin], repo_url: str, names: Names) -> list[str]:
    """One line for each range of commits: the pull request that caused the regressions, or the candidates."""
    lines = []
    for origin in origins:
        rows = md.codes(names.model(each.finding) for each in origin.regressions)
        lines.append(f"{rows}: {_cause(origin, repo_url)}")
    return lines


def _cause(origin: Origin, repo_url: str) -> str:
    span = _range(origin, repo_url)
    if origin.source:
        probably = "probably " if origin.may_be_outside else ""
        return f"{probably}#{origin.source.pull}, which {_reason(origin.source, span)}."
    if not origin.commits:
        return f"it began {span}, so the cause is outside this repository."
    shown = [_candidate(commit, repo_url) for commit in origin.likeliest]
    shown += [f"and {origin.commits - len(shown):,} more"] if origin.commits > len(shown) else []
    order = ", likeliest first" if origin.commits > 1 else ""
    return f"{md.count(origin.commits, 'candidate')} in {span}{order}" + "".join(
        f"\n  - {line}" for line in shown
    )


def _candidate(commit: Commit, repo_url: str) -> str:
    """One commit's line. `#123` stays in a code span, or GitHub would add a mention to that pull request."""
    title, number = commit.message.partition("\n")[0], resolved_pull(commit, repo_url)
    pull = f" {md.code(f'#{number}')}" if number and f"#{number}" not in title[:100] else ""
    return f"{md.link(commit.sha[:7], f'{repo_url}/commit/{commit.sha}')} {md.code(title, 100)}{pull}"


def _range(origin: Origin, repo_url: str) -> str:
    return commit_range(origin.regressions[0].good, origin.regressions[0].bad, repo_url)


def _reason(source: Source, span: str) -> str:
    if not source.edited:
        return f"is the only change to the code in {span}"
    return f"landed in {span} and made the same edit in {md.code(source.edited)}"


def _models(origins: Sequence[Origin]) -> list[str]:
    return list(dict.fromkeys(each.finding.model for origin in origins for each in origin.regressions))


def pull_comment(origins: Sequence[Origin], repo: str, repo_url: str, issue_url: str) -> str:
    """Tells a merged pull request of its regressions, with the evidence and the command that records them."""

    def row(regression: Regression) -> Row:
        finding = regression.finding
        before = f"{quantity(finding, regression.was)} ({md.link('run', regression.good.url)})"
        return finding, [before, f"{actual(finding)} ({md.link('run', regression.bad.url)})"]

    regressions = {id(each.finding): each for origin in origins for each in origin.regressions}
    findings = largest_first(each.finding for each in regressions.values())
    names, rows = Names(findings), [row(regressions[id(finding)]) for finding in findings]
    table = Outline(names).table(["Before:", "Since:"], rows)
    if len(rows) > MOST_ROWS:
        shown, folded = summary(findings, names), [replace(table, title=f"All {len(rows):,} results")]
    else:
        shown, folded = [replace(table, title="Results")], []
    reasons = dict.fromkeys(_reason(each.source, _range(each, repo_url)) for each in origins if each.source)
    top = f"### 📉 Baselines: {md.count(len(regressions), 'result')} got worse after this merge"
    closing = md.paragraphs(
        "This has lasted on the default branch. "
        + " ".join(f"This pull request {reason}." for reason in list(reasons)[:3]),
        _outside_causes(origins),
        _how_to_record(_models(origins), repo, issue_url),
        "If this pull request caused it by mistake, fix it or revert.",
    )
    return f"{MARKER}\n{screen.page(shown, top=top, closing=closing, folded=folded).text}"


def _outside_causes(origins: Sequence[Origin]) -> str:
    """What is known of causes outside the repository, and how to find out."""
    if doubted := next((origin for origin in origins if origin.may_be_outside), None):
        good = next(each.good for each in doubted.regressions if not each.is_rechecked)
        return (
            "A change outside the repository, such as a new driver or machine, would look the same. "
            f"To find out, re-run {md.link('the last good run', good.url)}. "
            "The next sweep then updates this comment."
        )
    is_rechecked = all(each.is_rechecked for origin in origins for each in origin.regressions)
    return "The code before it was run again later, and was still good." if is_rechecked else ""


def retraction(comment: str, origins: Sequence[Origin], repo_url: str) -> str:
    """Takes a comment back if the commit before the merge now shows the regression too. Else it stays."""
    for origin in origins:
        bad = origin.regressions[0].bad
        if not origin.commits and f"{repo_url}/compare/{bad.sha}..." in comment:
            return (
                f"{MARKER}\n### Baselines: this pull request was not the cause\n\n"
                f"{md.link('A new run', bad.url)} of the code before this merge is worse too for "
                f"{md.codes(_models([origin]))}, so the cause is outside this repository."
            )
    return comment


def _how_to_record(models: Sequence[str], repo: str, issue_url: str) -> str:
    names = [md.one_line(model, 400) for model in models[:MAX_NAMED_MODELS]]
    quoted = " ".join(f'"{name}"' if {" ", ","} & set(name) else name for name in names)
    local = shlex.join(["baseline-bot", "update", "--repo", repo, "--latest", *names])
    others = len(models) - len(names)
    return md.paragraphs(
        f"If it is intended, comment this on {md.link('the health issue', issue_url)}:",
        md.block(f"@bot update-expected {quoted}"),
        "Without write access, run this in a checkout and open a pull request:",
        md.block(local, "sh"),
        f"Add the other {md.count(others, 'name')} from the table." if others else "",
    )
