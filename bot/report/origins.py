"""Where regressions came from: a section of the health issue, and the comment on a merged pull request."""

import shlex
from collections.abc import Sequence

from bot.core.ci.pulls import Commit
from bot.core.sweep.origins import Origin, Pin, Reason, Regression, resolved_pull
from bot.report import markdown as md
from bot.report.explanation import commit_range
from bot.report.rows import actual, metric, place, value

MARKER = "<!-- baseline-bot:regression -->"
MAX_CANDIDATES = 10
MAX_NAMED_MODELS = 20
MAX_OPEN_ROWS = 10


def issue_section(origins: Sequence[Origin], repo_url: str) -> str:
    """One line for each range of commits: the pull request that it is pinned on, or the candidates."""
    lines = [f"{md.codes(_models([origin]))}: {_cause(origin, repo_url)}" for origin in origins]
    return f"**Where regressions came from:**\n\n{md.bullets(lines, 5_000)}" if lines else ""


def _cause(origin: Origin, repo_url: str) -> str:
    span = _range(origin, repo_url)
    if origin.pin:
        return f"#{origin.pin.pull}, which {_reason(origin.pin, span)}."
    if not origin.commits:
        return f"it began {span}, so the cause is outside this repository."
    shown = [_candidate(commit, repo_url) for commit in origin.candidates[:MAX_CANDIDATES]]
    shown += [f"and {origin.commits - len(shown):,} more"] if origin.commits > len(shown) else []
    return f"{md.count(origin.commits, 'candidate')} in {span}" + "".join(f"\n  - {line}" for line in shown)


def _candidate(commit: Commit, repo_url: str) -> str:
    """Numbers stay in code spans, or every candidate's author would see a mention of the issue."""
    title, number = commit.message.partition("\n")[0], resolved_pull(commit, repo_url)
    pull = f" {md.code(f'#{number}')}" if number and f"#{number}" not in title[:100] else ""
    return f"{md.link(commit.sha[:7], f'{repo_url}/commit/{commit.sha}')} {md.code(title, 100)}{pull}"


def _range(origin: Origin, repo_url: str) -> str:
    return commit_range(origin.regressions[0].good, origin.regressions[0].bad, repo_url)


def _reason(pin: Pin, span: str) -> str:
    if pin.reason is Reason.ALONE:
        return f"is the only change to the code in {span}"
    return f"landed in {span} and made the same edit in {md.code(pin.edited)}"


def _models(origins: Sequence[Origin]) -> list[str]:
    return list(dict.fromkeys(each.change.finding.model for origin in origins for each in origin.regressions))


def pull_comment(origins: Sequence[Origin], repo: str, repo_url: str, issue_url: str) -> str:
    """Tells a merged pull request of its regressions, with the evidence and the command that records them."""

    def cells(regression: Regression) -> list[str]:
        finding = regression.change.finding
        return [
            md.code(finding.model),
            md.code(place(finding.platforms, finding.baseline)),
            metric(finding.metric),
            f"{value(regression.was)} ({md.link('run', regression.good.url)})",
            f"{actual(finding)} ({md.link('run', regression.bad.url)})",
        ]

    regressions = [each for origin in origins for each in origin.regressions]
    columns = ["Model", "Where", "Metric", "Before:", "Since:"]
    reasons = dict.fromkeys(_reason(each.pin, _range(each, repo_url)) for each in origins if each.pin)
    rest = regressions[MAX_OPEN_ROWS:]
    return md.paragraphs(
        f"{MARKER}\n### 📉 Baselines: {md.count(len(regressions), 'result')} got worse after this merge",
        md.table(columns, regressions[:MAX_OPEN_ROWS], cells, 10_000),
        md.details(f"{len(rest):,} more", md.table(columns, rest, cells, 35_000)),
        "This has lasted on the default branch. "
        + " ".join(f"This pull request {reason}." for reason in list(reasons)[:3]),
        _how_to_record(_models(origins), repo, issue_url),
        "If it is not intended, fix it or revert.",
    )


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
