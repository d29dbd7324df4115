"""The manual's examples and the checked-in schemas, held against the models."""

import json
import re
import textwrap
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from bot.core.commands import COMMANDS
from bot.core.config.documents import load_document
from bot.core.config.project import Config, parse_config
from bot.core.flaky.lists import parse_flaky_file
from bot.presets import PRESETS
from docs.tables import with_tables
from tests.support.world import CONFIG, CONFIG_PATH, report

ROOT = Path(__file__).parents[3]
# Workflows, composite actions and Compose files.
FOREIGN = {"jobs", "runs", "services"}
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "benchmarks/README.md",
    *sorted(ROOT.glob("docs/*.md")),
]


def manual(name):
    return (ROOT / f"docs/{name}.md").read_text(encoding="utf-8")


def yaml(text):
    return load_document("example", text.encode())


def schema(name):
    return json.loads((ROOT / f"docs/schema/{name}.json").read_text())


def problems(name, document):
    return [error.message for error in Draft202012Validator(schema(name)).iter_errors(document)]


def examples():
    for page in PAGES:
        blocks = re.findall(r"(?ms)^ *```ya?ml\n(.*?)^ *```", page.read_text(encoding="utf-8"))
        for number, text in enumerate(map(textwrap.dedent, blocks), 1):
            if FOREIGN.isdisjoint(yaml(text)):
                yield pytest.param(text, id=f"{page.name}-{number}")
    for file in sorted(ROOT.glob("docs/examples/*.yml")):
        yield pytest.param(file.read_text(encoding="utf-8"), id=file.name)


@pytest.mark.parametrize("text", list(examples()))
def test_every_example_loads_and_fits_its_schema(text):
    document = yaml(text)
    if Config.model_fields.keys().isdisjoint(document):
        assert parse_flaky_file("example", text.encode())
        assert problems("flaky", document) == []
    else:
        whole = document if "version" in document else yaml(CONFIG) | document
        assert parse_config(json.dumps(whole).encode(), PRESETS).benchmarks
        assert problems("config", whole) == []


@pytest.mark.parametrize("name", ["config", "flaky"])
def test_every_key_is_documented(name):
    page = manual("configuration")
    in_tables = "".join(line for line in page.splitlines() if line.startswith("|"))
    documented = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", in_tables))))
    models = [schema(name), *schema(name)["$defs"].values()]
    assert {key for model in models for key in model.get("properties", ())} - documented == set()


def test_the_tables_of_keys_are_current():
    assert manual("configuration") == with_tables(manual("configuration")), "run: python -m docs.tables"


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_every_comment_command_and_option_is_documented(command):
    part = manual("commands").partition("## Command line")[0]
    wanted = [command.name, *(f"--{option.name}" for option in command.options)]
    assert [word for word in wanted if not re.search(rf"`{word}[ `]", part)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_the_install_page_leads_to_a_green_and_a_red_pull_request(shell, hub):
    page = manual("install")
    results = re.search(r"(?s)```csv\n(.*?)```", page)[1]
    shown = yaml(re.search(r"(?s)```yaml\n(version.*?)```", page)[1])

    def measure(place, text):
        run = place.start_run("benchmarks")
        job = run.add_job("bench")
        job.upload("results-1", {"results.csv": text})
        job.finish()
        run.finish()

    repo = hub.create_repo("acme/kernels", {"README.md": "Kernels"})
    measure(repo, results)
    shell.log_in(hub)
    assert shell("init --repo acme/kernels --action acme/baseline-bot@v1").code == 0
    assert yaml(shell.read(CONFIG_PATH)) == shown
    assert shell("doctor --repo acme/kernels").code == 0
    repo.commit("main", {CONFIG_PATH: shell.read(CONFIG_PATH)})

    first = repo.open_pull()
    measure(first, results)
    shell.handle(repo, "workflow_run")
    assert "no baselines yet" in report(first)
    first.say("@bot update-expected")
    shell.handle(repo, "issue_comment")
    assert first.check.conclusion == "success"
    first.merge()
    measure(repo, results)

    slower = repo.open_pull()
    measure(slower, results.replace("1.52", "4.56"))
    shell.handle(repo, "workflow_run")
    assert (slower.check.conclusion, "FAIL" in report(slower)) == ("failure", True)
    assert repo.runs[-1].attempt == 2


@pytest.mark.parametrize("name", ["config", "flaky"])
def test_the_checked_in_schemas_are_current(shell, name):
    Draft202012Validator.check_schema(schema(name))
    assert json.loads(shell(f"schema {name}").out) == schema(name), "run: python -m docs.tables"


@pytest.mark.parametrize(
    "text", ["version: 1\npreset: pytorch\n", *PRESETS.values()], ids=["short", *PRESETS]
)
def test_the_schema_accepts_presets(text):
    assert problems("config", yaml(text)) == []


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("config", CONFIG + "coment: changes\n", "'coment' was unexpected"),
        ("config", CONFIG.replace("better:", "beter:"), "'beter' was unexpected"),
        ("config", "version: 1\nworkflows: [a]\n", "'benchmarks' is a required property"),
        ("config", "preset: pytorch\n", "'version' is a required property"),
        ("flaky", "all: [{model: a, isue: b}]", "isue"),
    ],
)
def test_the_schemas_reject_mistakes(name, text, words):
    (problem,) = problems(name, yaml(text))
    assert words in problem
