"""The command line. Each command imports its own code, so that `check` starts quickly."""

import gc
import io
import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Exit, Option
from typer.core import TyperCommand

from bot.core.errors import BadInput
from bot.entry.errors import Problem
from bot.entry.output import guard

app = typer.Typer(
    help="Compare benchmark results with committed CSV baselines, and keep them up to date.",
    epilog="Start with: baseline-bot demo",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


class Format(StrEnum):
    text = "text"
    markdown = "markdown"
    json = "json"


class Document(StrEnum):
    config = "config"
    flaky = "flaky"


def examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  baseline-bot {line}" for line in lines)


Actuals = Annotated[list[Path] | None, Option(metavar="CSV", help="Measured results. Repeat it for shards.")]
Repeats = Annotated[
    list[Path] | None, Option(metavar="FILE", help="Another measurement of the same rows. May be repeated.")
]
Expected = Annotated[Path | None, Option(metavar="CSV", help="The baseline. A floor needs none.")]
Flaky = Annotated[
    list[Path] | None, Option(metavar="FILE", help="An extra flaky list: YAML, or a checker script.")
]
Platform = Annotated[
    str | None, Option(metavar="P", help="The platform whose flaky list and tolerances apply.")
]
Metrics = Annotated[list[str] | None, Option(metavar="M", help="Only this metric. May be repeated.")]
Complete = Annotated[
    bool | None,
    Option(
        "--complete/--partial",
        help="Whether these are all the results, so that an absent row fails. "
        "`check` takes them to be, unless the config's jobs have shards or the files are PyTorch's.",
    ),
]
Source = Annotated[str | None, Option(metavar="O/R", help="Take the results from this repository's CI.")]
PullNumber = Annotated[int | None, Option(metavar="N", min=1, help="With --repo: the pull request.")]
Sha = Annotated[str | None, Option(metavar="S", help="With --repo: the commit.")]
Latest = Annotated[
    bool, Option("--latest", help="With --repo: each baseline's newest result on the default branch.")
]
Form = Annotated[Format, Option("--format", help="How to print the findings.")]
Repository = Annotated[str, Option(metavar="O/R", help="The repository, as OWNER/NAME.")]
Remote = Annotated[str | None, Option(metavar="O/R", help="By default, the checkout's git remote.")]
EnvFile = Annotated[
    Path | None, Option(exists=True, dir_okay=False, help="Settings, as `register` writes them.")
]
DryRun = Annotated[bool, Option("--dry-run", help="Print what would change, and change nothing.")]


def _start_quickly() -> None:
    """Cuts start-up time, for commands that take about a second and spend most of it importing."""
    gc.disable()  # Imports and tables make many objects, and almost no cycles.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start a thread for each core.


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"baseline-bot {version('baseline-bot')}")
        raise Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command(epilog=examples("demo"))
def demo() -> None:
    """Show the bot at work on a simulated GitHub. It needs no account."""
    from bot.entry.cli.demo import play

    play()


@app.command(
    epilog=examples(
        "check --actual results.csv --expected expected/cuda/timm.csv",
        "check --actual first.csv --repeat second.csv --expected expected/h100.csv",
        "check --repo pytorch/pytorch --pr 154973 --format json",
    )
)
def check(
    actual: Actuals = None,
    repeat: Repeats = None,
    expected: Expected = None,
    flaky: Flaky = None,
    platform: Platform = None,
    metric: Metrics = None,
    complete: Complete = None,
    repo: Source = None,
    pr: PullNumber = None,
    sha: Sha = None,
    latest: Latest = False,
    form: Form = Format.text,
) -> None:
    """Compare results with baselines. Exits 0 if nothing blocks, 1 if something does, 2 for bad input."""
    _start_quickly()
    from bot.entry.cli import comparing

    inputs = comparing.Inputs.among(locals())
    raise Exit(comparing.check(inputs, form))


