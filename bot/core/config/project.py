"""The repository's configuration."""

import re
import threading
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Literal, Self

from cachetools import LRUCache, cached
from pydantic import Field, ValidationInfo, field_validator, model_validator

from bot.core.config.benchmarks import Benchmark, Names, Regex
from bot.core.config.documents import Strict, load_document, validate
from bot.core.config.globs import matches_glob
from bot.core.config.regexes import MAX_SIZE, TIME_LIMIT, Match, Searcher, shape_of
from bot.core.config.reproduce import fields_in
from bot.core.config.templates import fields_of, fill, is_plain_path, match_whole
from bot.core.errors import BadInput
from bot.core.spelling import nearest

CONFIG_PATH = ".github/baseline-bot.yml"
RUN_FIELDS = ("repo", "run_id", "attempt", "job_id")


class FlakyScript(Strict):
    """A Python file whose module-level set lists flaky models. It is parsed, never run."""

    path: str = Field(description="Path of the script.")
    variable: str = Field(description="Name of the set.")
    metrics: Names = Field((), description="The metrics that the list covers; by default all.")


class FlakySettings(Strict):
    file: str = Field(".github/baseline-flaky.yml", description="Path of the YAML flaky file.")
    scripts: tuple[FlakyScript, ...] = Field((), description="Python files that hold further lists.")


class UpdateSettings(Strict):
    regressions: Literal["all", "named"] = Field(
        "all", description="`all`, or `named` to write a regression only if its model is named."
    )
    machine_statuses: Names = Field(
        ("OOM", "timeout", "infra_error"),
        description="A status with one of these in it may be the machine's fault: "
        "it is measured again, and written only if its model is named.",
    )

    def is_machine_status(self, status: str) -> bool:
        """Whether the status contains one of `machine_statuses`, in any case."""
        return any(word.casefold() in status.casefold() for word in self.machine_statuses)


