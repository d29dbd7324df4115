"""Reads YAML within size limits, and validates it with errors that name the wrong key."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.scanner import Scanner, ScannerError

from bot.core.errors import BadInput, text_of
from bot.core.spelling import nearest

MAX_DOCUMENT_BYTES = 256 * 2**10
MAX_VALUES = 50_000
MAX_CHARACTERS = 4 * MAX_DOCUMENT_BYTES
MAX_OPEN_BRACKETS = 20

Model = TypeVar("Model", bound=BaseModel)


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True)


class _ShallowScanner(Scanner):
    """The scanner goes through all open brackets for each token, so their number must be bounded."""

    def fetch_flow_collection_start(self, *args: Any, **kwargs: Any) -> None:
        if self.flow_level >= MAX_OPEN_BRACKETS:
            problem = f"it is nested too deeply, past the limit of {MAX_OPEN_BRACKETS} open brackets"
            raise ScannerError(problem=problem, problem_mark=self.reader.get_mark())
        super().fetch_flow_collection_start(*args, **kwargs)


def load_document(file: str, data: bytes, *, as_text: bool = False) -> Any:
    """The document's value. With `as_text` every scalar is a string, so `007` stays `007`."""
    text = text_of(file, data, MAX_DOCUMENT_BYTES)
    yaml = YAML(typ="base" if as_text else "safe", pure=True)
    yaml.Scanner = _ShallowScanner
    try:
        root = yaml.compose(text)
        if root is None:
            return None
        if _expanded_size(root, lambda _: 1, {}) > MAX_VALUES:
            raise BadInput(file, f"its aliases expand to more than the limit of {MAX_VALUES:,} values")
        if _expanded_size(root, _characters, {}) > MAX_CHARACTERS:
            raise BadInput(
                file, f"its aliases expand to more than the limit of {MAX_CHARACTERS:,} characters"
            )
        return yaml.constructor.construct_document(root)
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        raise BadInput(file, f"is not valid YAML: {error.problem}", mark and mark.line + 1) from None
    except RecursionError:
        raise BadInput(file, "is nested too deeply, or an alias contains itself") from None
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError, ArithmeticError) as error:
        # The parser lets built-in errors through for a wrong tag, escape or directive.
        problem = str(error).partition("\n")[0]
        raise BadInput(file, f"is not valid YAML: {problem}") from None


def _characters(node: Node) -> int:
    return len(node.value) if isinstance(node, ScalarNode) else 0


def _expanded_size(node: Node, size: Callable[[Node], int], known: dict[int, int]) -> int:
    if id(node) not in known:
        children = []
        if isinstance(node, SequenceNode):
            children = node.value
        elif isinstance(node, MappingNode):
            children = [part for pair in node.value for part in pair]
        known[id(node)] = size(node) + sum(_expanded_size(child, size, known) for child in children)
    return known[id(node)]


def validate(file: str, model: type[Model], value: object) -> Model:
    """The value as an instance of the model. Raises BadInput with a message that names the wrong key."""
    try:
        return model.model_validate(value)
    except ValidationError as error:
        # A mistyped key also causes "missing key" and "empty list" errors. Report only the typo.
        problems = error.errors()
        worst = [p for p in problems if p["type"] == "extra_forbidden"] or problems[:1]
        raise BadInput(file, "; ".join(_describe(model, problem) for problem in worst[:5])) from None


def _describe(model: type[BaseModel], problem: ErrorDetails) -> str:
    location = problem["loc"]
    if problem["type"] == "extra_forbidden":
        *parents, key = location
        inside = f" in {_dotted(parents)}" if parents else ""
        guess = nearest(str(key), _model_at(model, parents).model_fields, cutoff=0)
        return f"unknown key '{key}'{inside} (the nearest valid key is '{guess}')"
    if problem["type"] == "missing":
        return f"the key '{_dotted(list(location))}' is missing"
    message = problem["msg"].removeprefix("Value error, ").replace("a valid tuple", "a list")
    if problem["type"] in ("model_type", "dict_type"):
        message = "should hold keys and values"
    return f"{_dotted(list(location))}: {message}" if location else message


def _dotted(location: list[str | int]) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")


def _model_at(model: type[BaseModel], location: list[str | int]) -> type[BaseModel]:
    model = next(_models_in(model.model_fields["root"].annotation)) if "root" in model.model_fields else model
    for part in location:
        if isinstance(part, str) and part in model.model_fields:
            model = next(_models_in(model.model_fields[part].annotation), model)
    return model


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
