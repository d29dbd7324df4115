"""Baselines that several entries, or several jobs' columns, have in common."""

from tests.support.world import CONFIG, CONFIG_PATH, CUDA, ROCM, UPDATE, bench, csv, job, run_of

ENTRY = CONFIG[CONFIG.index("  - job") : CONFIG.index("      accuracy")]
BREAKS = "      graph_breaks: {better: lower}\n"
WIDE_PATH = "expected/vision.csv"
WIDE = r"""version: 1
repeat: {times: 0}
workflows: [benchmarks]
benchmarks:
  - job: 'bench \((?P<dtype>\w+), (?P<suite>\w+), (?P<shard>\d+)\)'
    artifact: 'results-{dtype}-{suite}-{shard}'
    actual: '{suite}.csv'
    baseline: 'expected/{suite}.csv'
    metrics:
      breaks: {better: lower, column: '{dtype}'}
"""


def test_loosening_a_second_entrys_column_is_shown(world):
    repo = world.repo({CONFIG_PATH: CONFIG.replace(BREAKS, ENTRY + BREAKS)})
    pull = repo.open_pull({CUDA: csv({"resnet50": "pass,70"}), "a.py": "x"})
    bench(pull, cuda={"resnet50": "pass,70"})
    world.settle()
    assert pull.check.title == "All as expected; loosens 1 expectation"


def test_a_second_entrys_file_under_the_same_template_turns_green(world):
    config = CONFIG + ENTRY.replace("bench ", "perf ") + "      speedup: {better: higher, tolerance: 5%}\n"
    pull = world.repo(
        {CONFIG_PATH: config, "expected/cuda/ops.csv": "name,speedup\ngemm,1.00\n", CUDA: None, ROCM: None}
    ).open_pull()
    run = pull.start_run("benchmarks")
    perf = run.add_job("perf (cuda, ops, 1)")
    perf.upload("results-cuda-ops-1", {"ops.csv": "name,speedup\ngemm,2.00\n"})
    perf.finish()
    run.finish()
    world.ask(pull, UPDATE)
    assert (pull.read("expected/cuda/ops.csv"), pull.check.conclusion) == (
        "name,speedup\ngemm,2.00\n",
        "success",
    )


def test_a_wide_file_with_a_column_of_notes_turns_green(world):
    pull = world.repo({CONFIG_PATH: WIDE, WIDE_PATH: "name,fp32,notes\na,5,see issue\n"}).open_pull()
    run_of(pull, fp32="name,breaks\na,4\n")
    world.ask(pull, UPDATE)
    assert (pull.read(WIDE_PATH), pull.check.conclusion) == ("name,fp32,notes\na,4,see issue\n", "success")


def test_a_new_row_waits_for_a_columns_job_unless_it_is_named(world):
    before = "name,fp32,fp16\na,1,\n"
    pull = world.repo({CONFIG_PATH: WIDE, WIDE_PATH: before}).open_pull()
    run = pull.start_run("benchmarks")
    job(run, "fp32", "name,breaks\na,1\nb,2\n")
    run.add_job("bench (fp16, vision, 1)").finish("failure")
    run.finish()

    assert "`b`: its row would have a blank cell" in world.ask(pull, UPDATE)
    assert pull.read(WIDE_PATH) == before
    world.ask(pull, f"{UPDATE} b")
    assert pull.read(WIDE_PATH) == before + "b,2,\n"
