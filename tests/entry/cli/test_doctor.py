import pytest

from tests.support import synthesis as torch
from tests.support.cli import writes
from tests.support.repeats import repeating
from tests.support.world import CONFIG, CONFIG_PATH, CUDA, FLAKY_PATH, ROCM, bench, csv, job

DOCTOR = "doctor --repo acme/kernels"


def problems(done):
    return [line for line in done.lines if line.startswith("problem:")]


def test_it_follows_each_job_to_its_baseline_and_writes_nothing(shell, repo, hub):
    bench(repo, cuda={"alexnet": "fail_accuracy,0"})

    done = shell(DOCTOR)

    assert (done.code, done.lines[-1], writes(hub)) == (0, "No problems.", [])
    assert f"bench (cuda, vision, 1) results-cuda-vision-1 vision.csv (4 rows) {CUDA}" in done.lines
    assert "cannot be known without writing" in done.out
    assert "default branch" not in done.out


@pytest.mark.parametrize(
    ("old", "new", "words", "existing"),
    [
        ("[benchmarks]", "[bench]", "No workflow is named 'bench'", "benchmarks"),
        ("'bench ", "'test ", "matches no job", "bench (cuda, vision, 1)"),
        ("'results-", "'result-", "found no artifact result-cuda-vision-1", "results-cuda-vision-1"),
        ("'{suite}.csv", "'{suite}s.csv", "has no file 'visions.csv'", "vision.csv"),
    ],
)
def test_each_miss_shows_the_names_that_exist(shell, repo, old, new, words, existing):
    bench(repo)
    shell.write({CONFIG_PATH: CONFIG.replace(old, new)})

    done = shell(DOCTOR)

    assert done.code == 1
    assert words in problems(done)[0]
    assert done.lines[done.lines.index(problems(done)[0]) + 1] == existing
    assert "once it is on the default branch" in done.out


@pytest.mark.parametrize(
    ("config", "is_warned"),
    [(repeating(), True), (CONFIG, False), (repeating().replace("-{shard}'", "-{attempt}'"), False)],
    ids=["one name", "no repeats", "a name for each attempt"],
)
def test_it_warns_of_an_artifact_name_that_repeats_would_share(shell, repo, config, is_warned):
    bench(repo)
    shell.write({CONFIG_PATH: config})
    done = shell(DOCTOR)
    assert (done.code, "benchmarks[0].artifact is the same in every attempt" in done.out) == (0, is_warned)


def test_one_mistake_is_not_spelled_out_for_every_job(shell, repo):
    run = repo.start_run("benchmarks")
    for shard in range(8):
        job(run, shard=shard)
    run.finish()
    shell.write({CONFIG_PATH: CONFIG.replace("'results-", "'result-")})
    assert problems(shell(DOCTOR))[3:] == ["problem: The same goes for 5 more jobs in the table."]


@pytest.mark.parametrize(
    ("files", "actual", "words"),
    [
        ({CUDA: csv() + "=======\n"}, None, f"{CUDA}, line 6: holds the merge conflict marker"),
        ({FLAKY_PATH: "all: {a: b}"}, None, FLAKY_PATH),
        ({CONFIG_PATH: CONFIG + "coment: changes\n"}, None, "the nearest valid key is 'comment'"),
        ({}, "name,accuracy\nalexnet,pass\n", "vision.csv has no column graph_breaks"),
        ({}, "model,accuracy\nalexnet,pass\n", "has no header with the key column 'name'"),
        ({}, "name,accuracy\n", "vision.csv has no rows"),
    ],
)
def test_files_that_cannot_be_compared(shell, repo, files, actual, words):
    bench(repo, cuda=actual)
    shell.write(files)
    done = shell(DOCTOR)
    (problem,) = problems(done)
    assert (done.code, words in problem) == (1, True)


def test_a_baseline_that_does_not_exist_yet_is_a_note(shell, repo):
    bench(repo)
    (shell.folder / ROCM).rename(shell.folder / "expected/rocm/visoin.csv")

    done = shell(DOCTOR)

    assert done.code == 0
    assert f"note: {ROCM} does not exist yet" in done.out
    assert "expected/rocm/visoin.csv" in done.lines


def test_a_failed_build_or_a_crashed_job_is_not_the_configs_fault(shell, repo):
    run = repo.start_run("benchmarks")
    job(run)
    run.add_job("bench (rocm, vision, 1)").finish("failure")
    run.finish()
    later = repo.start_run("benchmarks")
    later.add_job("build").finish("failure")
    later.finish()

    done = shell(DOCTOR)
    assert (done.code, "note: bench (rocm, vision, 1) [failure]: found no" in done.out) == (0, True)


def test_a_config_that_could_not_be_tried_is_a_problem(shell, repo):
    repo.start_run("benchmarks")
    assert problems(shell(DOCTOR)) == [
        "problem: The workflow 'benchmarks' has no finished run to try the config on."
    ]


def test_what_a_preset_covers_and_the_repository_does_not_run_is_a_note(shell, repo, hub):
    built = torch.torch_job("aot_inductor_torchbench", platform="rocm")
    files = torch.repo_files({built.baselines[0]: csv()}, hub.bucket_url)
    run = repo.start_run("inductor")
    ran = run.add_job(built.name)
    ran.upload(built.artifact_name(ran.id), built.reports(files))
    ran.finish()
    run.finish()
    shell.write(files)

    done = shell(DOCTOR)
    assert (done.code, "note: No workflow is named 'inductor-nightly'" in done.out) == (0, True)


