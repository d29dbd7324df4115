"""What `flaky` and `unflaky` change: the YAML file, and the scripts that a person must patch."""

import glob
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

from bot.core.config.project import FlakyScript, FlakySettings
from bot.core.errors import BadInput, text_of
from bot.core.flaky.editor import add_entries, remove_entries
from bot.core.flaky.lists import EVERY_PLATFORM, FlakyEntry, FlakyList, load_flaky, parse_script
from bot.core.flaky.script_editor import add_models, platforms_listed, remove_models
from bot.core.update.plan import Selection
from bot.core.update.rewrite import FileUpdate
from bot.core.verdicts.baselines import Files
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.flakiness import is_flaky


class ScriptChange(NamedTuple):
    """What one of CI's own lists needs. The bot never commits it."""

    script: FlakyScript
    entries: Sequence[FlakyEntry]
    edit: FileUpdate | None  # None if the script is missing, or too unusual for a patch.
    widened: Sequence[str] = ()  # Models added for all platforms, since theirs has no list in the script.


@dataclass(frozen=True)
class Listing:
    """What `flaky` or `unflaky` will change, and what to tell the user about the named models."""

    adds: bool
    files: Mapping[str, FileUpdate] = field(default_factory=dict)
    entries: Sequence[FlakyEntry] = ()
    scripts: Sequence[ScriptChange] = ()
    covered: Sequence[str] = ()  # Named models that the lists cover already.
    unlisted_by_base: Sequence[str] = ()  # Named models that only the branch's lists still cover.
    everywhere: Sequence[str] = ()  # Named models that stay listed, since their entry is for all platforms.
    unaffected: Sequence[str] = ()  # Named models with nothing to list, or to take off.
    listed: Sequence[str] = ()

    @property
    def script_files(self) -> dict[str, FileUpdate]:
        """The scripts' edits. One patch cannot change a file twice, so a second list in it is left out."""
        return {change.script.path: change.edit for change in reversed(self.scripts) if change.edit}


def entries_covering(findings: Iterable[Finding], file: str, issue: str | None = None) -> list[FlakyEntry]:
    """Flaky entries that excuse these findings and as little else as possible: one per model and platform."""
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
            may_be_absent=any(not each.has_value for finding in group for each in finding.deviating),
            issue=issue,
            file=file,
        )
        for (platform, model), group in sorted(groups.items())
    ]


def _values_on(platform: str, finding: Finding) -> list[str]:
    return [
        each.value
        for each in finding.deviating
        if each.value and each.has_value
        if platform == (each.result.feed.platform or EVERY_PLATFORM)
    ]


def plan_listing(
    settings: FlakySettings,
    files: Files,
    findings: Iterable[Finding],
    selection: Selection,
    issue: str | None,
) -> Listing:
    """Plans `flaky`: the entries to add for the selected findings, and the new file texts."""
    chosen = [
        f for f in findings if f.changed and f.expected is not None and selection.selects(f.key, f.platforms)
    ]
    entries = entries_covering((f for f in chosen if issue or not f.flaky), settings.file, issue)
    entries = [entry for entry in entries if selection.platform in (None, entry.platform)]
    known = _readable(settings, files)
    # Also for a model that the YAML file covers already: CI's own checker does not read that file.
    wanted = [e for e in entries_covering(chosen, settings.file) if selection.platform in (None, e.platform)]
    scripts = [
        _script_change(script, files, lacking, adds=True)
        for script in settings.scripts
        if (lacking := [entry for entry in wanted if _lacks(script, entry, known)])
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
    """Plans `unflaky`: the named models' entries to remove, and the new file texts."""
    known = _readable(settings, files).entries
    # As with findings, the name `first` also selects an entry for `first:second`.
    by_name: dict[str, list[FlakyEntry]] = {model: [] for model in selection.models}
    for entry in known:
        for name in by_name.keys() & {entry.model, entry.model.partition(":")[0]}:
            by_name[name].append(entry)
    chosen = dict.fromkeys(e for e in chain(*by_name.values()) if selection.platform in (None, e.platform))
    staying = [
        m for m, own in by_name.items() if any(e.platform == EVERY_PLATFORM and e not in chosen for e in own)
    ]
    listing = Listing(
        adds=False,
        entries=[entry for entry in chosen if entry.file == settings.file],
        scripts=[
            _script_change(script, files, own, adds=False)
            for script in settings.scripts
            if (own := [entry for entry in _entries_of(script, files) or () if entry in chosen])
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


def _lacks(script: FlakyScript, entry: FlakyEntry, known: FlakyList) -> bool:
    if script.metrics and set(map(str.casefold, script.metrics)).isdisjoint(entry.metrics):
        return False
    own = (e for e in known.of_model(entry.model) if (e.file, e.metrics) == (script.path, script.metrics))
    return not any(each.covers(entry.platform, "") for each in own)


def _entries_of(script: FlakyScript, files: Files) -> Sequence[FlakyEntry] | None:
    try:
        return parse_script(script, files[script.path]) if script.path in files else None
    except BadInput:
        return None


def _script_change(
    script: FlakyScript, files: Files, entries: Sequence[FlakyEntry], *, adds: bool
) -> ScriptChange:
    if _entries_of(script, files) is None:
        return ScriptChange(script, entries, None)
    old = text_of(script.path, files[script.path])
    platforms = {EVERY_PLATFORM, *platforms_listed(script, old)}
    widened = dict.fromkeys(entry.model for entry in entries if entry.platform not in platforms)
    models = {(EVERY_PLATFORM if e.model in widened else e.platform, e.model) for e in entries}
    new = (add_models if adds else remove_models)(script, old, models)
    if new is None:
        return ScriptChange(script, entries, None)
    return ScriptChange(script, entries, FileUpdate(old, new), list(widened))


def _readable(settings: FlakySettings, files: Files) -> FlakyList:
    flaky, errors = load_flaky(settings, files)
    for error in errors:
        if error.file == settings.file:
            raise error
    return flaky
