"""What `flaky` and `unflaky` did, for the reply and for the commit."""

from collections.abc import Sequence

from bot.core.flaky.lists import EVERY_PLATFORM, FlakyEntry
from bot.core.spelling import nearest
from bot.core.update.flaky_lists import Listing, ScriptChange
from bot.report.commands.updates import inert, patch_block
from bot.report.text import markdown as md
from bot.report.text import screen

_LIST_LINES = 15
_ONLY_THESE = (
    "Other values still block. When one turns up, comment again to add it. "
    "To excuse any value, delete `values` from the entry."
)


def account(listing: Listing, outcome: str | None = None, *, with_patch: bool = False) -> str:
    done = "Listed as flaky" if listing.adds else "No longer flaky"
    heading = f"The patch {'lists' if listing.adds else 'takes off the list'}" if with_patch else done
    return md.paragraphs(
        outcome or ("" if listing.entries else "Nothing was changed."),
        _list(heading, list(map(_scope, listing.entries))),
        _ONLY_THESE if listing.adds and any(entry.values for entry in listing.entries) else "",
        patch_block(listing.files) if with_patch else "",
        _about(listing.covered, "The flaky lists already cover {}."),
        _about(listing.unlisted_by_base, "The base branch has taken {} off the list; merge or rebase first."),
        _about(listing.everywhere, "Still listed for all platforms: {}. To remove it, omit `--platform`."),
        _unaffected(listing),
        _scripts(listing),
    )


def _list(heading: str, lines: Sequence[str]) -> str:
    return screen.page(
        [screen.bullets(lines, f"{heading}:", "Entries")], lines=_LIST_LINES, budget=6_000
    ).text


def _about(models: Sequence[str], sentence: str) -> str:
    return sentence.format(md.codes(models)) if models else ""


def _scope(entry: FlakyEntry) -> str:
    metrics = f", for {md.codes(entry.metrics)}" if entry.metrics else ""
    baselines = f" in {md.codes(entry.baselines, 3)}" if entry.baselines else ""
    values = (
        f", when the value is {'one of ' * bool(entry.values[1:])}{md.codes(entry.values)}"
        if entry.values
        else ""
    )
    absent = "; it may leave no row" if entry.may_be_absent else ""
    return f"{md.code(entry.model)} on {md.code(entry.platform)}{metrics}{baselines}{values}{absent}"


def _scripts(listing: Listing) -> str:
    if not listing.scripts:
        return ""
    patched = listing.script_files
    steps = [_step(change, entry, listing.adds) for change in listing.scripts for entry in change.entries]
    heading = "CI's own jobs keep their flaky lists in scripts, and the bot never commits code. Please"
    widened = list(dict.fromkeys(model for change in listing.scripts for model in change.widened))
    by_hand = [c.script.path for c in listing.scripts if not c.edit or c.edit is not patched[c.script.path]]
    return md.paragraphs(
        _list(heading, list(dict.fromkeys(steps))),
        patch_block(patched) if patched else "",
        "A model in a script's list is excused for any value." if patched and listing.adds else "",
        _about(
            widened,
            "A script has no list for some of these platforms, so the patch lists {} for all platforms.",
        ),
        _about(by_hand, "The bot could not work out a patch for {}; edit it by hand."),
    )


def _step(change: ScriptChange, entry: FlakyEntry, adds: bool) -> str:
    model, platform = md.code(entry.model), entry.platform
    what = f"add {model} to" if adds else f"remove {model} from"
    is_for_all = platform == EVERY_PLATFORM or (adds and entry.model in change.widened)
    where = "" if is_for_all else f", for {md.code(platform)}"
    return f"{what} {md.code(change.script.variable)} in {md.code(change.script.path)}{where}"


def _unaffected(listing: Listing) -> str:
    if not listing.unaffected:
        return ""
    models = md.codes(listing.unaffected)
    if listing.adds:
        return f"Left out {models}: there is no changed result here to mark as flaky."
    guess = nearest(listing.unaffected[0], set(listing.listed) - set(listing.unaffected))
    return f"Not listed as flaky there: {models}." + (f" Did you mean {md.code(guess)}?" if guess else "")


def commit_message(listing: Listing) -> str:
    models = list(dict.fromkeys(inert(entry.model) for entry in listing.entries))
    named = ", ".join(models) if len(models) <= 2 else md.count(len(models), "model")
    return f"List {named} as flaky" if listing.adds else f"Take {named} off the flaky list"
