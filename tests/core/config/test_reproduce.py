"""`reproduce`: the command for one row."""

import subprocess

import pytest

from bot.core.config.feeds import feeds_of
from bot.core.config.reproduce import command_for
from bot.core.errors import BadInput
from tests.support.synthesis import torch_job
from tests.support.values import config, parsed


@pytest.mark.parametrize("template", ["x={name}", '"x={name}"', "'x={name}'", "x=\"\"'{name}'"])
@pytest.mark.parametrize(
    "name", ["Qwen/Qwen3-0.6B", "a b; echo c", "$(echo a)`echo b`", 'it\'s "x" \\ *', ""]
)
def test_a_shell_gets_the_name_as_it_is(template, name):
    command = command_for([f"printf '[%s]' {template}"], {"name": name})
    assert (
        subprocess.run(["sh", "-c", command], capture_output=True, text=True, check=True).stdout
        == f"[x={name}]"
    )


@pytest.mark.parametrize("name", ["a\nb", "a\u202eb", "a" * 2_000], ids=["line break", "hidden", "long"])
def test_no_command_that_a_reader_could_not_check(name):
    assert command_for(["run {name}"], {"name": name}) is None


@pytest.mark.parametrize(
    ("template", "words"),
    [
        ("run {nme}", "unknown field {nme}"),
        (["run", {"sute": {"a": "b"}}], "unknown field {sute}"),
        ('run "{name}', "open quote"),
        ("run \\{name}", "stray backslash"),
    ],
)
def test_mistakes_in_the_template(template, words):
    with pytest.raises(BadInput, match=words):
        config(reproduce=template)


def test_the_shells_own_variables_stay():
    (entry,) = config(reproduce="${PYTHON} run.py {model}").benchmarks
    assert command_for(entry.reproduce, {"model": "a"}) == "${PYTHON} run.py a"


@pytest.mark.parametrize(
    ("job", "platform", "script", "flags"),
    [
        (
            "inductor_timm",
            "cuda",
            "timm_models",
            ["--inductor {gpu} --inference --bfloat16", "--inductor {gpu} --training --amp"],
        ),
        (
            "aot_inductor_torchbench",
            "rocm",
            "torchbench",
            ["--export-aot-inductor {gpu} --inference --bfloat16"],
        ),
        (
            "dynamic_cpu_aot_eager_huggingface",
            "cpu",
            "huggingface",
            ["--backend aot_eager {dynamic} {cpu} --float32"],
        ),
        ("cpu_inductor_amp_freezing_torchbench", "cpu", "torchbench", ["--inductor {cpu} --amp --freezing"]),
        (
            "dynamic_cpu_max_autotune_inductor_amp_freezing_timm",
            "cpu",
            "timm_models",
            ["--inductor --inductor-compile-mode max-autotune {dynamic} {cpu} --amp --freezing"],
        ),
    ],
)
def test_the_preset_gives_the_flags_of_pytorchs_ci(job, platform, script, flags):
    feeds = feeds_of(parsed("version: 1\npreset: pytorch"), torch_job(job, platform=platform).name)
    words = {
        "gpu": "--device cuda",
        "cpu": "--device cpu --inference",
        "dynamic": "--dynamic-shapes --dynamic-batch-only",
    }
    assert [command_for(feed.benchmark.reproduce, {**feed.values, "name": "m"}) for feed in feeds] == [
        f"python benchmarks/dynamo/{script}.py --only m --ci --accuracy --explain {each.format(**words)}"
        for each in flags
    ]
