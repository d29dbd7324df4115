"""`check` and `update`: their options, their output and their exit codes."""

import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bot.core.ci.results import Cause, Gap, Why
from bot.core.ci.runs import Job
from bot.core.config.project import Config
from bot.core.tables.sparse_names import full_name
from bot.core.update.plan import Selection, UnknownName, plan_update
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.judge_commit import Judgement
from bot.entry import output
from bot.entry.cli import checkout
from bot.entry.cli.local import judge_files
from bot.entry.errors import Problem
from bot.report.commands import updates
from bot.report.terminal import terminal
from bot.report.text.markdown import one_line
from bot.report.text.patch import render_patch

# What only CI's results or Markdown need is imported where it is used, so that `check` starts quickly.
if TYPE_CHECKING:
    from bot.core.review.review import Review


@dataclass(frozen=True)
class Inputs:
    """The options that `check` and `update` share."""

    actual: Sequence[Path] = ()
    repeat: Sequence[Path] = ()
    expected: Path | None = None
    flaky: Sequence[Path] = ()
    platform: str | None = None
    metric: Sequence[str] = ()
    complete: bool | None = None
    repo: str | None = None
    pr: int | None = None
    sha: str | None = None
    latest: bool = False

    @classmethod
    def among(cls, options: Mapping[str, Any]) -> "Inputs":
        """Picks them from all of a command's options. One that was not given is None there."""
        return cls(
            **{each.name: options[each.name] for each in fields(cls) if options[each.name] is not None}
        )

    def command(self, verb: str) -> str:
        """The command line that gives these inputs to `check` or `update`."""
        words = ["baseline-bot", verb]
        for name, value in vars(self).items():
            for item in filter(None, value if isinstance(value, list) else [value]):
                words += [f"--{name}"] if item is True else [f"--{name}", str(item)]
        return shlex.join([*words, "--partial"] if self.complete is False else words)


@dataclass(frozen=True)
class _Found:
    root: Path | None
    config: Config
    review: "Review | None"  # None unless the results are of one commit.
    judgement: Judgement
    sources: Sequence[str] = ()  # With `--latest`: the lines that say which runs were used.
    outdated: Sequence[Finding] = ()  # Their expected values changed in the checkout after the tested commit.
    unchecked: int = 0  # As in `LocalJudgement`.


def _find(inputs: Inputs) -> _Found:
    return _in_files(inputs) if inputs.repo is None else _in_ci(inputs, inputs.repo)


def _in_files(inputs: Inputs) -> _Found:
    if inputs.pr or inputs.sha or inputs.latest or not inputs.actual:
        raise Problem("give --actual and --expected, or --repo with --pr, --sha or --latest")
    judged = judge_files(
        inputs.actual,
        inputs.expected,
        inputs.flaky,
        inputs.platform,
        inputs.metric,
        inputs.complete,
        inputs.repeat,
    )
    for note in judged.notes:
        print(note, file=sys.stderr)
    return _Found(judged.root, judged.config, None, judged.judgement, unchecked=judged.unchecked)


def _in_ci(inputs: Inputs, repo: str) -> _Found:
    if [bool(inputs.pr), bool(inputs.sha), inputs.latest].count(True) != 1:
        raise Problem("--repo goes with either --pr or --sha, or with --latest")
    files = inputs.actual or inputs.repeat or inputs.expected or inputs.flaky
    if files or inputs.metric or inputs.complete is not None:
        raise Problem(
            "--actual, --repeat, --expected, --flaky, --metric, --complete and --partial "
            "are for local files, not for --repo"
        )
    if inputs.latest:
        return _on_trunk(repo)
    from bot.entry.cli.remote import review_remote
    from bot.report.pull import bases

    root, config, review, outdated = review_remote(repo, inputs.pr, inputs.sha)
    # An exit code cannot say "in progress" or "not tested", so both become gaps, which fail.
    silent = {s.run.workflow: "still running" for s in review.workflows if s.running}
    if not (silent or review.has_results):
        silent = {", ".join(config.workflows): f"no run has results for {review.head[:7]}"}
    silent |= {run.workflow: bases.NOT_TESTED for run, tested in review.code.items() if tested.unproven}
    gaps = [Gap(Job(name), Cause(Why.NOT_FED, diagnosis=words)) for name, words in silent.items()]
    judgement = replace(review.judgement, gaps=[*review.judgement.gaps, *gaps])
    return _Found(root, config, review, judgement, outdated=outdated)


