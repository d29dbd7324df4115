"""One entry of the config's `benchmarks`: which jobs, which files, which metrics."""

from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_serializer, model_validator

from bot.core.config.documents import Strict
from bot.core.config.globs import MAX_GLOB_CHARACTERS
from bot.core.config.regexes import Match, Searcher, shape_of
from bot.core.config.reproduce import Part
from bot.core.tables.formats import FORMATS, FormatName
from bot.core.tables.numbers import Tolerance

AUTO = "auto"


def _regex(text: str) -> str:
    shape_of(text)
    return text


def _tolerance(text: str) -> str:
    if text == AUTO:
        raise ValueError("takes 'auto' alone, and not in a list or for one direction")
    if Tolerance.parse(text) is None:
        raise ValueError("should be a percentage such as 5%, or an absolute amount such as 0.2")
    return text


def _short(text: str) -> str:
    if len(text) > MAX_GLOB_CHARACTERS:
        raise ValueError(f"is longer than the limit of {MAX_GLOB_CHARACTERS} characters")
    return text


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


Regex = Annotated[str, AfterValidator(_regex)]
Name = Annotated[str, AfterValidator(_short)]  # Many names may be globs.
Names = Annotated[tuple[Name, ...], BeforeValidator(_listed, json_schema_input_type=str | list[str])]
ToleranceText = Annotated[
    str, AfterValidator(_tolerance), BeforeValidator(lambda value: value, json_schema_input_type=str | float)
]