def test_a_tokens_permissions(shell, repo, hub):
    bench(repo)
    shell.log_in(hub, hub.user_token("stranger"))
    done = shell(DOCTOR)
    assert (done.code, "note: The token's account cannot push here" in done.out) == (0, True)

    shell.log_in(hub, hub.actions_token(repo, contents="read", pull_requests="write", issues="write"))
    assert problems(shell(DOCTOR)) == ["problem: The token lacks the permission actions: read."]


def test_an_apps_permissions_are_known_in_full(shell, repo, hub):
    bench(repo)
    shell.export(**hub.app_env())
    assert "ok: The App has the permissions" in shell(DOCTOR).out

    hub.permissions["contents"] = "read"
    assert problems(shell(DOCTOR)) == ["problem: The App lacks the permission contents: write."]
    assert writes(hub) == []


def test_no_color(shell, repo):
    bench(repo)
    shell.export(FORCE_COLOR="1", TERM="xterm")
    assert "\x1b[32mok:" in shell(DOCTOR).out
    shell.export(NO_COLOR="1")
    plain = shell(DOCTOR).out
    assert ("ok:" in plain, "\x1b[3" in plain) == (True, False)


def test_it_needs_a_config(shell):
    done = shell(DOCTOR)
    assert (done.code, "`baseline-bot init` writes one" in done.err) == (2, True)


def test_a_metric_for_which_no_baseline_has_a_column_is_named(shell, repo):
    bench(repo)
    assert "is not compared" not in shell(DOCTOR).out
    shell.write(dict.fromkeys((CUDA, ROCM), "name,accuracy\nalexnet,pass\n"))
    assert "vision.csv has no column for graph_breaks yet. `update-expected`" in shell(DOCTOR).out


def test_a_mistyped_baseline_path_shows_the_files_of_that_name(shell, repo):
    bench(repo)
    shell.write({CONFIG_PATH: CONFIG.replace("'expected/", "'expect/")})
    assert CUDA in shell(DOCTOR).lines


def test_it_takes_the_settings_that_register_wrote(shell, repo, hub):
    bench(repo)
    shell.write({"app.env": "".join(f'{name}="{value}"\n' for name, value in hub.app_env().items())})
    assert "ok: The App has the permissions" in shell(f"{DOCTOR} --env-file app.env").out


TIMED = CONFIG.replace("accuracy: {good: [pass]}", "ms: {better: lower, tolerance: 5%}").replace(
    "      graph_breaks: {better: lower}\n", ""
)
SIZES = "name,rows,ms,commit\ngemm,1024,1.5,ab12cd3\ngemm,2048,3.1,ab12cd3\n"


def doctor_on(shell, repo, files, config=TIMED, **other_artifacts):
    run = repo.start_run("benchmarks")
    started = run.add_job("bench (cuda, text, 1)")
    for name, contents in {"results-cuda-text-1": files, **other_artifacts}.items():
        started.upload(name, contents)
    started.finish()
    run.finish()
    shell.write({CONFIG_PATH: config})
    return shell(DOCTOR)


@pytest.mark.parametrize(
    ("files", "edit", "words"),
    [
        ({"text.csv": SIZES}, "", "merges 2 different rows of text.csv into 1. Add rows to `key`."),
        ({"text.csv": SIZES}, "key: [name, rows]", None),
        ({"text.csv": SIZES}, "where: {rows: 1024}", None),
        ({"text.csv": "name,trial,ms\ngemm,1,1.5\ngemm,2,1.6\n"}, "", None),
        ({"text.csv": "name,ms\ngemm,1.5\ngemm,1.6\n"}, "", None),
        ({"fwd.csv": SIZES, "bwd.csv": SIZES}, "key: [name, rows]", "Put {file} in `actual`"),
        ({"run1.csv": SIZES, "run2.csv": SIZES}, "key: [name, rows]", None),
    ],
)
def test_a_key_that_merges_different_rows_is_a_problem_and_repeats_are_not(shell, repo, files, edit, words):
    config = TIMED.replace("'{suite}.csv'", f"'*.csv'\n    {edit}")
    done = doctor_on(shell, repo, files, config)
    assert [words in problem for problem in problems(done)] == ([True] if words else [])
    assert done.code == bool(words)


def test_it_names_result_files_that_no_entry_reads(shell, repo):
    results = "name,ms\ngemm,1.5\n"
    files = {"text.csv": results, "conv.csv": results, "old.csv": results, "log.csv": "name,frame\nf,1\n"}
    config = TIMED.replace("    metrics:", "    ignore: old.csv\n    metrics:")

    done = doctor_on(shell, repo, files, config, nightly={"text.csv": results}, wheel={"a.whl": "binary"})

    start = done.lines.index("note: No entry reads 2 files of 'benchmarks' with results:")
    assert done.lines[start + 1 : start + 3] == ["results-cuda-text-1: conv.csv", "nightly: text.csv"]
    assert done.code == 0
