"""`init`: a first config and the workflow files for this checkout."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib import resources
from pathlib import Path

from bot.core.config.documents import load_document
from bot.core.config.project import CONFIG_PATH, parse_config
from bot.core.errors import BadInput
from bot.core.setup.drafts import BASELINE_WORD, UNKNOWN, Draft, SampleRun, fitting_preset
from bot.core.setup.from_checkout import draft_from_checkout
from bot.core.setup.from_run import draft_from_run
from bot.core.setup.matrix import BENCHMARK_WORD
from bot.core.setup.sheets import RESULT_SUFFIXES, Sheet, read_sheet
from bot.entry.cli import checkout
from bot.entry.cli.remote import connected
from bot.entry.errors import Problem
from bot.entry.files import write_whole
from bot.flows.setup.sample import latest_sample
from bot.github import runs
from bot.presets import PRESETS
from bot.report.setup import draft as words
from bot.report.setup import workflows

# A larger file is taken to be a data set, unless its path has a word such as "benchmark".
MAX_BASELINE_BYTES = 2**20


def write_config(
    repo: str | None, workflow: str | None, action: str | None, *, force: bool, for_server: bool
) -> int:
    """Writes the config and the workflow files. Returns 1, and writes nothing, if it finds no results."""
    root = checkout.root_of(Path.cwd()) or Path.cwd()
    target = root / CONFIG_PATH
    if target.exists() and not force:
        raise Problem(f"{CONFIG_PATH} exists; --force replaces it")
    if action and not re.fullmatch(r"[\w.-]+/[\w.-]+@[\w./-]+", action, re.ASCII):
        raise Problem("--action should be OWNER/NAME@REF, as in acme/baseline-bot@v1")
    name = repo or next(iter(checkout.remotes(root)), None)
    draft, sample, why_no_run = _infer(root, name, workflow, must_connect=repo is not None)
    from_run = sample is not None and not why_no_run
    seen = [*words.what_was_seen(sample)] if sample and not from_run else []
    if not (draft.preset or draft.entries):
        print(words.nothing_found(why_no_run), *seen, words.UPLOAD_ADVICE, sep="\n")
        return 1
    text = words.config_text(draft, has_schema=target.with_name(words.SCHEMA_FILE).is_file())
    # Names from CI can contain anything, so check that the config loads before writing it.
    config = parse_config(text.encode(), PRESETS, "the inferred config (not written)")
    watched = [] if for_server else [w for w in (*config.workflows, *config.shared_workflows) if w != UNKNOWN]
    files = _workflow_files(root, watched, action) if watched else {}
    write_whole({target: text.encode(), **files})
    lines = [*words.outcome(draft, sample if from_run else None, why_no_run)]
    if watched:
        lines.append(words.workflows_written(watched) if files else words.workflows_kept(watched))
    lines += [*seen, words.UPLOAD_ADVICE.replace("init`", "init --force`")] if seen else []
    lines += words.next_steps(draft, name, from_run=from_run, lacks_action=bool(files) and not action)
    print("\n".join(lines))
    return 0


def _workflow_files(root: Path, watched: Sequence[str], action: str | None) -> dict[Path, bytes]:
    """The bot's workflow files. None if one exists: it may have been edited, or do the work of all."""
    paths = [root / workflows.FOLDER / name for name in workflows.FILES]
    if any(path.exists() for path in paths):
        return {}
    templates = resources.files("bot.entry.cli") / "workflows"
    return {
        path: workflows.filled_in((templates / path.name).read_text("utf-8"), watched, action).encode()
        for path in paths
    }


def _infer(
    root: Path, repo: str | None, workflow: str | None, *, must_connect: bool
) -> tuple[Draft, SampleRun | None, str]:
    """The draft, the run that was looked at, and why the draft is not from that run, if it is not."""
    presets = {name: checkout.preset_config(name) for name in PRESETS}
    paths = checkout.csv_paths(root)
    if not workflow and (preset := fitting_preset(presets, paths)):
        return Draft(preset), None, ""
    new = set(checkout.untracked_paths(root, RESULT_SUFFIXES))
    # A file that git does not track is the output of a local run, unless its path calls it a baseline.
    local = {path for path in new if not BASELINE_WORD.search(path)}
    sheets = _sheets(root, sorted({*checkout.tracked_paths(root, RESULT_SUFFIXES), *new} - local))
    baselines = [sheet for sheet in sheets if sheet.path.endswith(".csv") and not sheet.tool]
    known = [entry for preset in presets.values() for entry in preset.benchmarks]
    try:
        sample, why_no_run = (_sample(repo, workflow), words.NO_RUN) if repo else (None, words.NO_REPOSITORY)
    except Problem as problem:
        if must_connect:
            raise
        sample, why_no_run = None, f"{repo} could not be read ({problem})"
    if sample and (draft := draft_from_run(sample, baselines, known)).entries:
        return draft, sample, ""
    names = [workflow] if workflow else list(filter(BENCHMARK_WORD.search, _workflow_names(root)))
    # Until a baseline is committed, the output of a local run is all there is to go by.
    outputs = [sheet for sheet in _sheets(root, sorted(local)) if sheet.tool or not baselines]
    return draft_from_checkout(sheets, outputs, names, known), sample, why_no_run


def _sheets(root: Path, paths: Iterable[str]) -> list[Sheet]:
    small = (p for p in paths if (root / p).stat().st_size <= MAX_BASELINE_BYTES or BENCHMARK_WORD.search(p))
    return [sheet for path in small if (sheet := read_sheet(path, checkout.read(root / path)))]


def _sample(repo: str, workflow: str | None) -> SampleRun | None:
    with connected(repo) as context:
        existing = runs.workflows(context.repo)
        chosen = [pair for pair in existing.items() if workflow in (None, pair[1])]
        if workflow and not chosen:
            raise Problem(f"{repo} has no workflow '{workflow}'; it has: {', '.join(existing.values())}")
        return latest_sample(context, chosen)


def _workflow_names(root: Path) -> Iterator[str]:
    for file in sorted(root.glob(".github/workflows/*.y*ml")):
        with suppress(BadInput):
            document = load_document(file.name, checkout.read(file), as_text=True)
            if isinstance(document, dict):
                yield str(document.get("name") or file.relative_to(root).as_posix())
