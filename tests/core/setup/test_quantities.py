"""What units and names say about a number. A name that is not understood must have no direction."""

import pytest

from bot.core.setup.quantities import of_name, of_unit

NAMES = {
    ("lower", "timing"): "latency_ms|Execution Time|time_to_first_token|p99 (µs)|ms_per_token|ns/op|elapsed_s"
    "|peak_memory_mb|median_s|s/it|train/step_time|Triton (ms)",
    ("higher", "timing"): "tokens_per_sec|GB/s|tokens_per_second_per_gpu|memory_bandwidth|speedup_vs_eager"
    "|TFLOPS|req/min|clock_hz|eval/samples_per_second",
    ("higher", "score"): "accuracy|val_acc|f1|recall@10|eval/accuracy",
    ("lower", "score"): "lm_loss|train/loss|perplexity",
    ("lower", "count"): "graph_breaks|top1_err|Failure Count|Failures/s|error_rate",
    (None, "timing"): "tokens_s|latency_reduction|memory_saved|99.9%|throughput_mb",
    (None, "score"): "accuracy_drop|loss_scale|score|acc_norm",
    (None, None): "exact_match|pass@1|gsm8k|hbm_gbs|ms_ssim|pass_count|gflops|usd_per_hour|value|",
}
UNITS = {
    "lower": "ms|us/op|s/it|MB|B/op|ms/token|cycles",
    "higher": "ops/s|ops/us|Hz|req/min|GFLOPS|tok/s/gpu|fps",
    None: "%|x|count|points|usd/hour|",
}


@pytest.mark.parametrize("meaning", NAMES)
def test_names(meaning):
    found = {name: (of_name(name).better, of_name(name).kind) for name in NAMES[meaning].split("|")}
    assert found == dict.fromkeys(found, meaning)


@pytest.mark.parametrize("better", UNITS)
def test_units(better):
    found = {unit: of_unit(unit).better for unit in UNITS[better].split("|")}
    assert found == dict.fromkeys(found, better)