class SweepSettings(Strict):
    cron: str | None = Field("0 3 * * *", description="When `serve` sweeps, in UTC; null turns it off.")
    agree: int = Field(3, ge=1, le=50, description="Runs in a row that must show a change.")
    regressions: Literal["report", "propose"] = Field(
        "report",
        description="`report` lists regressions in the issue; `propose` puts them in the pull request.",
    )
    comment_on_merged: bool = Field(True, description="Tell the merged pull request behind a regression.")
    notify: Names = Field((), description="Users or teams to mention for a new regression, such as org/team.")

    @field_validator("notify")
    @classmethod
    def _are_accounts(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if not all(re.fullmatch(r"@?[\w-]+(/[\w.-]+)?", name, re.ASCII) for name in names):
            raise ValueError("should be a list of users or teams, such as [octocat, acme/gpu-oncall]")
        return tuple(name.removeprefix("@") for name in names)

    @field_validator("cron")
    @classmethod
    def _is_cron(cls, cron: str | None) -> str | None:
        from croniter import croniter  # Only a config that sets the key pays for the import.

        if cron is not None and not croniter.is_valid(cron):
            raise ValueError("should be a cron line such as '0 3 * * *'")
        return cron


class AtCommit(Strict):
    """How to dispatch a workflow so that it tests a past commit of the default branch."""

    tag: str | None = Field(None, description="The tag that each commit has, such as 'trunk/{sha}'.")
    input: str | None = Field(None, description="The dispatch input that names the commit to check out.")

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        if bool(self.tag) == bool(self.input):
            raise ValueError("needs either 'tag' or 'input'")
        if self.tag and set(fields_of(self.tag)) != {"sha"}:
            raise ValueError("'tag' needs the field {sha}, and no other")
        return self

    def tag_of(self, sha: str) -> str:
        return fill(self.tag or "", {"sha": sha})


class RepeatSettings(Strict):
    times: int = Field(2, ge=0, le=10, description="Repeats of one job on one commit; 0 turns them off.")
    daily: int = Field(50, ge=1, le=1000, description="Jobs that the bot may start unasked in 24 hours.")
    at_commit: AtCommit | None = Field(None, description="How to run a past commit, as `bisect` does.")


class Starter(Strict):
    """How `run NAME` starts a workflow."""

    label: str | None = Field(None, description="Label to put on the pull request.")
    dispatch: str | None = Field(None, description="File name of the workflow to dispatch on its branch.")

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        if bool(self.label) == bool(self.dispatch):
            raise ValueError("needs either 'label' or 'dispatch'")
        return self


class LogCause(Strict):
    pattern: Regex = Field(description="Regex searched in each line at the end of the job's log.")
    cause: str = Field(description="What the job did, as in 'ran out of GPU memory'.")


DEFAULT_CAUSES = {
    "ran out of GPU memory": r"(CUDA|HIP|XPU)( error:)? out of memory|torch\.(cuda\.)?OutOfMemoryError",
    "ran out of disk space": r"No space left on device",
    "ran out of host memory": (
        r"\bMemoryError\b|Cannot allocate memory|can't allocate memory|std::bad_alloc|OOMKilled"
        r"|Out of memory: Killed|exit code 137"
    ),
    "timed out": r"has timed out|exceeded the maximum execution time",
    "lost its runner": r"lost communication with the server|runner has received a shutdown signal",
    "was cancelled": r"The operation was canceled",
}


class Config(Strict):
    """`.github/baseline-bot.yml`."""

    version: Literal[1] = Field(description="The format's version.")
    preset: str | None = Field(None, description="A ready-made config that this file's keys override.")
    vars: dict[str, str] = Field({}, description="Values for templates.")
    workflows: Names = Field(min_length=1, description="Names of the watched workflows; globs allowed.")
    shared_workflows: Names = Field((), description="Watched workflows that also hold unrelated jobs.")
    more_benchmarks: tuple[Benchmark, ...] = Field((), description="Entries added to the preset's.")
    benchmarks: tuple[Benchmark, ...] = Field(min_length=1, description="Jobs, results and baselines.")
    checkout: Literal["merge", "head"] = Field(
        "merge", description="What `pull_request` runs check out: GitHub's test `merge`, or the `head`."
    )
    pull_request_tag: Regex | None = Field(
        None,
        description="Regex on a tag that starts runs. Its group `number` is the pull request.",
    )
    trunk_branches: Names = Field(
        ("develop", "release", "release/*", "releases/*", "release-[0-9v]*", "stable", "stable/*"),
        description="Globs for long-lived branches. A pull request to one of them is not part of a stack.",
    )
    stacked_branches: Names = Field(
        ("gh/*/*/head",), description="Globs for branches that get a patch instead of a commit."
    )
    comment: Literal["always", "changes"] = Field(
        "always", description="`always`, or `changes` for no comment when no result changes."
    )
    check: Literal["blocking", "advisory"] = Field(
        "blocking", description="`blocking`, or `advisory` for a check that is neutral where it would fail."
    )
    merge_queue: Literal["judge", "carry"] = Field(
        "judge", description="`judge` a merge group's own runs, or `carry` over its pull request's check."
    )
    flaky: FlakySettings = Field(FlakySettings(), description="Where the flaky lists are.")
    update: UpdateSettings = Field(UpdateSettings(), description="What `update-expected` writes.")
    sweep: SweepSettings = Field(SweepSettings(), description="The nightly pass over the default branch.")
    repeat: RepeatSettings = Field(RepeatSettings(), description="The jobs that the bot starts by itself.")
    run: dict[str, Starter] = Field({}, description="Workflows that `run NAME` may start, by name.")
    causes: tuple[LogCause, ...] = Field(
        (), description="Log patterns that name the cause of a gap, tried before the built-in ones."
    )

    @field_validator("benchmarks")
    @classmethod
    def _with_more(cls, entries: tuple[Benchmark, ...], info: ValidationInfo) -> tuple[Benchmark, ...]:
        """Appends `more_benchmarks`, which must be declared before `benchmarks` for this to work."""
        return (*entries, *info.data.get("more_benchmarks", ()))

    @model_validator(mode="after")
    def _templates_can_be_filled(self) -> Self:
        for index, benchmark in enumerate(self.benchmarks):
            _check_templates(self.place_of(index), benchmark, self.vars)
        for path in self.flaky_paths:
            if not is_plain_path(path):
                raise ValueError(f"flaky: '{path}' is not a plain path from the repository's root")
        if self.pull_request_tag and "number" not in shape_of(self.pull_request_tag).groups:
            raise ValueError("pull_request_tag: needs a group (?P<number>\\d+)")
        return self

    @model_validator(mode="after")
    def _regexes_are_small_enough(self) -> Self:
        patterns = {pattern for b in self.benchmarks for pattern in (b.job, b.only, b.unless) if pattern}
        if sum(shape_of(pattern).size for pattern in patterns) > MAX_SIZE:
            raise ValueError(f"benchmarks: their regexes are above the limit of {MAX_SIZE:,} characters")
        return self

    def place_of(self, index: int) -> str:
        """The config key of the entry at this index, such as `more_benchmarks[0]`, for error messages."""
        first_added = len(self.benchmarks) - len(self.more_benchmarks)
        return f"benchmarks[{index}]" if index < first_added else f"more_benchmarks[{index - first_added}]"

    def watches(self, workflow: str) -> bool:
        """Whether the bot reads this workflow's runs."""
        return _is_listed(workflow, (*self.workflows, *self.shared_workflows))

    def is_shared(self, workflow: str) -> bool:
        """Whether this workflow's jobs that match no entry are unrelated to the benchmarks."""
        return _is_listed(workflow, self.shared_workflows)

    def entries_for(self, job_name: str, seconds: float = TIME_LIMIT) -> Iterator[tuple[Benchmark, Match]]:
        """The entries that match a job. Raises SlowRegex if finding them takes more than `seconds`."""
        searcher = Searcher(CONFIG_PATH, seconds)
        for index, benchmark in enumerate(self.benchmarks):
            if match := benchmark.match(job_name, searcher, self.place_of(index)):
                yield benchmark, match

    def matches_job(self, name: str, seconds: float = TIME_LIMIT) -> bool:
        """Whether any entry matches the job."""
        return any(self.entries_for(name, seconds))

    def is_stacked_branch(self, branch: str) -> bool:
        """Whether a stacking tool such as ghstack owns the branch, so that the bot must not push to it."""
        return any(matches_glob(branch, glob) for glob in self.stacked_branches)

    def is_trunk_branch(self, branch: str) -> bool:
        """Whether the branch is a trunk even while it has an open pull request of its own."""
        return any(matches_glob(branch, glob) for glob in self.trunk_branches)

    def tagged_pull(self, tag: str) -> int | None:
        """The number of the pull request that a tag stands for."""
        pattern = self.pull_request_tag
        match = Searcher(CONFIG_PATH).search("pull_request_tag", pattern, tag) if pattern else None
        return int(match["number"]) if match and (match["number"] or "").isdecimal() else None

    @property
    def flaky_paths(self) -> list[str]:
        return [self.flaky.file, *(script.path for script in self.flaky.scripts)]

    @cached_property
    def baseline_templates(self) -> list[tuple[str, Benchmark]]:
        """Each template with its constants filled in, the most specific first."""
        templates = [
            (fill(template, _constants(benchmark, self.vars)), benchmark)
            for benchmark in self.benchmarks
            for template in (benchmark.baseline, benchmark.fallback)
            if template
        ]
        return sorted(templates, key=lambda pair: -len(re.sub(r"\{\w+\}", "", pair[0])))

    @cached_property
    def _template_owners(self) -> dict[str, Benchmark]:
        owners: dict[str, Benchmark] = {}
        for template, benchmark in self.baseline_templates:
            owners.setdefault(template, benchmark)
        return owners

    def owners_of(self, path: str) -> Iterator[tuple[Benchmark, dict[str, str]]]:
        """An entry for each template that names this baseline, with the fields that the path reveals."""
        for template, benchmark in self._template_owners.items():
            if (fields := match_whole(template, path)) is not None:
                yield benchmark, fields

    def owner_of(self, path: str) -> tuple[Benchmark, dict[str, str]] | None:
        """The entry whose template matches this baseline most specifically, with the path's fields."""
        return next(self.owners_of(path), None)

    def is_writable(self, path: str) -> bool:
        """Whether the bot may write this file. Changing only such files leaves results valid."""
        return path == self.flaky.file or self.owner_of(path) is not None

    def is_tracked(self, path: str) -> bool:
        """Whether the bot reads this file: the config, a flaky list or a baseline."""
        return path == CONFIG_PATH or path in self.flaky_paths or self.owner_of(path) is not None


def _is_listed(workflow: str, globs: tuple[str, ...]) -> bool:
    return any(workflow == glob or matches_glob(workflow, glob) for glob in globs)


def _constants(benchmark: Benchmark, variables: Mapping[str, str]) -> dict[str, str]:
    groups = shape_of(benchmark.job).groups
    constants = {name: value for name, value in variables.items() if name not in groups}
    if benchmark.platform and not fields_of(benchmark.platform):
        constants["platform"] = benchmark.platform
    return constants


def _check_templates(where: str, benchmark: Benchmark, variables: Mapping[str, str]) -> None:
    of_job = [*shape_of(benchmark.job).groups, *variables]
    of_job += ["platform"] if benchmark.platform else []
    of_run = [*of_job, *RUN_FIELDS]
    templates = [
        ("platform", benchmark.platform, of_job),
        ("baseline", benchmark.baseline, of_job),
        ("fallback", benchmark.fallback, of_job),
        ("url", benchmark.url, of_run),
        ("artifact", benchmark.artifact, of_run),
        *(("actual", glob, [*of_run, *benchmark.key]) for glob in benchmark.actual),
        *(("details.file", glob, of_run) for glob in (benchmark.details.file if benchmark.details else ())),
        *(
            ("reproduce", f"{{{name}}}", [*of_job, "model", *benchmark.key])
            for name in fields_in(benchmark.reproduce)
        ),
        *(("ignore", glob, of_run) for glob in benchmark.ignore),
        *((f"metrics.{name}.column", metric.column, of_job) for name, metric in benchmark.metrics.items()),
    ]
    for key, template, known in templates:
        for field in fields_of(template or ""):
            if not field.isidentifier():
                raise ValueError(f"{where}.{key}: the field {{{field}}} should start with a letter")
            if field not in known:
                raise ValueError(f"{where}.{key}: unknown field {{{field}}} (known: {', '.join(known)})")
    for key, template in (("baseline", benchmark.baseline), ("fallback", benchmark.fallback)):
        path = fill(template or "-", variables)
        if not is_plain_path(path) or {"*", "?"} & set(path):
            raise ValueError(f"{where}.{key}: should be a plain path from the repository's root")


# A pull request's edited config is needed at every look, and the largest takes seconds to read.
@cached(LRUCache(8), key=lambda data, presets, file="": (data, *presets.items()), lock=threading.Lock())
def parse_config(data: bytes, presets: Mapping[str, str], file: str = CONFIG_PATH) -> Config:
    """Reads a config file and applies its preset. Raises BadInput if it is not valid."""
    document = load_document(file, data)
    if not isinstance(document, dict):
        raise BadInput(file, "should hold keys and values, starting with 'version: 1'")
    if document.get("check") == "advisory":
        # Who only tries the bot out should not pay for jobs. A preset's `repeat` does not ask for them.
        document.setdefault("repeat", {"times": 0})
    if (name := document.get("preset")) is not None:
        if str(name) not in presets:
            raise BadInput(
                file, f"unknown preset '{name}' (the nearest is '{nearest(str(name), presets, 0)}')"
            )
        preset = load_document(f"preset {name}", presets[name].encode())
        # The file says which format it is written in, so that a newer preset cannot change its meaning.
        preset.pop("version", None)
        document = _overlay(_with_fitting_workflows(preset, document), document)
    return validate(file, Config, document)


def asks_for_advisory(data: bytes) -> bool:
    """Whether a config says `check: advisory`, even if another of its keys is not valid."""
    try:
        document = load_document(CONFIG_PATH, data)
    except BadInput:
        return False
    return isinstance(document, dict) and document.get("check") == "advisory"


def _with_fitting_workflows(preset: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """The preset without its further shared workflows, if the config sets `workflows` or `benchmarks`."""
    if own.keys().isdisjoint({"workflows", "benchmarks"}):
        return preset
    watched = own.get("workflows", preset["workflows"])
    globs = tuple(map(str, watched if isinstance(watched, list) else [watched]))
    shared = [name for name in preset.get("shared_workflows", ()) if _is_listed(name, globs)]
    return preset | {"shared_workflows": shared}


def _overlay(preset: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Top-level mappings such as `vars` merge key by key; everything else is replaced."""
    merged = {
        key: preset[key] | value
        for key, value in own.items()
        if isinstance(value, dict) and isinstance(preset.get(key), dict)
    }
    return preset | own | merged
