"""JSON Schemas for editors, made from the models that read the files."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from bot.core.config.project import Config
from bot.core.flaky.lists import FlakyFile


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False  # It would only repeat the key.


def config_schema() -> str:
    """The JSON Schema of the config file."""
    schema = Config.model_json_schema(schema_generator=_Generator)
    # A preset can supply required keys, and an editor sees only the file.
    schema["if"] = {"not": {"required": ["preset"], "properties": {"preset": {"type": "string"}}}}
    schema["then"] = {"required": [key for key in schema["required"] if key != "version"]}
    schema["required"] = ["version"]
    schema["properties"]["vars"]["additionalProperties"] = {"type": ["string", "number"]}
    return _text(schema)


def flaky_schema() -> str:
    """The JSON Schema of the YAML flaky file."""
    schema = FlakyFile.model_json_schema(schema_generator=_Generator)
    return _text(schema | {"type": ["object", "null"]})


def _text(schema: dict[str, Any]) -> str:
    return json.dumps({"$schema": _Generator.schema_dialect, **schema}, indent=2)