class _ExceptTakesMany(TyperCommand):
    """Reads `--except A B` as a comment does. Typer would read it as "only B", the opposite."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelled, option = [], ""
        for before, word in zip(["", *args], args, strict=False):
            if word.startswith("-"):
                option = word.partition("=")[0]
            elif option == "--except" and before != option:
                spelled.append(option)
            spelled.append(word)
        return super().parse_args(ctx, spelled)


@app.command(
    cls=_ExceptTakesMany,
    epilog=examples(
        "update --actual shard1.csv --actual shard2.csv --expected expected/cuda/timm.csv",
        "update --repo pytorch/pytorch --pr 154973 vision_maskrcnn",
        "update --repo pytorch/pytorch --pr 154973 --metric graph_breaks --except hf_T5 sam",
        "update --repo pytorch/pytorch --latest",
    ),
)
def update(
    models: Annotated[list[str] | None, Argument(metavar="[MODEL]...", help="Only these models.")] = None,
    excepted: Annotated[
        list[str] | None, Option("--except", metavar="MODEL...", help="Leave out these models.")
    ] = None,
    actual: Actuals = None,
    repeat: Repeats = None,
    expected: Expected = None,
    flaky: Flaky = None,
    platform: Platform = None,
    metric: Metrics = None,
    complete: Complete = None,
    repo: Source = None,
    pr: PullNumber = None,
    sha: Sha = None,
    latest: Latest = False,
    form: Form = Format.text,
    with_trunk: Annotated[bool, Option("--all", help="Also record changes that trunk has too.")] = False,
    remove: Annotated[
        bool, Option("--remove", help="Delete the rows of named models that are gone.")
    ] = False,
    dry_run: DryRun = False,
) -> None:
    """Record the results in the baselines, in place. Exits 1 if results are missing, 2 for bad input."""
    _start_quickly()
    from bot.core.update.plan import Selection
    from bot.entry.cli import comparing

    inputs = comparing.Inputs.among(locals())
    selection = Selection(
        tuple(models or ()), with_trunk=with_trunk, remove=remove, excepted=tuple(excepted or ())
    )
    raise Exit(comparing.update(inputs, form, selection, dry_run=dry_run))


@app.command(
    epilog=examples(
        "calibrate --expected expected/h100.csv runs/*.csv",
        "calibrate --expected expected/h100.csv dev/bench/data.js",
        "calibrate --repo acme/kernels",
    )
)
def calibrate(
    runs: Annotated[
        list[Path] | None,
        Argument(
            metavar="[RUN]...",
            help="One result file for each run, oldest first; or one CSV or data.js with all runs.",
        ),
    ] = None,
    expected: Annotated[
        Path | None, Option(metavar="CSV", help="The baseline; it is created if need be.")
    ] = None,
    repo: Annotated[
        str | None, Option(metavar="O/R", help="Take the runs from this repository's default branch.")
    ] = None,
    platform: Annotated[str | None, Option(metavar="P", help="The platform whose overrides apply.")] = None,
    suite: Annotated[str | None, Option(metavar="NAME", help="The suite, if data.js has several.")] = None,
    dry_run: DryRun = False,
) -> None:
    """Learn each row's value and tolerance from several runs, for `tolerance: auto`."""
    _start_quickly()
    from bot.entry.cli.calibrate import run_calibrate

    run_calibrate(runs or [], expected, repo, platform, suite=suite, dry_run=dry_run)


@app.command(epilog=examples("init", "init --repo acme/kernels --workflow benchmarks --force"))
def init(
    repo: Remote = None,
    workflow: Annotated[
        str | None, Option(metavar="NAME", help="The benchmark workflow; by default one that uploads CSVs.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace the config that is there.")] = False,
    action: Annotated[
        str | None,
        Option(metavar="OWNER/NAME@REF", help="Your copy of baseline-bot, for the workflows."),
    ] = None,
    server: Annotated[bool, Option("--server", help="The bot runs as a server: write no workflows.")] = False,
) -> None:
    """Write a config and the bot's workflow files, inferred from the checkout and the latest run."""
    from bot.entry.cli.init import write_config

    raise Exit(write_config(repo, workflow, action, force=force, for_server=server))


