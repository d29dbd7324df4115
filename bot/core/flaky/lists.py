"""Flaky lists: which models may change without blocking, and where."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Annotated

from pydantic import BeforeValidator, ConfigDict, Field, RootModel, field_validator

from bot.core.config.benchmarks import Names
from bot.core.config.documents import MAX_DOCUMENT_BYTES, Strict, load_document, validate
from bot.core.config.globs import matches_glob
from bot.core.config.project import FlakyScript, FlakySettings
from bot.core.errors import BadInput, text_of
from bot.core.tables.numbers import parse_number
from bot.core.tables.reader import BOM, Key, names_of

EVERY_PLATFORM = "all"

_Values = Annotated[
    Names, BeforeValidator(lambda values: values, json_schema_input_type=str | float | list[str | float])
]


class FlakyModel(Strict):
    """A model with the scope in which it is flaky."""

    model: str = Field(min_length=1, description="The model's exact name.")
    metrics: Names = Field((), description="Only these metrics; by default all.")
    values: _Values | None = Field(None, description="Only these statuses or numbers; by default any.")
    baselines: Names = Field((), description="Only baselines whose path ends with one of these globs.")
    may_be_absent: bool = Field(False, description="Also excuse the model when it has no row.")
    issue: str | None = Field(None, description="Where the flake is tracked.")

    @field_validator("model")
    @classmethod
    def _is_a_name(cls, model: str) -> str:
        if model == "*":
            raise ValueError(
                "'*' matches nothing, because a model is listed by its exact name. "
                "For a metric that should be shown and never block, set `blocks: false` in the config"
            )
        return model


_Item = Annotated[
    FlakyModel,
    BeforeValidator(
        lambda item: {"model": item} if isinstance(item, str) else item,
        json_schema_input_type=str | FlakyModel,
    ),
]
_Items = Annotated[
    tuple[_Item, ...], BeforeValidator(lambda items: items or (), json_schema_input_type=list[_Item] | None)
]


class FlakyFile(RootModel[dict[str, _Items]]):
    """`.github/baseline-flaky.yml`: models by platform; `all` is every platform."""

    model_config = ConfigDict(defer_build=True)


@dataclass(frozen=True)
class FlakyEntry:
    """One model's entry in a flaky list. Empty `metrics` or `baselines` means all of them."""

    platform: str
    model: str
    metrics: tuple[str, ...] = ()
    baselines: tuple[str, ...] = ()
    may_be_absent: bool = False
    issue: str | None = None
    file: str = ""
    values: tuple[str, ...] | None = None  # None excuses any value.

    def covers_baseline(self, path: str) -> bool:
        """Whether the entry applies to this baseline. Globs match the path's end; `.csv` is optional."""
        names = f"/{path}", f"/{path.removesuffix('.csv')}"
        return not self.baselines or any(
            matches_glob(name, f"*/{glob}") for name in names for glob in self.baselines
        )

    def covers_metric(self, metric: str) -> bool:
        """Whether the entry applies to this metric, given in folded case."""
        return not self.metrics or metric in map(str.casefold, self.metrics)

    def covers(self, platform: str, baseline: str) -> bool:
        """Whether the entry applies to this platform and baseline."""
        return self.platform in (EVERY_PLATFORM, platform) and self.covers_baseline(baseline)


class Allowance:
    """What all of a model's entries together excuse for one metric. It is computed once, for speed."""

    def __init__(self, entries: Sequence[FlakyEntry], metric: str) -> None:
        own = [entry for entry in entries if entry.covers_metric(metric)]
        self.is_listed = bool(own)
        # A missing row lacks every metric, so it does not matter which metrics the entry names.
        self.may_be_absent = any(entry.may_be_absent for entry in entries)
        self.may_be_blank = any(entry.may_be_absent for entry in own)
        self.any_value = any(entry.values is None for entry in own)
        self.values = {value for entry in own for value in entry.values or ()}
        self.numbers = {number for number in map(parse_number, self.values) if number is not None}
        self.extremes: list[Decimal] = [min(self.numbers), max(self.numbers)] if self.numbers else []


