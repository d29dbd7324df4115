"""`check` and `update`: their options, their output and their exit codes."""

import os
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from bot.core.assessment import Assessment
from bot.core.config import Config
from bot.core.update import Request, UnknownName, plan_update
from bot.entry import checkout
from bot.entry.errors import Problem
from bot.entry.local import judge_files
from bot.report import comment, terminal, updates
from bot.report.patch import render_patch


@dataclass(frozen=True)
class Inputs:
    actual: list[Path]
    expected: Path | None
    flaky: list[Path]
    platform: str | None
    metric: list[str]
    complete: bool
    repo: str | None
    pr: int | None
    sha: str | None

    def update_command(self) -> str:
        words = ["baseline-bot", "update"]
        for name, value in vars(self).items():
            for item in filter(None, value if isinstance(value, list) else [value]):
                words += [f"--{name}"] if item is True else [f"--{name}", str(item)]
        return shlex.join(words)


def _assess(inputs: Inputs) -> tuple[Path | None, Config, Assessment]:
    if inputs.repo is None:
        if inputs.pr or inputs.sha or not (inputs.actual and inputs.expected):
            raise Problem("give --actual and --expected, or --repo with --pr or --sha")
        judged = judge_files(
            inputs.actual, inputs.expected, inputs.flaky, inputs.platform, inputs.metric, inputs.complete
        )
        if not inputs.expected.exists():
            print(f"note: {inputs.expected} does not exist yet", file=sys.stderr)
        return judged.root, judged.config, Assessment("", judged.judgement)
    if bool(inputs.pr) == bool(inputs.sha):
        raise Problem("--repo goes with either --pr or --sha")
    if inputs.actual or inputs.expected or inputs.flaky or inputs.metric or inputs.complete:
        raise Problem(
            "--actual, --expected, --flaky, --metric and --complete are for local files, not for --repo"
        )
    from bot.entry.remote import assess_remote  # Local files must not pay for GitHub's client.

    root = checkout.root_of(Path.cwd())
    config, assessment = assess_remote(inputs.repo, inputs.pr, inputs.sha, root)
    if not assessment.has_results:
        print(f"NO_RESULT: no watched run has results for {assessment.head[:7]}", file=sys.stderr)
    elif assessment.running:
        print("NO_RESULT: the benchmarks are still running, so these results are not all", file=sys.stderr)
    return root, config, assessment


def _exit_code(inputs: Inputs, assessment: Assessment, *, blocked: bool) -> int:
    for error in assessment.judgement.errors:
        print(f"error: {error}", file=sys.stderr)
    unfinished = inputs.repo is not None and (assessment.running or not assessment.has_results)
    return 2 if assessment.judgement.errors else int(blocked or unfinished)


def check(inputs: Inputs, form: str) -> int:
    if inputs.repo and inputs.platform:
        raise Problem("with --repo, each job's name gives its platform; --platform is for `update`")
    _, _, assessment = _assess(inputs)
    judgement = assessment.judgement
    if form == "json":
        print(terminal.as_json(judgement))
    elif form == "markdown":
        print(comment.render_report(assessment, local=True))
    elif inputs.repo is None or assessment.has_results:
        print(
            "\n".join(
                terminal.check_lines(judgement, inputs.update_command(), changes_only=bool(inputs.repo))
            )
        )
    if form == "text" and os.environ.get("GITHUB_ACTIONS") == "true":
        sys.stdout.writelines(f"{line}\n" for line in terminal.annotations(judgement))
    return _exit_code(inputs, assessment, blocked=judgement.blocks)


def update(
    inputs: Inputs, form: str, models: list[str], *, with_trunk: bool, remove: bool, dry_run: bool
) -> int:
    if remove and not models:
        raise Problem("--remove needs the name of a model")
    root, config, assessment = _assess(inputs)
    if root is None:
        raise Problem("run this in a checkout of the repository: that is where it writes")
    judgement = assessment.judgement
    request = Request(tuple(models), inputs.platform if inputs.repo else None, with_trunk, remove)
    try:
        planned = plan_update(judgement, config.update, request)
    except UnknownName as error:
        raise Problem(terminal.unknown_name(error)) from None
    if not dry_run:
        checkout.save(root, planned.files)
    if form == "json":
        print(terminal.as_json(judgement))
    elif form == "markdown":
        print(updates.account(planned, judgement))
    else:
        print("\n".join(terminal.update_lines(planned, judgement.gaps, dry_run=dry_run)))
        print(render_patch(planned.files) if dry_run else "", end="")
    return _exit_code(inputs, assessment, blocked=any(not gap.unstable for gap in judgement.gaps))
