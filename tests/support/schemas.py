"""Holds recorded requests against GitHub's own API descriptions, so the stand-in cannot vouch for itself."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

import graphql
import pytest
from graphql.execution import get_variable_values
from openapi_schema_validator import OAS30Validator

from bot.sandbox import Request

DATA_VARIABLE = "BASELINE_BOT_TEST_DATA"
SLASHED_PARAMETERS = {"basehead", "branch", "path", "ref"}

Json = dict[str, Any]


def data_dir() -> Path:
    """The folder of outside data. Skips the calling test if there is none."""
    if not os.environ.get(DATA_VARIABLE):
        pytest.skip(f"{DATA_VARIABLE} is not set to the folder that holds GitHub's schemas")
    return Path(os.environ[DATA_VARIABLE])


class RequestValidator:
    """Cheap to make: each description is loaded once in a process, when it is first needed."""

    def __init__(self, data_dir: str | Path) -> None:
        self._folder = Path(data_dir) / "github"

    def problems(self, requests: Iterable[Request]) -> list[str]:
        found = (
            f"{request.method} {request.path}: {problem}"
            for request in list(requests)
            if request.host == "api"
            for problem in self._problems(request)
        )
        return list(dict.fromkeys(found))

    def _problems(self, request: Request) -> Iterable[str]:
        try:
            body = json.loads(request.body or b"null")
        except ValueError:
            return ["the body is not JSON"]
        if (request.method, request.path) == ("POST", "/graphql"):
            return _graphql_problems(self._folder / "github.graphql", body or {})
        query = tuple((name, _shape(value)) for name, value in request.query.items())
        return _rest_problems(self._folder, request.method, _shape(request.path), query, request.body)


def _shape(text: str) -> str:
    """Make SHAs and long ids alike, so that requests which differ only in them are checked once."""
    return re.sub(r"\b\d{10,12}\b", "1" * 11, re.sub(r"\b[0-9a-f]{40}\b", "a" * 40, text))


class Description:
    """One of GitHub's OpenAPI files."""

    def __init__(self, file: Path) -> None:
        # GitHub's discriminators choose among unnamed schemas, which the validator cannot follow.
        # The `oneOf` beside each says the same.
        self.document: Json = json.loads(
            file.read_bytes(),
            object_hook=lambda node: {k: v for k, v in node.items() if k != "discriminator"},
        )
        self._validator = OAS30Validator(self.document)

    def resolve(self, node: Json) -> Json:
        while "$ref" in node:
            _, section, kind, name = node["$ref"].split("/")
            node = self.document[section][kind][name]
        return node

    def variants(self, schema: Json) -> Iterator[Json]:
        """A schema, and all those that it is composed of."""
        schema = self.resolve(schema)
        yield schema
        for keyword in ("allOf", "anyOf", "oneOf"):
            for part in schema.get(keyword, []):
                yield from self.variants(part)

    def errors(self, schema: Json, value: object) -> list[str]:
        errors = self._validator.evolve(schema=schema).iter_errors(value)
        return [f"{error.json_path}: {error.message[-200:]}" for error in errors]

    def operation(self, method: str, path: str) -> tuple[Json, dict[str, str]] | None:
        """The operation that a request reaches, and the values of its path parameters."""
        path = re.sub(r"^/repositories/\d+", "/repos/owner/repo", path)
        for pattern, operations in self._paths:
            if method.lower() in operations and (match := pattern.fullmatch(path)):
                return operations[method.lower()], match.groupdict()
        return None

    @cached_property
    def _paths(self) -> list[tuple[re.Pattern[str], Json]]:
        def group(match: re.Match[str]) -> str:
            return f"(?P<{match[1]}>{'.*' if match[1] in SLASHED_PARAMETERS else '[^/]+'})"

        # The most literal first: `commits/{ref}` would swallow `commits/{ref}/check-runs`.
        paths = sorted(self.document["paths"].items(), key=lambda item: -len(re.sub(r"{\w+}", "", item[0])))
        return [(re.compile(re.sub(r"{(\w+)}", group, path)), operations) for path, operations in paths]


@cache
def description(file: Path) -> Description:
    return Description(file)


@lru_cache(maxsize=4096)
def _rest_problems(
    folder: Path, method: str, path: str, query: tuple[tuple[str, str], ...], body: bytes
) -> tuple[str, ...]:
    api = description(folder / "github-rest.openapi.json")
    reached = api.operation(method, path)
    if reached is None:
        return ("no such operation",)
    operation, arguments = reached
    return (
        *_parameter_problems(api, operation, "path", arguments),
        *_parameter_problems(api, operation, "query", dict(query)),
        *_body_problems(api, operation, json.loads(body or b"null")),
    )


def _parameter_problems(
    api: Description, operation: Json, place: str, given: dict[str, str]
) -> Iterator[str]:
    declared = {
        each["name"]: each
        for each in map(api.resolve, operation.get("parameters", []))
        if each["in"] == place
    }
    for name, parameter in declared.items():
        if parameter.get("required") and name not in given:
            yield f"missing {place} parameter {name}"
    for name, text in given.items():
        if name not in declared:
            yield f"unknown {place} parameter {name}"
            continue
        schema = api.resolve(declared[name]["schema"])
        # A URL carries only text; the schema speaks of the value that it spells.
        typed = schema.get("type") in ("integer", "boolean") and re.fullmatch(r"0|[1-9]\d*|true|false", text)
        yield from (f"{name}: {error}" for error in api.errors(schema, json.loads(text) if typed else text))


def _body_problems(api: Description, operation: Json, body: object) -> Iterator[str]:
    declared = operation.get("requestBody")
    if declared is None:
        if body:
            yield "takes no body"
    elif body is None:
        if declared.get("required"):
            yield "needs a body"
    else:
        schema = declared["content"]["application/json"]["schema"]
        yield from api.errors(schema, body)
        if isinstance(body, dict):
            # GitHub ignores a misspelt field, so nothing else would notice one.
            known = {name for variant in api.variants(schema) for name in variant.get("properties", {})}
            yield from (f"unknown body field {name}" for name in sorted(body.keys() - known))


@cache
def _graphql_schema(file: Path) -> graphql.GraphQLSchema:
    # Descriptions are most of the file, and play no part in a check.
    text = re.sub(r'(?s)""".*?"""', "", file.read_text(encoding="utf-8"))
    return graphql.build_schema(text, assume_valid=True, no_location=True)


@lru_cache(maxsize=1024)
def _graphql_document(file: Path, query: str) -> tuple[list[graphql.GraphQLError], list[Any]]:
    """A document's errors, and the variables that it declares."""
    try:
        document = graphql.parse(query)
    except graphql.GraphQLError as error:
        return [error], []
    operation = graphql.get_operation_ast(document)
    variables = list(operation.variable_definitions or ()) if operation else []
    return graphql.validate(_graphql_schema(file), document), variables


def _graphql_problems(file: Path, body: Json) -> list[str]:
    errors, variables = _graphql_document(file, _shape(body.get("query", "")))
    if not errors:
        coerced = get_variable_values(_graphql_schema(file), variables, body.get("variables") or {})
        errors = coerced if isinstance(coerced, list) else []
    return [error.message for error in errors]
