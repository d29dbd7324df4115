"""The hint about baselines that did not run, and probably need the same change."""

from collections.abc import Iterable, Mapping, Sequence

from bot.core.review.siblings import Siblings
from bot.report.findings.names import Names
from bot.report.findings.rows import metric, value
from bot.report.text import markdown as md
from bot.report.text import screen
from bot.report.text.alike import examples

_MOST_LINES = 3
_MOST_FILES = 3


def sibling_sections(
    found: Sequence[Siblings], starters: Mapping[str, str], names: Names, noun: str
) -> tuple[screen.Section, list[screen.Section]]:
    """The hints to show, and to fold. `starters` has the `run` name that tests each baseline."""
    keys = list(dict.fromkeys(each.key for each in found))
    paths = list(dict.fromkeys(path for each in found for path in each.baselines))
    title = "Baselines that probably need the same change"
    folded = [screen.bullets(_by_file(found, paths, names), title=title)]
    if len(found) <= _MOST_LINES:
        lines = [_also_has(each, names) + how_to_test(each.baselines, starters) for each in found]
        is_whole = all(len(each.baselines) <= _MOST_FILES for each in found)
        return screen.notes(lines, "More hints"), [] if is_whole else folded
    summary = (
        f"🔎 {md.count(len(paths), 'baseline')} that did not run here probably "
        f"{'needs' if len(paths) == 1 else 'need'} the same change, "
        f"for {md.count(len(keys), noun)} ({examples(map(names.row, keys))}).{how_to_test(paths, starters)}"
    )
    return screen.notes([summary]), folded


def _also_has(siblings: Siblings, names: Names) -> str:
    old = f"{metric(siblings.metric)} {value(siblings.old)}"
    files = md.codes(siblings.baselines, _MOST_FILES)
    return f"🔎 {md.code(names.row(siblings.key))} also has {old} in {files}, which did not run here."


def _by_file(found: Sequence[Siblings], paths: Sequence[str], names: Names) -> list[str]:
    rows: dict[str, list[str]] = {path: [] for path in paths}
    for each in found:
        for path in each.baselines:
            rows[path].append(names.row(each.key))
    return [f"{md.code(path)}: {md.codes(listed, 50)}" for path, listed in rows.items()]


def how_to_test(paths: Iterable[str], starters: Mapping[str, str]) -> str:
    """A sentence with the commands that would test these baselines, after a space. Empty if there is none."""
    names = dict.fromkeys(starters[path] for path in paths if path in starters)
    commands = [md.code(f'@bot run "{name}"' if " " in name else f"@bot run {name}") for name in names]
    return f" To test that: {', '.join(commands)}." if commands else ""
