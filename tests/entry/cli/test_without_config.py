"""`update` and then `check`, on files that no config describes."""

import json

import pytest

FILES = "--actual r.csv --expected e.csv"


def check_after(shell, before, after, name="r.csv"):
    files = FILES.replace("r.csv", name)
    shell.write({name: before})
    assert shell(f"update {files}").code == 0
    shell.write({name: after})
    return shell(f"check {files} --format json")


def verdicts(done):
    return done.code, {verdict for verdict, *_ in done.changes}


@pytest.mark.parametrize(
    ("column", "before", "after", "verdict"),
    [
        ("lm_loss", "2.5", "inf", "NO_RESULT"),
        ("lm_loss", "2.5", "", "NO_RESULT"),
        ("lm_loss", "2.5", "4.725", "FAIL"),
        ("status", "ok", "error", "FAIL"),
        ("status", "done", "crashed", "FAIL"),
        ("correct", "true", "false", "FAIL"),
        ("exit_code", "0", "3", "FAIL"),
        *((name, "0.95", "0.12", "FAIL") for name in ("f1", "exact_match", "pass@1", "recall", "gsm8k")),
        ("hbm_gbs", "2400.5", "800.1", "FAIL"),
        ("acc", "0.801", "0.765", "FAIL"),
        ("acc", "0.762", "0.405", "FAIL"),
        ("acc", "0.762", "0.801", "IMPROVED"),
        ("accuracy", "0.8507", "0.8510", None),
        ("kernels", "10.0", "12.0", "FAIL"),
        ("kernels", "1e3", "1001", "FAIL"),
        ("kernels", "10.0", "10", None),
        ("sd_latency_ms", "10.5", "31.5", "FAIL"),
        ("verified", "True", "False", "FAIL"),
        ("diverged", "no", "yes", "FAIL"),
        ("causal", "False", "False", None),
        ("t", "96 ms", "300 ms", "FAIL"),
        ("t", "96.25 ms", "0.0963 s", None),
        ("step", "96.25 ms", "0.0963 s", None),
        ("t", '"1,250.5 ms"', '"3,750.5 ms"', "FAIL"),
        ("peak", "1.5 GB", "4.5 GB", "FAIL"),
        ("peak", "1.5 GB", "1510 MB", None),
        ("loop", "900.5 Hz", "300.1 Hz", "FAIL"),
        ("speedup", "1.52x", "0.5x", "FAIL"),
        ("scale", "2.0x", "2x", None),
        ("acc", "70.5 ± 0.1", "60.5 ± 0.1", "FAIL"),
        ("acc", "70.5 ± 0.1", "70.6 ± 0.4", None),
        ("time_hash", "10.5", "31.5", "FAIL"),
        ("wall", "1m5s", "3m15s", "FAIL"),
        ("wall", "59.5s", "1m0.123s", None),
        ("wall_ms", "1m1s", "1m", None),
        ("end_to_end", "0:01:05", "0:03:15", "FAIL"),
        ("started", "10:01:05", "23:03:15", None),
        ("stamp", "10:01:05 AM", "11:03:15 PM", None),
        ("torch", "2.9.0", "2.10.1", None),
        ("iterations", "42", "126", "FAIL"),
        ("iterations", "1000", "1000", None),
        ("iter", "1", "3", "FAIL"),
        ("rounds", "42", "126", "FAIL"),
    ],
)
def test_a_column_that_changes_in_every_row(shell, column, before, after, verdict):
    text = f"name,{column},step_ms\na,{{0}},96.25\nb,{{0}},50.5\n".format
    done = check_after(shell, text(before), text(after))
    assert done.changes == ([(verdict, "a", column), (verdict, "b", column)] if verdict else [])
    assert done.code == bool(verdict)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("r.csv", "elapsed,name,ms\n@,a,1.5\n"),
        ("r.csv", "name,elapsed,ms\na,@,1.5\na,@.5,1.5\n"),
        ("r.json", '{"build": "@", "started": "14:03:22", "gemm_ms": 1.5}'),
    ],
    ids=["first column", "repeats", "map"],
)
def test_a_duration_is_read_wherever_it_stands(shell, name, text):
    done = check_after(shell, text.replace("@", "0:01:05"), text.replace("@", "0:03:15"), name)
    assert (done.code, [verdict for verdict, *_ in done.changes]) == (1, ["FAIL"])


