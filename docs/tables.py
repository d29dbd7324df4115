"""Writes the tables of keys in configuration.md from the JSON Schemas, and the schemas from the models.

python -m docs.tables
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bot.core.setup.schemas import config_schema, flaky_schema

DOCS = Path(__file__).parent
PAGE = DOCS / "configuration.md"
TABLE = re.compile(r"(?s)<!-- keys: (\w+) -->\n.*?<!-- end -->")

Schema = dict[str, Any]


def with_tables(page: str) -> str:
    """The page with a new table under each `<!-- keys: MODEL -->`."""
    config, flaky = json.loads(config_schema()), json.loads(flaky_schema())
    config["required"] += config["then"]["required"]
    models = {"Config": config, **config["$defs"], **flaky["$defs"]}
    nested = {name: model for name, model in models.items() if name not in TABLE.findall(page)}

    def table(match: re.Match[str]) -> str:
        head = [f"<!-- keys: {match[1]} -->", "| Key | Default | Meaning |", "|---|---|---|"]
        return "\n".join([*head, *_rows(models[match[1]], nested), "<!-- end -->"])

    return TABLE.sub(table, page)


def _rows(model: Schema, nested: dict[str, Schema], prefix: str = "") -> Iterator[str]:
    """A row for each key, followed by those of its own keys, unless they have a table to themselves."""
    for key, field in model["properties"].items():
        default = "required" if key in model.get("required", ()) else _shown(field.get("default"))
        values = [value for each in field.get("anyOf", [field]) for value in each.get("enum", ())]
        choices = (
            f" One of {_shown(values)}." if any(f"`{v}`" not in field["description"] for v in values) else ""
        )
        inner = [
            nested[name] for name in re.findall(r'"#/\$defs/(\w+)"', json.dumps(field)) if name in nested
        ]
        yield f"| `{prefix}{key}` | {default} | {field['description']}{choices} |"
        if inner and (prefix, key) != ("overrides[].", "tolerance"):  # Those keys are under `tolerance`.
            step = "[]" if field.get("type") == "array" else ".NAME" * ("additionalProperties" in field)
            yield from _rows(inner[0], nested, f"{prefix}{key}{step}.")


def _shown(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    if value is None or isinstance(value, dict):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


if __name__ == "__main__":
    for name, text in (("config", config_schema()), ("flaky", flaky_schema())):
        (DOCS / f"schema/{name}.json").write_text(f"{text}\n", encoding="utf-8")
    PAGE.write_text(with_tables(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
