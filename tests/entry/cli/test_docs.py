"""The manual's examples and the checked-in schemas, held against the models."""

import json
import re
import textwrap
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from bot.core.config.documents import load_document
from bot.core.config.project import Config, parse_config
from bot.core.flaky.lists import parse_flaky_file
from bot.presets import PRESETS
from tests.support.world import CONFIG

ROOT = Path(__file__).parents[3]
# Workflows, composite actions and Compose files.
FOREIGN = {"jobs", "runs", "services"}


def yaml(text):
    return load_document("example", text.encode())


def schema(name):
    return json.loads((ROOT / f"docs/schema/{name}.json").read_text())


def problems(name, document):
    return [error.message for error in Draft202012Validator(schema(name)).iter_errors(document)]


def examples():
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        blocks = re.findall(r"(?ms)^ *```ya?ml\n(.*?)^ *```", page.read_text(encoding="utf-8"))
        for number, text in enumerate(map(textwrap.dedent, blocks), 1):
            if FOREIGN.isdisjoint(yaml(text)):
                yield pytest.param(text, id=f"{page.name}-{number}")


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
    page = (ROOT / "docs/configuration.md").read_text(encoding="utf-8")
    in_tables = "".join(line for line in page.splitlines() if line.startswith("|"))
    documented = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", in_tables))))
    models = [schema(name), *schema(name)["$defs"].values()]
    assert {key for model in models for key in model.get("properties", ())} - documented == set()


@pytest.mark.parametrize("name", ["config", "flaky"])
def test_the_checked_in_schemas_are_current(shell, name):
    Draft202012Validator.check_schema(schema(name))
    assert json.loads(shell(f"schema {name}").out) == schema(name), (
        f"run: baseline-bot schema {name} > docs/schema/{name}.json"
    )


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
