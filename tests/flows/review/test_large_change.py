"""A change that adds a graph break to 40 of PyTorch's models, in 22 of its real baselines."""

import csv
import re

from tests.support.pytorch_ci import TorchCI
from tests.support.schemas import data_dir
from tests.support.synthesis import EXPECTED, GRAPH_BREAKS_FLAKY, real_baselines, real_jobs
from tests.support.world import UPDATE, bench, report
from tests.support.world import csv as vision_csv

BROKEN = ("inductor_torchbench_inference.csv", "resnet50")


def large_change(data):
    """The jobs that feed 22 baselines, and one more graph break for 40 models wherever those list them."""
    baselines, flaky = real_baselines(data), {name for names in GRAPH_BREAKS_FLAKY.values() for name in names}
    fed = {path for job in real_jobs(data) for path in job.baselines if path.startswith(EXPECTED)}
    rows = {
        path: [row for row in csv.DictReader(baselines[path].splitlines()) if row["accuracy"] == "pass"]
        for path in sorted(path for path in fed if "torchbench" in path)[:22]
    }
    names = sorted({row["name"] for listed in rows.values() for row in listed} - flaky)[::2][:40]
    planted = {
        path.removeprefix(f"{EXPECTED}/"): {
            row["name"]: {"graph_breaks": int(row["graph_breaks"]) + 1}
            for row in listed
            if row["name"] in names
        }
        for path, listed in rows.items()
    }
    return [job for job in real_jobs(data) if rows.keys() & set(job.baselines)], planted


def first_screen(text):
    return text.partition("<details>")[0].strip()


def test_the_report_and_the_reply_fit_one_screen_and_drop_nothing(world, hub):
    jobs, planted = large_change(data_dir())
    changed = {(model, path) for path, models in planted.items() for model in models}
    planted[BROKEN[0]].setdefault(BROKEN[1], {})["accuracy"] = "fail_accuracy"
    ci = TorchCI(hub, real_baselines(data_dir()), jobs)
    ci.stops_at_a_failed_check = False
    pull = ci.repo.open_pull()
    ci.play(pull, planted)
    world.settle()

    text = report(pull)
    screen = first_screen(text)
    assert len(screen.splitlines()) <= 40
    order = [
        "accuracy `pass` → `fail_accuracy`: `resnet50`",
        "graph_breaks +1: 40 models in 22 files",
        UPDATE,
    ]
    assert sorted(order, key=screen.index) == order
    assert len(re.findall(r"^\| ❌ FAIL \| `\w+` \| graph_breaks", text, re.MULTILINE)) == 40
    by_file = re.findall(r"^- \[.* graph_breaks .* for (.*)$", text, re.MULTILINE)
    in_rows = re.findall(r"^\| ❌ FAIL \| `\w+` \| graph_breaks.*", text, re.MULTILINE)
    assert ", ".join(by_file).count("`") // 2 + "".join(in_rows).count("](") == len(changed)
    assert "left out" not in text

    reply = first_screen(world.ask(pull, UPDATE))
    assert len(reply.splitlines()) <= 40
    assert reply.index("`fail_accuracy`") < reply.index("graph_breaks +1: 40 models in 22 files")
    loosened = first_screen(report(pull))
    assert len(loosened.splitlines()) <= 40
    assert loosened.index("`fail_accuracy`") < loosened.index("graph_breaks +1: 40 models in 22 files")


def test_what_the_comment_has_no_room_for_is_on_the_checks_page(world):
    models = {f"a_model_with_a_rather_long_name_{number}": "pass,1" for number in range(1_000)}
    repo = world.repo({f"expected/{name}/vision.csv": vision_csv(base=models) for name in ("cuda", "rocm")})
    pull = repo.open_pull()
    bench(pull, vision_csv(base=dict.fromkeys(models, "pass,2")), vision_csv(base=models))
    world.settle()

    assert "The check's page" in report(pull)
    assert re.findall(r"\| `(a_model\w+)` \|", report(pull) + pull.check.text) == sorted(models)