@app.command(epilog=examples("doctor --repo acme/kernels", "doctor --env-file baseline-bot.env"))
def doctor(
    repo: Remote = None,
    env_file: EnvFile = None,
) -> None:
    """Try the checkout's config on the latest run. It writes nothing, and exits 1 on a problem."""
    from bot.entry.cli.doctor import examine

    raise Exit(examine(repo, env_file))


@app.command(epilog=examples("schema > .github/baseline-bot.schema.json", "schema flaky"))
def schema(of: Annotated[Document, Argument(help="The file to describe.")] = Document.config) -> None:
    """Print a JSON Schema, for editors."""
    from bot.core.setup.schemas import config_schema, flaky_schema

    print(config_schema() if of is Document.config else flaky_schema())


@app.command(epilog=examples("serve --host 0.0.0.0 --env-file baseline-bot.env"))
def serve(
    host: Annotated[str, Option(metavar="H", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="P", min=0, max=65535, help="The port to listen on.")] = 8000,
    env_file: EnvFile = None,
) -> None:
    """Receive GitHub's webhooks. The routes are POST /webhook, GET /healthz and GET /metrics."""
    from bot.entry.server.serve import run
    from bot.entry.settings import read_settings

    run(read_settings(env_file), host, port)


@app.command(epilog=examples("sweep --repo acme/kernels --dry-run"))
def sweep(repo: Repository, env_file: EnvFile = None, dry_run: DryRun = False) -> None:
    """Do the nightly pass over the default branch now. Exits 1 if it has no results or cannot propose."""
    from bot.entry.cli.remote import run_sweep

    text, is_done = run_sweep(repo, env_file, dry_run=dry_run)
    print(text)
    raise Exit(0 if is_done else 1)


@app.command(
    epilog=examples(
        "history --repo acme/kernels --out history.html",
        "history --repo acme/kernels --out history.html --env-file baseline-bot.env",
    )
)
def history(
    repo: Repository,
    out: Annotated[Path, Option(metavar="FILE", dir_okay=False, help="The HTML file to write.")],
    runs: Annotated[int, Option(metavar="N", min=1, help="How many of each workflow's newest runs.")] = 100,
    env_file: EnvFile = None,
) -> None:
    """Draw the default branch's results as one page, from the server's history or else from artifacts."""
    _start_quickly()
    from bot.entry.cli.history import write_history

    print(write_history(repo, out, runs, env_file))


@app.command(epilog=examples("handle    # as a step, with GITHUB_TOKEN in its env"))
def handle() -> None:
    """Handle the one event of a GitHub Actions job. It needs no server. Exits 1 if the work failed."""
    from bot.entry.action import handle_event

    raise Exit(handle_event())


@app.command(epilog=examples("register --url https://bot.example.com --org acme"))
def register(
    url: Annotated[str, Option("--url", metavar="URL", help="The server's public address.")],
    org: Annotated[
        str | None, Option(metavar="O", help="The organization to own the App; by default you do.")
    ] = None,
    name: Annotated[str | None, Option(metavar="N", help="The App's name, unique on GitHub.")] = None,
    output: Annotated[
        Path, Option(metavar="FILE", dir_okay=False, help="Where to write the App's settings.")
    ] = Path("baseline-bot.env"),
    no_browser: Annotated[
        bool, Option("--no-browser", help="Print the address to visit instead of opening it.")
    ] = False,
) -> None:
    """Create the GitHub App that `serve` acts as. Its settings go to a file that only you can read."""
    from bot.entry.cli.register import register

    register(url, org, name, output, not no_browser)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows, or a Latin-1 locale, cannot encode the report's symbols.
        sys.stdout.reconfigure(errors="replace")
    guard()
    try:
        app(prog_name="baseline-bot")
    except (Problem, BadInput) as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    finally:
        gc.freeze()  # Skips the garbage collection at exit.


def _fail(message: str) -> None:
    print("error:", "".join(char if char.isprintable() else " " for char in message), file=sys.stderr)
    sys.exit(2)