def _on_trunk(repo: str) -> _Found:
    from bot.entry.cli.remote import latest_remote
    from bot.report.terminal.latest import source_lines

    root, config, latest = latest_remote(repo)
    judgement = latest.judgement
    if not judgement.results:
        cause = Cause(Why.NOT_FED, diagnosis="no recent run on the default branch has results")
        judgement = replace(judgement, gaps=[Gap(Job(", ".join(config.workflows)), cause)])
    return _Found(root, config, None, judgement, list(source_lines(latest)))


def _print_sources(found: _Found, form: str) -> None:
    if found.sources:
        print(*found.sources, "", sep="\n", file=sys.stdout if form == "text" else sys.stderr)


def _exit_code(judgement: Judgement, *, blocked: bool) -> int:
    for error in judgement.errors:
        print(f"error: {one_line(str(error), 1_000)}", file=sys.stderr)
    return 2 if judgement.errors else int(blocked)


def check(inputs: Inputs, form: str) -> int:
    if inputs.repo and inputs.platform:
        raise Problem("with --repo, each job's name gives its platform; --platform is for `update`")
    found = _find(inputs)
    _print_sources(found, form)
    judgement = found.judgement
    if inputs.expected and not any(baseline.table for baseline in judgement.baselines.values()):
        print(f"note: {inputs.expected} does not exist yet", file=sys.stderr)
    update_command = inputs.command("update")
    again = "" if inputs.repo else inputs.command("check")
    steps = [*terminal.unsettled(judgement, again, found.unchecked)]
    if inputs.complete is None and not inputs.repo:
        steps += terminal.absent_rows(judgement, update_command)
    for step in steps if form != "text" else ():
        print(f"note: {step}", file=sys.stderr)
    if form == "json":
        output.print_json(terminal.as_json(judgement))
    elif form == "markdown":
        from bot.report.pull import comment

        print(
            comment.render_report(found.review, local=True)
            if found.review
            else comment.render_files(judgement)
        )
    else:
        print(
            "\n".join(terminal.check_lines(judgement, update_command, steps, changes_only=bool(inputs.repo)))
        )
        for annotation in terminal.annotations(judgement) if output.is_in_actions() else ():
            output.print_command(annotation)
    return _exit_code(judgement, blocked=judgement.blocks)


def _without_outdated(found: _Found, selection: Selection) -> Judgement:
    """Leaves out the results that are older than the checkout's values, unless they are named."""
    outdated = [] if selection.models else found.outdated
    if outdated:
        print(terminal.older_than_checkout(outdated), file=sys.stderr)
    cells = {finding.cell for finding in outdated}
    return replace(found.judgement, findings=[f for f in found.judgement.findings if f.cell not in cells])


def update(inputs: Inputs, form: str, selection: Selection, *, dry_run: bool) -> int:
    if selection.remove and not selection.models:
        raise Problem("--remove needs the name of a model")
    if inputs.repo:
        # With local files, these two say how the files are read. CI's results are read by the config.
        if selection.remove and inputs.metric:
            raise Problem("--metric does not go with --remove, which deletes whole rows")
        selection = replace(selection, platform=inputs.platform, metrics=tuple(inputs.metric))
        inputs = replace(inputs, metric=[])
    elif inputs.complete is None:
        inputs = replace(inputs, complete=False)  # Rows are removed only on the user's word that all ran.
    found = _find(inputs)
    if found.root is None:
        raise Problem(f"run this in a checkout of {inputs.repo}: that is where it writes")
    if found.review and found.review.unproven:
        from bot.report.pull import bases

        raise Problem(bases.no_update(found.review))
    _print_sources(found, form)
    judgement = found.judgement
    keys = list(dict.fromkeys(result.feed.benchmark.key for result in judgement.results))
    models, excepted = (
        tuple(full_name(name, keys) for name in names) for names in (selection.models, selection.excepted)
    )
    selection = replace(selection, models=models, excepted=excepted)
    try:
        planned = plan_update(_without_outdated(found, selection), found.config.update, selection)
    except UnknownName as error:
        raise Problem(terminal.unknown_name(error)) from None
    if not dry_run:
        checkout.save(found.root, planned.files)
    if form == "json":
        output.print_json(terminal.as_json(judgement))
    elif form == "markdown":
        print(updates.account(planned, judgement))
    else:
        print("\n".join(terminal.update_lines(planned, judgement.gaps, dry_run=dry_run)))
        output.print_patch(render_patch(planned.files) if dry_run else "")
    return _exit_code(judgement, blocked=any(gap.blocks for gap in judgement.gaps))
