"""The serving benchmarks of vLLM and SGLang."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from math import log2
from typing import Any

from bot.core.errors import BadInput
from bot.core.tables.numbers import parse_number
from bot.core.tables.records import Record, flatten, object_in, objects_in, text_in
from bot.core.tables.tools.naming import arguments, differences, short_model

_LOAD = re.compile(
    r"backend|label|tag|dataset_name|num_prompts|request_rate|burstiness|max_concurrency"
    r"|(random|sharegpt|gsp|image|ramp_up)_\w+"
)
_RESULT = re.compile(r"\w+_ms|\w+_(throughput|goodput)|duration|completed|failed")


def records(path: str, document: Any) -> Iterator[Record]:
    """One record for each run of the benchmark, named by its model and its load."""
    runs = objects_in(document) or [document]
    # SGLang adds all of the server's settings and its state, in hundreds of fields.
    found = [flatten(path, {name: run[name] for name in run if name != "server_info"}) for run in runs]
    names = [(_model(run), _load(record)) for run, record in zip(runs, found, strict=True)]
    # vLLM's `--metadata` adds text fields.
    notes = [{n: v for n, v in run.items() if isinstance(v, str) and n != "date"} for run in runs]
    for record, (model, load), rest in zip(found, names, differences(names, notes), strict=True):
        yield _with_failures(record) | {"model": model, "load": f"{load} {arguments(rest.items())}".strip()}


def rows(path: str, found: Sequence[Record]) -> Sequence[Record]:
    """Refuses several runs of one load. The tools append, so old runs could outvote the newest."""
    for (model, load), times in Counter((each["model"], each["load"]) for each in found).most_common(1):
        if times > 1:
            cause = f"holds {times} runs of '{model}:{load}', and some may be of older code"
            raise BadInput(path, f"{cause}; the benchmark appends to its file, so give each run a fresh one")
    return found


def _model(run: dict[str, Any]) -> str:
    name = run.get("model_id") or object_in(run.get("server_info")).get("model_path")
    return short_model(text_in(name)) or "model"


def _load(record: Record) -> str:
    chosen = {name: record[name] for name in sorted(record) if _LOAD.fullmatch(name)}
    if parse_number(chosen.get("burstiness", "")) == 1:
        del chosen["burstiness"]
    words = [arguments(chosen.items())]
    # vLLM does not write the lengths that it was asked for, so only the totals tell such loads apart.
    completed = parse_number(record.get("completed", ""))
    for side in () if "dataset_name" in record else ("input", "output"):
        total = parse_number(record.get(f"total_{side}_tokens", ""))
        if total and completed and total >= completed > 0:
            words.append(f"{side}~{2 ** round(log2(total / completed))}")
    return " ".join(filter(None, words))


def _with_failures(record: Record) -> Record:
    """Counts missing requests as failed. A run without output has no results, however fast it was."""
    asked, completed, failed = (
        parse_number(record.get(n, "")) for n in ("num_prompts", "completed", "failed")
    )
    if asked is not None and completed is not None:
        record = record | {"failed": f"{max(failed or 0, asked - completed):.0f}"}
    if any(
        parse_number(record.get(n, "")) == 0
        for n in ("completed", "total_output_tokens", "output_throughput")
    ):
        return record | {name: "no output" for name in record if _RESULT.fullmatch(name)}
    return record
