"""What `flaky` and `unflaky` change: the YAML file, and what is left for a person to edit."""

import glob
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

from bot.core.config.project import FlakySettings
from bot.core.errors import text_of
from bot.core.flaky.editor import add_entries, remove_entries
from bot.core.flaky.lists import EVERY_PLATFORM, FlakyEntry, FlakyList, load_flaky
from bot.core.update.plan import Selection
from bot.core.update.rewrite import FileUpdate
from bot.core.verdicts.baselines import Files
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.flakiness import deviating, is_flaky
from bot.core.verdicts.rules import Verdict


class ScriptEntry(NamedTuple):
    entry: FlakyEntry
    path: str
    variable: str


@dataclass(frozen=True)
class Listing:
    adds: bool
    files: Mapping[str, FileUpdate] = field(default_factory=dict)
    entries: Sequence[FlakyEntry] = ()
    scripts: Sequence[ScriptEntry] = ()  # CI's own lists, which the bot never edits.
    covered: Sequence[str] = ()  # Named models that the lists cover already.
    unlisted_by_base: Sequence[str] = ()  # Named models that only the branch's lists still cover.
    everywhere: Sequence[str] = ()  # Named models that stay listed, since their entry is for all platforms.
    unaffected: Sequence[str] = ()  # Named models with nothing to list, or to take off.
    listed: Sequence[str] = ()


def entries_covering(findings: Iterable[Finding], file: str, issue: str | None = None) -> list[FlakyEntry]:
    """One entry for each model and platform, no wider than these findings."""
    groups: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in findings:
        for platform in finding.platforms if finding.changed and finding.expected is not None else ():
            groups[platform or EVERY_PLATFORM, finding.model].append(finding)
    return [
        FlakyEntry(
            platform,
            model,
            metrics=tuple(sorted({finding.metric for finding in group if not finding.absent})),
            values=tuple(sorted({value for finding in group for value in _values_on(platform, finding)})),
            baselines=tuple(sorted({glob.escape(finding.baseline) for finding in group})),
            may_be_absent=any(finding.verdict is Verdict.NO_RESULT for finding in group),
            issue=issue,
            file=file,
        )
        for (platform, model), group in sorted(groups.items())
    ]


def _values_on(platform: str, finding: Finding) -> list[str]:
    return [
        reading.value
        for reading in deviating(finding)
        if reading.value and reading.verdict is not Verdict.NO_RESULT
        if platform == (reading.result.feed.platform or EVERY_PLATFORM)
    ]


def plan_listing(
    settings: FlakySettings,
    files: Files,
    findings: Iterable[Finding],
    selection: Selection,
    issue: str | None,
) -> Listing:
    chosen = [
        f for f in findings if f.changed and f.expected is not None and selection.selects(f.key, f.platforms)
    ]
    entries = entries_covering((f for f in chosen if issue or not f.flaky), settings.file, issue)
    entries = [entry for entry in entries if selection.platform in (None, entry.platform)]
    known = _readable(settings, files)
    scripts = [
        ScriptEntry(entry, script.path, script.variable)
        for entry in entries
        for script in settings.scripts
        if (not script.metrics or set(map(str.casefold, script.metrics)) & set(entry.metrics))
        and not any(
            e.file == script.path and e.covers(entry.platform, "") for e in known.of_model(entry.model)
        )
    ]
    old = text_of(settings.file, files[settings.file]) if settings.file in files else None
    new = add_entries(settings.file, old or "", entries)
    if new == (old or ""):
        entries = []
    written = {entry.model for entry in entries}
    by_name = {model: [f for f in chosen if Selection((model,)).names(f.key)] for model in selection.models}
    covered = [m for m, own in by_name.items() if own and written.isdisjoint(f.model for f in own)]
    stale = [m for m in covered if any(is_flaky(f, known) and not f.flaky for f in by_name[m])]
    return Listing(
        adds=True,
        files={settings.file: FileUpdate(old, new)} if entries else {},
        entries=entries,
        scripts=scripts,
        covered=[model for model in covered if model not in stale],
        unlisted_by_base=stale,
        unaffected=[model for model, own in by_name.items() if not own],
    )


def plan_unlisting(settings: FlakySettings, files: Files, selection: Selection) -> Listing:
    known = _readable(settings, files).entries
    # Like a finding, an entry for `first:second` goes by `first` too.
    by_name: dict[str, list[FlakyEntry]] = {model: [] for model in selection.models}
    for entry in known:
        for name in by_name.keys() & {entry.model, entry.model.partition(":")[0]}:
            by_name[name].append(entry)
    chosen = dict.fromkeys(e for e in chain(*by_name.values()) if selection.platform in (None, e.platform))
    staying = [
        m for m, own in by_name.items() if any(e.platform == EVERY_PLATFORM and e not in chosen for e in own)
    ]
    variables = {script.path: script.variable for script in settings.scripts}
    listing = Listing(
        adds=False,
        entries=[entry for entry in chosen if entry.file == settings.file],
        scripts=[
            ScriptEntry(entry, entry.file, variables[entry.file])
            for entry in chosen
            if entry.file in variables
        ],
        everywhere=staying,
        unaffected=[
            m for m, own in by_name.items() if m not in staying and not any(e in chosen for e in own)
        ],
        listed=[entry.model for entry in known],
    )
    if not listing.entries:
        return listing
    old = text_of(settings.file, files[settings.file])
    return replace(
        listing, files={settings.file: FileUpdate(old, remove_entries(settings.file, old, listing.entries))}
    )


def _readable(settings: FlakySettings, files: Files) -> FlakyList:
    flaky, errors = load_flaky(settings, files)
    for error in errors:
        if error.file == settings.file:
            raise error
    return flaky
