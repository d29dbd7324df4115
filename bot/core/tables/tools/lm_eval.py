"""lm-evaluation-harness."""

from collections.abc import Iterator
from typing import Any

from bot.core.tables.records import Record, object_in, objects_in, refuse_long_name, text_in
from bot.core.tables.tools.naming import short_model

_NO_METRIC = ("alias", "name", "samples", "sample_len", "sample_count", " ")
# A column for each direction, so that a metric that is added later needs no change to the config.
_COLUMNS = {"true": "score", "false": "loss"}


def records(path: str, document: Any) -> Iterator[Record]:
    """One record for each task and metric, under the direction that the file gives it."""
    for run in objects_in(document) or [document]:
        model = short_model(text_in(run.get("model_name")))
        for task, results in object_in(run.get("results")).items():
            shots = text_in(object_in(run.get("n-shot")).get(task))
            setup = f"{model} {shots}-shot".strip() if shots not in ("", "0") else model
            refuse_long_name(path, task)
            refuse_long_name(path, setup)
            directions = object_in(object_in(run.get("higher_is_better")).get(task))
            for title, value in object_in(results).items():
                metric = title.partition(",")[0]  # The rest is the filter.
                if title not in _NO_METRIC and not metric.endswith("_stderr"):
                    column = _COLUMNS.get(text_in(directions.get(metric)), "value")
                    name = title.removesuffix(",none")
                    yield {"task": task, "metric": name, "model": setup, column: text_in(value)}