class FlakyList:
    """The entries of all flaky lists, indexed by model."""

    def __init__(self, entries: Iterable[FlakyEntry] = ()) -> None:
        self.entries = tuple(dict.fromkeys(entries))
        self._by_model: dict[str, list[FlakyEntry]] = defaultdict(list)
        self._allowances: dict[tuple[str, str, str, str], Allowance] = {}
        for entry in self.entries:
            self._by_model[entry.model].append(entry)

    def of_model(self, model: str) -> Sequence[FlakyEntry]:
        """The entries with exactly this model name."""
        return self._by_model.get(model, ())

    def lists(self, key: Key) -> bool:
        """Whether any entry names this row, on any platform."""
        return not self._by_model.keys().isdisjoint(names_of(key))

    def entries_for(self, key: Key, platform: str, baseline: str) -> list[FlakyEntry]:
        """The entries that apply to this row on this platform and baseline."""
        listed = (entry for name in names_of(key) for entry in self.of_model(name))
        return [entry for entry in listed if entry.covers(platform, baseline)]

    def allowance(self, model: str, platform: str, baseline: str, metric: str) -> Allowance:
        """What the entries for this name allow the metric there."""
        scope = model, platform, baseline, metric
        if scope not in self._allowances:
            entries = [entry for entry in self.of_model(model) if entry.covers(platform, baseline)]
            self._allowances[scope] = Allowance(entries, metric)
        return self._allowances[scope]


def load_flaky(settings: FlakySettings, files: Mapping[str, bytes]) -> tuple[FlakyList, list[BadInput]]:
    """Every list that can be read, and what is wrong with the others."""
    entries: list[FlakyEntry] = []
    errors = []
    for path, script in [(settings.file, None), *((script.path, script) for script in settings.scripts)]:
        try:
            if path in files:
                entries += (
                    parse_script(script, files[path]) if script else parse_flaky_file(path, files[path])
                )
        except BadInput as error:
            errors.append(error)
    return FlakyList(entries), errors


@lru_cache(maxsize=64)
def parse_flaky_file(path: str, data: bytes) -> tuple[FlakyEntry, ...]:
    """The entries of the YAML flaky file. Raises BadInput if it is not valid."""
    document = validate(path, FlakyFile, load_document(path, data, as_text=True) or {})
    return tuple(
        FlakyEntry(
            platform,
            item.model,
            item.metrics,
            item.baselines,
            item.may_be_absent,
            item.issue,
            path,
            item.values,
        )
        for platform, items in document.root.items()
        for item in items
    )


@lru_cache(maxsize=64)
def parse_script(script: FlakyScript, data: bytes) -> tuple[FlakyEntry, ...]:
    """The entries of a Python script's flaky list. The script is parsed, never run."""
    text = text_of(script.path, data, MAX_DOCUMENT_BYTES).removeprefix(BOM)
    try:
        lists = lists_in(ast.parse(text), script)
        listed = [(platform, model) for platform, value in lists for model in _strings_in(value)]
    except SyntaxError as error:
        raise BadInput(script.path, f"is not valid Python: {error.msg}", error.lineno) from None
    except (ValueError, RecursionError, MemoryError):
        raise BadInput(script.path, "cannot be parsed as Python") from None
    return tuple(FlakyEntry(platform, model, script.metrics, file=script.path) for platform, model in listed)


def lists_in(module: ast.Module, script: FlakyScript) -> Iterator[tuple[str, ast.expr]]:
    """Each value that the script puts in its flaky set, with the platform that it is for.

    A value counts if it is added always, or under `if "PLATFORM" in …`. Other conditions are ignored.
    """
    return _listed_in(module.body, script, EVERY_PLATFORM)


def _listed_in(body: list[ast.stmt], script: FlakyScript, platform: str) -> Iterator[tuple[str, ast.expr]]:
    for statement in body:
        match statement:
            case ast.FunctionDef(body=inner):
                yield from _listed_in(inner, script, platform)
            case ast.If(test=ast.Compare(left=ast.Constant(value=str(name)), ops=[ast.In()])):
                if platform == EVERY_PLATFORM:
                    yield from _listed_in(statement.body, script, name)
                    elifs: list[ast.stmt] = [s for s in statement.orelse if isinstance(s, ast.If)]
                    yield from _listed_in(elifs, script, platform)
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
                | ast.AugAssign(target=ast.Name(id=name), op=ast.BitOr() | ast.Add(), value=value)
                | ast.Expr(ast.Call(ast.Attribute(ast.Name(id=name), "update" | "add"), [value]))
            ) if name == script.variable:
                yield platform, value


def _strings_in(value: ast.expr) -> Iterator[str]:
    match value:
        case ast.Constant(value=str(text)):
            yield text
        case ast.Set(elts=parts) | ast.List(elts=parts) | ast.Tuple(elts=parts):
            for part in parts:
                yield from _strings_in(part)
        case ast.Call(func=ast.Name(id="set" | "frozenset"), args=[inner]):
            yield from _strings_in(inner)
        case ast.BinOp(left=left, op=ast.BitOr(), right=right):
            yield from _strings_in(left)
            yield from _strings_in(right)