def _one_or_more(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


_OneOrMore = str | float | list[str | float]
Globs = Annotated[
    tuple[Name, ...], Field(min_length=1), BeforeValidator(_one_or_more, json_schema_input_type=_OneOrMore)
]
Tolerances = Annotated[
    tuple[ToleranceText, ...],
    Field(min_length=1),
    BeforeValidator(_one_or_more, json_schema_input_type=_OneOrMore),
]


class Limits(Strict):
    """How far a value may move each way. Of several tolerances, the widest applies."""

    worse: Tolerances = Field(description="How much worse a value may be.")
    better: Tolerances = Field(description="How much better a value may be before it is an improvement.")

    @property
    def is_auto(self) -> bool:
        """Whether each row's tolerance is learnt, and kept in the baseline."""
        return self.worse == (AUTO,)

    @model_serializer
    def _as_written(self) -> object:
        """The shortest form. Digests of stored results depend on a plain tolerance staying plain."""
        worse, better = (texts[0] if len(texts) == 1 else list(texts) for texts in (self.worse, self.better))
        return worse if worse == better else {"worse": worse, "better": better}


def _read_limits(value: object) -> object:
    if isinstance(value, dict | Limits):
        return value
    if value == AUTO:
        return Limits.model_construct(worse=(AUTO,), better=(AUTO,))
    # Checked here so that an error names `tolerance`, and not a key that the user never wrote.
    texts = [_tolerance(str(each)) for each in (value if isinstance(value, list) and value else [value])]
    return {"worse": texts, "better": texts}


ToleranceSetting = Annotated[
    Limits, BeforeValidator(_read_limits, json_schema_input_type=_OneOrMore | Limits)
]


class Override(Strict):
    """Another tolerance, floor or direction for some rows. For each of those, the last match wins."""

    platform: Name = Field("*", description="Glob on the platform.")
    model: Name = Field("*", description="Glob on the first key column.")
    where: dict[str, Globs] = Field({}, description="Globs on key columns; `!GLOB` excludes.")
    tolerance: ToleranceSetting | None = Field(None, description="Replaces the metric's tolerance.")
    floor: Decimal | None = Field(None, description="Replaces the metric's floor.")
    better: Literal["lower", "higher"] | None = Field(
        None, description="`lower` or `higher`, for these rows."
    )


class MetricSettings(Strict):
    """A status (`good`), a count (`better`) or a measurement (`better` with a tolerance or floor)."""

    good: Names = Field((), description="The statuses that count as good.")
    better: Literal["lower", "higher", "unknown"] | None = Field(
        None, description="`lower` or `higher`. With `unknown`, a move either way fails."
    )
    tolerance: ToleranceSetting | None = Field(
        None,
        description="How far a value may move: `auto`, `5%` or an amount. Of a list, the widest applies.",
    )
    tolerance_column: str | None = Field(
        None,
        description="Baseline column with each row's tolerance. With `auto`, by default `COLUMN_tolerance`.",
    )
    tolerance_as: Literal["fraction", "percent"] = Field(
        "fraction", description="Whether a bare number in that column is a `fraction` or a `percent`."
    )
    unit_column: str | Literal[False] | None = Field(
        None,
        description="Column with each row's unit, or false. For an only measurement: `unit` or `*_unit`.",
    )
    blocks: bool = Field(True, description="If false, a change is shown and never blocks.")
    optional: bool = Field(False, description="If true, a baseline without this column does not compare it.")
    ratchet: bool = Field(True, description="If false, a better number passes and is not recorded.")
    floor: Decimal | None = Field(
        None, description="Least value that passes, in place of a baseline. It needs `better: higher`."
    )
    digits: int | None = Field(None, ge=1, le=28, description="Significant digits that an update writes.")
    column: str | None = Field(None, description="Template for the baseline's column, if it differs.")
    overrides: tuple[Override, ...] = Field((), description="Other settings for some platforms or rows.")

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if bool(self.good) == bool(self.better):
            raise ValueError("needs either 'good' (a status) or 'better' (a number)")
        if self.good and (numeric := self.model_fields_set - {"good", "column", "blocks", "optional"}):
            raise ValueError(f"'{min(numeric)}' is for numbers, and 'good' makes this a status")
        if self.floor is not None and (self.better != "higher" or self.tolerance or self.tolerance_column):
            raise ValueError("a floor goes with 'better: higher' and takes no tolerance")
        if self.tolerance_as == "percent" and not self.tolerance_column:
            raise ValueError("'tolerance_as' describes a 'tolerance_column', and there is none")
        for override in self.overrides:
            sets = (override.floor is not None, bool(override.tolerance or override.better))
            if sets != (self.floor is not None, self.floor is None):
                raise ValueError(
                    "an override sets 'floor' if the metric has one, and 'tolerance' or 'better' otherwise"
                )
        return self

    @property
    def is_measurement(self) -> bool:
        """Whether any row of this metric can have a tolerance or a floor."""
        has_tolerance = self.tolerance or self.tolerance_column or any(o.tolerance for o in self.overrides)
        return bool(has_tolerance) or self.floor is not None

    @cached_property
    def has_auto(self) -> bool:
        """Whether any row of this metric can have a learnt tolerance."""
        tolerances = (self.tolerance, *(override.tolerance for override in self.overrides))
        return any(each and each.is_auto for each in tolerances)

    def tolerance_title(self, column: str) -> str | None:
        """The baseline's column with each row's tolerance, given the one with its value."""
        return self.tolerance_column or (f"{column}_tolerance" if self.has_auto else None)


@lru_cache(maxsize=256)
def _places(names: tuple[str, ...], among: tuple[str, ...]) -> tuple[int, ...]:
    folded = [name.casefold() for name in among]
    return tuple(folded.index(name.casefold()) for name in names)


class SideFile(Strict):
    """A CSV beside the results, whose lines say why a row has its value."""

    file: Names = Field(min_length=1, description="Glob templates on the end of a path in the artifact.")
    key: Names = Field(
        (),
        description="Its columns for the entry's key, or for the first key columns, if their names differ.",
    )
    text: str = Field("reason", description="The column with the reason.")
    place: str = Field(
        "place", description="The column with the place in the code or a stack, if it has one."
    )


class Benchmark(Strict):
    """Jobs, where their results are, and the baseline that they feed. A job may match several entries."""

    job: Regex = Field(description="Regex searched in the job's name. Its groups fill the templates.")
    only: Regex | None = Field(None, description="Regex that the job's name must also contain.")
    unless: Regex | None = Field(None, description="Regex that the job's name must not contain.")
    platform: str | None = Field(
        None, description="Template that picks the flaky list and overrides; by default the group `platform`."
    )
    url: str | None = Field(None, description="Template for the results in a public bucket; tried first.")
    artifact: str | None = Field(None, description="Glob template for the GitHub artifact's name.")
    actual: Names = Field(
        min_length=1, description="The result files: glob templates on the end of a path in the artifact."
    )
    ignore: Names = Field((), description="Globs for files that match `actual` and are not results.")
    format: FormatName | None = Field(
        None, description="The tool that wrote the actual. Its JSON needs none."
    )
    baseline: str | None = Field(None, description="Template for the baseline's path.")
    fallback: str | None = Field(
        None, description="Template for a common file, read where the baseline does not exist."
    )
    key: Names = Field(
        ("name",), min_length=1, description="The columns that name a model; by default the format's."
    )
    group: Names = Field((), description="Key columns shared by rows that are judged and shown together.")
    columns: Names = Field((), description="Column names for a baseline without a header.")
    actual_columns: Names = Field((), description="Column names for an actual without a header.")
    measured: str | None = Field(None, description="Column of the actual that is 0 if nothing was measured.")
    where: dict[str, Globs] = Field(
        {}, description="Keeps rows whose cells fit the globs, as in `{name: '!*_debug'}`. `!` excludes."
    )
    hardware: str | None = Field(
        None,
        description="Column that names the device. Another device than the baseline's is a gap.",
    )
    partial: bool = Field(
        False, description="The jobs cover only some rows, so an absent row is not missing."
    )
    new_models: Literal["report", "ignore"] = Field(
        "report", description="`report` makes a model that the baseline lacks NEW; `ignore` skips it."
    )
    metrics: dict[str, MetricSettings] = Field(
        min_length=1, description="The compared columns, by the actual's name."
    )
    details: SideFile | None = Field(None, description="A side file that explains findings.")
    log_heading: Regex | None = Field(
        None, description="Regex for the log line that begins a model's output."
    )
    reproduce: Annotated[
        tuple[Part, ...], BeforeValidator(_listed, json_schema_input_type=str | list[Part])
    ] = Field((), description="Template for the shell command that runs one row, or its parts.")

    @model_validator(mode="before")
    @classmethod
    def _with_the_formats_key(cls, written: object) -> object:
        tool = FORMATS.get(str(written.get("format"))) if isinstance(written, dict) else None
        # `name` is the default anyway, and setting it would change the digests of stored results.
        return (
            {"key": tool.key} | written
            if isinstance(written, dict) and tool and tool.key != ("name",)
            else written
        )

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not (self.url or self.artifact):
            raise ValueError("needs 'artifact' or 'url', to say where the results are")
        if not self.baseline and (self.fallback or any(m.floor is None for m in self.metrics.values())):
            raise ValueError("needs 'baseline', unless every metric has a floor")
        if self.columns and (missing := set(self.key) - set(self.columns)):
            raise ValueError(f"'columns' lacks the key column '{min(missing)}'")
        if self.format and self.actual_columns:
            raise ValueError("takes 'format' or 'actual_columns', since a format brings its own columns")
        key = set(map(str.casefold, self.key))
        overrides = [override for metric in self.metrics.values() for override in metric.overrides]
        if unknown := [name for each in overrides for name in each.where if name.casefold() not in key]:
            raise ValueError(f"an override's 'where' takes key columns, and '{unknown[0]}' is not in 'key'")
        if unknown := [name for name in self.group if name.casefold() not in key]:
            raise ValueError(f"'group' takes key columns, and '{unknown[0]}' is not in 'key'")
        for name, metric in self.metrics.items():
            title = metric.tolerance_title(metric.column or name) or ""
            if self.columns and metric.has_auto and title.casefold() not in map(str.casefold, self.columns):
                raise ValueError(f"'columns' lacks '{title}', where 'tolerance: auto' keeps the tolerances")
        return self

    @property
    def group_places(self) -> tuple[int, ...]:
        """The indexes of the `group` columns in a row's key."""
        return _places(self.group, self.key)

    def match(self, job_name: str, searcher: Searcher, where: str) -> "Match | None":
        """The match of `job`, if the job is this entry's. `where` is the entry's place in the config."""
        if self.only and not searcher.search(f"{where}.only", self.only, job_name):
            return None
        if self.unless and searcher.search(f"{where}.unless", self.unless, job_name):
            return None
        return searcher.search(f"{where}.job", self.job, job_name)
