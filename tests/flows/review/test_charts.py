"""The charts of a report, and what `explain` shows of a long history."""

import re

from bot.flows.trunk import model_history
from bot.report.commands.explanation import RECENT_RUNS
from tests.support.timings import CONFIG, measured
from tests.support.world import CONFIG_PATH, CUDA, land, report, run_of

FIXED = CONFIG.replace("auto", "5%")


def timings(add):
    return measured({"add:1": add, "mul:1": 3})


def trunk_with(world, values):
    repo = world.repo({CONFIG_PATH: FIXED, CUDA: timings(100)})
    for value in values:
        land(repo)
        run_of(repo, cuda=timings(value))
    world.settle()
    return repo


def lines_in(text):
    return re.findall(r"line \[(.*)\]", text)


def test_a_blocking_measurement_has_a_folded_chart_of_trunk_its_limits_and_every_execution(world):
    pull = trunk_with(world, [101, 99, 102]).open_pull()
    run_of(pull, cuda=timings(103))
    world.settle()
    assert "mermaid" not in report(pull)

    pull.push({"src/slow.py": "1"})
    run_of(pull, cuda=timings(130))
    run_of(pull, cuda=timings(128))
    world.settle()

    shown, _, folded = report(pull).partition("<details><summary>📈 1 chart")
    assert "mermaid" not in shown
    assert lines_in(folded) == [
        ", ".join(["95"] * 5),
        ", ".join(["105"] * 5),
        "101, 99, 102, 130, 128",
        "101, 99, 102",
    ]
    assert '"PR", "PR.2"]' in folded


def test_explain_reads_more_than_the_recent_runs_and_downloads_none_again(world, monkeypatch):
    monkeypatch.setattr(model_history, "_BATCH", 8)
    values = [80] * 3 + [100] * RECENT_RUNS
    pull = trunk_with(world, values).open_pull()
    before = len(world.hub.requests)

    reply = world.ask(pull, "@bot explain add", by="stranger")

    assert lines_in(reply)[-1] == ", ".join(map(str, values))
    assert re.search(r"\| \d{4}-\d\d-\d\d \| .* \| 80 → 100 \| ", reply)
    assert [request.path for request in world.hub.requests[before:] if "artifacts" in request.path] == []


def test_a_command_takes_a_name_as_the_report_shows_it(world):
    def sparse(ms):
        return f"kernel,heads,splits,causal,ms\nfa2,,,True,{ms}\nfa2,True,,,{ms}\n"

    config = FIXED.replace("[kernel, size]", "[kernel, heads, splits, causal]")
    pull = world.repo({CONFIG_PATH: config, CUDA: sparse(1)}).open_pull()
    run_of(pull, cuda=sparse(2))
    world.settle()
    assert "`fa2:causal=True`" in report(pull)

    world.ask(pull, "@bot update-expected fa2:causal=True")

    assert pull.read(CUDA) == sparse(1).replace("True,1", "True,2")