@pytest.mark.parametrize(
    ("column", "before", "after"),
    [("cost", "$0.35", "$1.05"), ("ops", "3.6k", "1.2k"), ("time", "ca. 5", "ca. 15")],
)
def test_a_result_that_cannot_be_read_blocks_when_it_changes(shell, column, before, after):
    text = f"name,{column},ms\na,{{}},1.5\n".format
    assert check_after(shell, text(before), text(before)).code == 0
    shell.write({"r.csv": text(after)})
    done = shell(f"check {FILES}")
    assert (done.code, f"'{after}' cannot be read" in done.err) == (1, True)


@pytest.mark.parametrize("baseline", [None, "name,iterations,real_time,time_unit\na,900,1.5,ns\n"])
def test_a_known_tools_loop_count_is_no_result(shell, baseline):
    text = "name,iterations,real_time,cpu_time,time_unit\na,{},1.5,1.5,ns\n".format
    shell.write({"e.csv": baseline} if baseline else {})
    assert verdicts(check_after(shell, text(900), text(2700))) == (0, set())
    assert not baseline or ",900," in shell.read("e.csv")


def test_a_baseline_that_was_copied_from_durations_is_refused_for_that_cause(shell):
    shell.write(dict.fromkeys(["r.csv", "e.csv"], "name,wall,ms\na,1m5s,1.5\n"))
    done = shell(f"check {FILES}")
    assert (done.code, "'1m5s' in column 'wall' is not a number" in done.err) == (2, True)


def test_a_column_that_is_gone_has_no_result(shell):
    done = check_after(shell, "name,lm_loss,ms\na,2.5,9.5\n", "name,ms\na,9.5\n")
    assert (done.code, done.changes) == (1, [("NO_RESULT", "a", "lm_loss")])


@pytest.mark.parametrize(
    ("unit", "worse"), [("Hz", 100.5), ("req/min", 100.5), ("us/op", 900.5), ("furlongs", 100.5)]
)
def test_the_unit_outranks_the_name(shell, unit, worse):
    text = f"name,score,unit\na,{{}},{unit}\n".format
    assert verdicts(check_after(shell, text(300.5), text(worse))) == (1, {"FAIL"})


def test_an_accuracy_table_compares_every_score(shell):
    text = "model,img_size,top1,top1_err,param_count\nnet,224,{},{},25.5\n".format
    done = check_after(shell, text(80.5, 19.5), text(0.1, 99.9))
    assert done.changes == [("FAIL", "net:224", "top1"), ("FAIL", "net:224", "top1_err")]


def test_each_name_of_a_map_has_its_own_rule_and_clocks_are_no_results(shell):
    def text(**changes):
        values = {
            "accuracy": 0.85,
            "step_ms": 10.5,
            "zork": 7,
            "accuracy_stderr": 0.01,
            "end_time": 1767229261.5,
        }
        return json.dumps([{"name": name, "value": value} for name, value in (values | changes).items()])

    noise = {"step_ms": 10.8, "accuracy_stderr": 0.02, "end_time": 1799229261.5}
    assert verdicts(check_after(shell, text(), text(**noise), "r.json")) == (0, set())
    shell.write({"r.json": text(accuracy=0.82, zork=6)})
    done = shell("check --actual r.json --expected e.csv --format json")
    assert done.changes == [("FAIL", "accuracy", "value"), ("FAIL", "zork", "value")]


