"""What the troublesome installation of `benchmarks.isolation` sends.

Each function arranges one input on the stand-in, and returns a test of whether the bot gave the right result.
"""

import gzip
import re

from bot.github.downloads import PARALLEL_DOWNLOADS
from bot.sandbox import zip_of
from tests.support.world import (
    CONFIG,
    CONFIG_PATH,
    CUDA,
    ROCM,
    UPDATE,
    bench,
    csv,
    replies,
    report,
    run_of,
    verdicts,
)

INSTALLATION = 2
DEADLINE_SECONDS = 20
WORSE = csv({"vision_maskrcnn": "pass,300"}).encode()


def new_repo(hub, name, files=None, installation=INSTALLATION):
    usual = {CONFIG_PATH: CONFIG, CUDA: csv(), ROCM: csv()}
    return hub.create_repo(f"team{installation}/{name}", usual | (files or {}), installation)


def from_fork(repo, files=None):
    return repo.open_pull(files, fork=repo.fork("stranger"))


def fails_with(pull, words):
    return lambda: pull.check.conclusion == "failure" and words in f"{report(pull)}{pull.check.summary}"


def in_bucket(hub, name, content, headers=None, jobs=1):
    """A pull request whose jobs left this file in the bucket, under `name`."""
    config = re.sub("artifact: .*", f"url: {hub.bucket_url}/{name}/{{shard}}/vision.csv", CONFIG)
    pull = new_repo(hub, name, {CONFIG_PATH: config}).open_pull()
    run = pull.start_run("benchmarks")
    for shard in range(jobs):
        hub.put_object(f"{name}/{shard}/vision.csv", content, headers)
        run.add_job(f"bench (cuda, vision, {shard})").finish()
    run.finish()
    return pull


def a_file_name_of_3000_underscores(hub):
    config = f"version: 1\npreset: pytorch\nvars: {{bucket: '{hub.bucket_url}'}}\nrepeat: {{times: 0}}\n"
    pull = from_fork(hub.create_repo("team2/pytorch", {CONFIG_PATH: config}, INSTALLATION))
    run = pull.start_run("inductor")
    job = run.add_job("cpu / test (inductor_torchbench_cpu_smoketest_perf, 1, 1, linux.24xl)")
    name = f"test-reports-test-inductor_torchbench_cpu_smoketest_perf-1-1-linux.24xl_{job.id}.zip"
    hub.put_object(
        f"team2/pytorch/{run.id}/1/artifact/{name}", zip_of({f"inductor_inference_{'_' * 3_000}.txt": ""})
    )
    job.finish()
    run.finish()
    return fails_with(pull, "_cpu_smoketest.csv")


def regexes_that_backtrack(hub):
    config = CONFIG.replace("job: '", r"job: '^(\w+ ?)+ \(x|^(.|.|..)+\2$|")
    pull = new_repo(hub, "regex", {CONFIG_PATH: config}).open_pull()
    run = pull.start_run("benchmarks")
    run.add_job("benchmark of the inductor backend on the newest cuda (a100)").finish()
    run.finish()
    return fails_with(pull, "benchmarks[0].job")


def downloads_that_trickle(hub):
    hub.stall("^/bucket/trickle/", DEADLINE_SECONDS / 10, times=None)
    return fails_with(
        in_bucket(hub, "trickle", WORSE, jobs=PARALLEL_DOWNLOADS), "did not end within the limit"
    )


def a_flood_of_long_comments(hub):
    pull = new_repo(hub, "flood").open_pull()
    for number in range(16):
        pull.say(f"@bot help\n\n{number}" + "\n- a" * 4_000, "stranger")
    return lambda: len(replies(pull)) == 6 and "the limit is" in replies(pull)[-1]


def a_config_edit_with_9000_overrides(hub):
    overrides = ",".join(f"{{model: m{number:x},tolerance: 9}}" for number in range(9_000))
    edited = CONFIG.replace("better: lower", f"better: lower, overrides: [{overrides}]")
    pull = from_fork(new_repo(hub, "overrides"), {CONFIG_PATH: edited})
    bench(pull)
    return lambda: f"{9_000 - report(pull).count('` added'):,} more lines left out" in report(pull)


def a_command_that_lists_160_flaky_models(hub):
    models = [f"m{number}" for number in range(160)]
    pull = new_repo(hub, "flaky", {CUDA: csv(dict.fromkeys(models, "pass,1"))}).open_pull()
    run_of(pull, cuda=dict.fromkeys(models, "pass,2"))
    pull.say(f"@bot flaky {' '.join(models)}")
    return lambda: pull.read(".github/baseline-flaky.yml").count("model:") == len(models)


def a_compressed_file(hub):
    padding = b"".join(b"# %x\n" % (number**5 % 2**61) for number in range(9_000))
    pull = in_bucket(hub, "gzip", gzip.compress(padding + WORSE), {"Content-Encoding": "gzip"})
    return lambda: verdicts(pull) == [("FAIL", "vision_maskrcnn", "cuda")]


def a_body_that_ends_early(hub):
    hub.cut("^/bucket/cut/", 2, "sent", times=None)
    return fails_with(in_bucket(hub, "cut", WORSE), "its host announced")


def formulas(hub):
    pull = from_fork(new_repo(hub, "formulas"))
    bench(pull, {"=HYPERLINK(A1)": "pass,1", "alexnet": "+cmd,0", "hf_T5": "pass,4"})
    pull.say(UPDATE)
    return lambda: pull.read(CUDA) == csv({"hf_T5": "pass,4"})


def a_file_of_1001_columns(hub):
    pull = from_fork(new_repo(hub, "wide"))
    bench(pull, ("name" + "".join(f",c{number}" for number in range(1_000)) + "\n") * 2)
    return fails_with(pull, "the limit of 1,000 columns")


def a_file_of_50000_new_rows(hub):
    pull = from_fork(new_repo(hub, "long"))
    bench(pull, {f"m{number}": "pass,1" for number in range(50_000)})
    return fails_with(pull, "50,000")


INPUTS = (
    a_file_name_of_3000_underscores,
    regexes_that_backtrack,
    a_flood_of_long_comments,
    a_config_edit_with_9000_overrides,
    a_command_that_lists_160_flaky_models,
    a_compressed_file,
    a_body_that_ends_early,
    formulas,
    a_file_of_1001_columns,
    a_file_of_50000_new_rows,
    downloads_that_trickle,
)
