"""llama.cpp's llama-bench."""

import re
from collections.abc import Iterator, Sequence

from bot.core.tables.records import Record
from bot.core.tables.tools.naming import arguments, differences, shortened

# A setting is named unless it has a value that is, or once was, its default.
_DEFAULTS = {
    "n_batch": ("2048",),
    "n_ubatch": ("512",),
    "type_k": ("f16",),
    "type_v": ("f16",),
    "n_gpu_layers": ("99", "-1"),
    "n_cpu_moe": ("0",),
    "split_mode": ("layer",),
    "no_kv_offload": ("0",),
    "flash_attn": ("0", "-1", "auto"),
    "tensor_split": ("0",),
    "tensor_buft_overrides": ("none",),
    "use_mmap": ("1",),
    "embeddings": ("0",),
    "no_op_offload": ("0",),
}
_NO_SETTING = (
    *("avg_ns", "avg_ts", "stddev_ns", "stddev_ts", "samples_ns", "samples_ts"),
    *("test_time", "main_gpu", "cpu_info", "gpu_info"),
)
COLUMNS = (*_DEFAULTS, *_NO_SETTING, "n_depth", "n_threads", "backends")
_AS_IN_CSV = {"true": "1", "false": "0"}


def rows(path: str, found: Sequence[Record]) -> Iterator[Record]:
    """Each test, named as in llama-bench's own table, and by its settings."""
    settings = [
        {name: _spelt(name, cell) for name, cell in each.items() if name not in _NO_SETTING} for each in found
    ]
    names = [
        (re.split(r"[/\\]", record.get("model_filename", ""))[-1], _test(own, bool(record.get("gpu_info"))))
        for record, own in zip(found, settings, strict=True)
    ]
    for record, (model, test), rest in zip(found, names, differences(names, settings), strict=True):
        device = record.get("gpu_info") or record.get("cpu_info")
        named = {"model": model, "test": f"{test} {arguments(rest.items())}".strip(), "unit": "tokens/s"}
        yield record | named | ({"device": device} if device else {})


def _spelt(name: str, cell: str) -> str:
    """One spelling for the CSV, the JSON, and a spreadsheet that groups the digits of a count."""
    return re.sub(r"[,\s]", "", cell) if name.startswith("n_") else shortened(_AS_IN_CSV.get(cell, cell))


def _test(settings: Record, on_gpu: bool) -> str:
    def count(word: str, name: str) -> str:
        return "" if settings.get(name, "0") == "0" else word + settings[name]

    tokens = "+".join(filter(None, [count("pp", "n_prompt"), count("tg", "n_gen")]))
    chosen = [
        (name, settings.get(name, "")) for name, usual in _DEFAULTS.items() if settings.get(name) not in usual
    ]
    # The default is the host's number of cores, which says little about a GPU's speed.
    chosen += [] if on_gpu else [("n_threads", settings.get("n_threads", ""))]
    words = [tokens, count("@ d", "n_depth"), settings.get("backends", ""), arguments(chosen)]
    return " ".join(filter(None, words))
