"""`doctor`: the checkout's config, tried on the latest runs."""

from dataclasses import replace
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from bot.core.config.project import CONFIG_PATH
from bot.core.errors import BadInput
from bot.core.setup.doctor import Level
from bot.entry.cli import checkout
from bot.entry.cli.remote import connected, tracked_files
from bot.entry.errors import Problem
from bot.flows.setup.doctor import run_doctor
from bot.report.setup import doctor as words

_STYLES = {Level.OK: "green", Level.NOTE: "yellow", Level.PROBLEM: "red"}
# The width for a log or a pipe, where long names should not wrap.
_UNFOLDED = 1_000


def examine(repo: str | None, env_file: Path | None) -> int:
    root = checkout.root_of(Path.cwd()) or Path.cwd()
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _UNFOLDED
    try:
        config = checkout.own_config(root)
    except BadInput as error:
        return _conclude(console, [words.Remark(Level.PROBLEM, str(error))])
    if config is None:
        raise Problem(f"this checkout has no {CONFIG_PATH}; `baseline-bot init` writes one")
    name = repo or next(iter(checkout.remotes(root)), None)
    if name is None:
        raise Problem("this checkout has no GitHub remote; name the repository with --repo")
    with connected(name, env_file) as context:
        report = run_doctor(context.under(config), tracked_files(root, config))
    report = replace(report, csv_paths=checkout.csv_paths(root))
    for tried in filter(None, report.tried.values()):
        console.print(words.heading(tried), soft_wrap=True)
        table = Table(*(Column(title, overflow="fold") for title in words.COLUMNS), box=box.SIMPLE_HEAD)
        for trace in tried.traces:
            table.add_row(*words.row(trace, report))
        console.print(table if tried.traces else "")
    return _conclude(console, words.remarks(report))


def _conclude(console: Console, remarks: list[words.Remark]) -> int:
    for remark in remarks:
        label, text = words.lines_of(remark)
        console.print(Text(label, _STYLES[remark.level]), Text(text), soft_wrap=True)
    problems = sum(remark.level is Level.PROBLEM for remark in remarks)
    console.print(f"\n{words.closing(problems)}")
    return int(problems > 0)
