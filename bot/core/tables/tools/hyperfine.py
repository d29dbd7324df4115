"""hyperfine."""

from collections.abc import Iterator, Sequence
from typing import Any

from bot.core.tables.records import Record, flatten, objects_in, text_in
from bot.core.tables.tools.naming import arguments, differences, with_prefix

_TIMES = ("median", "mean", "min", "max", "user", "system")


def records(path: str, document: Any) -> Iterator[Record]:
    """The JSON's results. With `--ignore-failure`, a failed command has its exit code in place of times."""
    for result in objects_in(document["results"]):
        codes = result.get("exit_codes")
        failures = [code for code in codes if code != 0] if isinstance(codes, list) else []
        record = flatten(path, result)
        if failures:
            why = "killed" if failures[0] is None else f"exit code {text_in(failures[0])}"
            record |= dict.fromkeys(_TIMES, why)
        yield record


def rows(path: str, found: Sequence[Record]) -> Iterator[Record]:
    """Each command, named with the parameters that its text does not show."""
    commands = [record.get("command", "") for record in found]
    parameters = [with_prefix(record, "parameters.", "parameter_") for record in found]
    for record, command, own, telling in zip(
        found, commands, parameters, differences(commands, parameters), strict=True
    ):
        unseen = arguments(
            (name, cell) for name, cell in own.items() if name in telling or cell not in command
        )
        yield record | {"command": f"{command} ({unseen})"} if unseen else record