def test_rows_that_the_baseline_cannot_tell_apart_are_refused(shell):
    done = check_after(shell, "name,ms\na,1.5\n", "name,dtype,ms\na,fp16,1.5\na,fp8,1.6\na,fp32,2.9\n")
    assert (done.code, "r.csv: has rows that differ only in 'dtype'" in done.err) == (2, True)


def test_files_for_different_cases_are_not_repeats(shell):
    text = "name,ms\nforward,{}\n".format
    shell.write({"resnet18.csv": text(1.5), "resnet34.csv": text(1.6), "resnet50.csv": text(1.7)})
    files = "--actual resnet18.csv --actual resnet34.csv --actual resnet50.csv --expected e.csv"
    shell(f"update {files}")
    shell.write({"resnet50.csv": text(5.1), "vit.csv": text(1.6)})
    done = shell(f"check {files} --actual vit.csv --format json")
    assert done.changes == [("FAIL", "resnet50:forward", "ms"), ("NEW", "vit:forward", "ms")]


@pytest.mark.parametrize("name", ["r.csv", "r.json"])
def test_an_empty_result_file_is_named_as_the_cause(shell, name):
    files = FILES.replace("r.csv", name)
    shell.write({name: ""})
    first = shell(f"update {files}")
    assert (first.code, first.err) == (2, f"error: {name}: is empty\n")
    shell.write({"e.csv": "name,median,unit\na,1.5,s\n"})
    later = shell(f"check {files}")
    assert (later.code, f"{name}: empty" in later.out) == (1, True)


def test_a_result_that_the_baseline_lacks_is_named(shell):
    done = check_after(shell, "name,ms\na,1.5\n", "name,ms,accuracy,iterations\na,1.5,0.1,9\n")
    assert (done.code, done.err.endswith("has no column for it: accuracy, iterations\n")) == (0, True)


def test_a_column_with_a_usual_name_may_have_blanks(shell):
    text = "task,model,ms\na,,{}\nb,tiny,2.5\n".format
    assert check_after(shell, text(1.5), text(4.5)).changes == [("FAIL", "a", "ms")]


def test_calibrate_asks_for_a_direction_where_the_file_gives_none(shell):
    shell.write({f"{run}.csv": f"N,Triton\n1024.000000,1.{run}\n" for run in range(5)})
    done = shell("calibrate --expected e.csv 0.csv 1.csv 2.csv 3.csv 4.csv")
    assert (done.code, "set `better` in the config" in done.err) == (2, True)


def test_a_size_with_a_unit_still_names_its_row(shell):
    text = "name,buffer,latency\na,4 KB,{} ms\na,4 MB,190 ms\n".format
    assert check_after(shell, text(96), text(300)).changes == [("FAIL", "a:4 KB", "latency")]


@pytest.mark.parametrize(
    ("status", "error", "changes"),
    [
        ("ok", "CUDA out of memory", [("NO_RESULT", "a", "ms")]),
        ("ok", "None", []),
        ("crashed", "CUDA out of memory", [("FAIL", "a", "status")]),
    ],
)
def test_a_row_with_an_error_has_no_time(shell, status, error, changes):
    text = "name,status,ms,Error\na,{},1.5,{}\nb,ok,2.5,\n".format
    assert check_after(shell, text("ok", ""), text(status, error)).changes == changes


def test_old_commits_in_an_appended_file_are_not_repeats(shell):
    first = "commit,name,ms\nabc1234,a,1.5\n"
    assert check_after(shell, first, "commit,name,ms\n" + "abd1234,a,1.5\n" * 2).code == 0
    done = check_after(shell, first, f"{first}abd1234,a,1.5\nabe1234,a,4.5\n")
    assert (done.code, "several values of 'commit'" in done.err) == (2, True)


def test_against_a_baseline_from_one_run_every_row_90_percent_slower_fails(shell):
    def text(factor):
        return "name,ms\n" + "".join(f"k{row},{factor * (row + 1.5):.3f}\n" for row in range(12))

    assert verdicts(check_after(shell, text(1), text(1.9))) == (1, {"FAIL"})
