"""Finding and reading results: the bucket, GitHub's artifacts, ranges, limits and damage."""

import io
import random
import re
import zipfile

import pytest

from bot.core.errors import MAX_FILE_BYTES
from bot.flows.results.fetch import MAX_TOTAL_BYTES, MAX_TOTAL_ROWS
from bot.github.archives import MAX_DIRECTORY_BYTES, MAX_WANTED_FILES
from bot.github.downloads import MAX_DOWNLOAD_BYTES
from bot.sandbox import zip_of
from tests.support.pytorch_ci import padded
from tests.support.world import CONFIG, CONFIG_PATH, csv, report, verdicts

CHANGED = csv({"hf_T5": "pass,6"})
FOUND = [("FAIL", "hf_T5", "cuda")]
ZIP = zip_of({"out/vision.csv": CHANGED})
NAME = "results-cuda-vision-1"
STORES = pytest.mark.parametrize("store", ["bucket", "artifact"])
PATHS = {"bucket": "^/bucket/", "artifact": "^/artifacts/"}


def open_pull(world, bucket=None, config=CONFIG):
    url = f"    url: '{bucket or world.hub.bucket_url}/results-cuda-vision-{{shard}}'\n    artifact:"
    return world.repo({CONFIG_PATH: config.replace("    artifact:", url)}).open_pull()


def leave(pull, *contents, store="artifact"):
    """A run with one shard for each content. None uploads nothing."""
    run = pull.start_run("benchmarks")
    for shard, content in enumerate(contents, 1):
        job, name = run.add_job(f"bench (cuda, vision, {shard})"), f"results-cuda-vision-{shard}"
        if content is not None and store == "bucket":
            pull.hub.put_object(name, content)
        elif content is not None:
            job.upload(name, b"").content = content
        job.finish()
    run.finish()
    return run


def judged(world, *contents, store="artifact"):
    pull = open_pull(world)
    leave(pull, *contents, store=store)
    world.settle()
    return pull


def to_storage(hub):
    return [request for request in hub.requests if request.host == "storage"]


def with_names(count, length):
    return zip_of({"vision.csv": CHANGED} | {f"{n}.xml".rjust(length, "x"): "" for n in range(count)})


def test_the_bucket_is_tried_first_and_spares_githubs_rate_limit(world, hub):
    pull = open_pull(world)
    hub.put_object(NAME, ZIP)
    leave(pull, zip_of({"vision.csv": csv()}))
    world.settle()

    assert verdicts(pull) == FOUND
    assert [r.path for r in hub.requests if "artifacts" in r.path] == []


@pytest.mark.parametrize(
    "in_bucket", [None, ZIP[:40], zip_of({"other.csv": "x"})], ids=["none", "cut", "other"]
)
def test_the_artifact_stands_in_for_what_the_bucket_lacks(world, hub, in_bucket):
    if in_bucket:
        hub.put_object(NAME, in_bucket)

    assert verdicts(judged(world, ZIP)) == FOUND


def test_a_gap_names_both_places(world):
    wanted = f"{NAME} (missing from the bucket, or private) or artifact {NAME}"

    assert wanted in report(judged(world, None))


def test_storage_never_gets_a_token_even_from_netrc(world, hub, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login someone password secret\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    hub.put_object(NAME, ZIP)
    judged(world, None, ZIP, None)

    assert {r.path.split("/")[1] for r in to_storage(hub)} == {"bucket", "artifacts", "logs"}
    assert [r.path for r in to_storage(hub) if "Authorization" in r.headers] == []


@pytest.mark.parametrize("redirected", [False, True])
def test_a_host_that_is_not_allowed_is_not_contacted(world, hub, redirected):
    other_name = hub.bucket_url.replace("127.0.0.1", "localhost")
    hub.put_object("moved", ZIP)
    hub.redirect_object(NAME, f"{other_name}/moved")
    pull = open_pull(world, None if redirected else other_name)
    leave(pull, None)
    world.settle()

    assert "the host localhost is not in BASELINE_BOT_RESULT_HOSTS" in report(pull)
    assert [r.path for r in hub.requests if "localhost" in r.headers["Host"]] == []


def test_a_password_in_the_address_is_refused(world, hub):
    pull = open_pull(world, hub.bucket_url.replace("://", "://someone:secret@"))
    leave(pull, None)
    world.settle()

    assert "is not a plain http(s) URL" in report(pull)
    assert "secret" not in report(pull)
    assert to_storage(hub) == []


def test_a_redirect_to_an_allowed_host_is_followed(world, hub):
    hub.put_object("moved", ZIP)
    hub.redirect_object(NAME, "moved")

    assert verdicts(judged(world, None)) == FOUND


@pytest.mark.parametrize(
    ("target", "words"),
    [(NAME, "redirects more than 5 times"), ("http://[", "its address is not a valid URL")],
)
def test_a_redirect_that_leads_nowhere_is_a_gap(world, hub, target, words):
    hub.redirect_object(NAME, target)

    assert f"{NAME}: {words}" in report(judged(world, None))


@STORES
def test_only_a_small_share_of_a_large_zip_is_read(world, hub, store):
    content = padded({"out/vision.csv": CHANGED}, 5 * 2**20)

    assert verdicts(judged(world, content, store=store)) == FOUND
    assert sum(request.sent for request in to_storage(hub)) < 0.03 * len(content)


@STORES
def test_a_host_without_ranges_sends_the_zip_once(world, hub, store):
    hub.ranges = False
    content = padded({"out/vision.csv": CHANGED}, 5 * 2**20)

    assert verdicts(judged(world, content, store=store)) == FOUND
    assert [r.sent for r in to_storage(hub) if r.status == 200] == [len(content)]


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("text", [CHANGED, CHANGED + "# remark\n" * 20_000], ids=["short", "long"])
def test_an_unzipped_artifact_is_read(world, hub, ranges, text):
    hub.ranges = ranges
    pull = world.repo({CONFIG_PATH: re.sub("artifact: .*", "artifact: '{suite}.csv'", CONFIG)}).open_pull()
    run = pull.start_run("benchmarks")
    job = run.add_job("bench (cuda, vision, 1)")
    job.upload("vision.csv", text.encode())
    job.finish()
    run.finish()
    world.settle()

    assert verdicts(pull) == FOUND


@STORES
@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda: zip_of({"logs.zip": zip_of({"a.log": "a"}), "r.zip": ZIP}), id="zip in a zip"),
        pytest.param(
            lambda: zip_of({"r.zip": bytes(padded({"vision.csv": CHANGED}, 2**20))}), id="large inner"
        ),
        pytest.param(lambda: with_names(3_000, 120), id="large directory"),
        pytest.param(
            lambda: zip_of({"out\\vision.csv": CHANGED, "out/._vision.csv": "\0"}), id="other systems"
        ),
    ],
)
def test_zips_of_other_shapes_are_read(world, store, make):
    assert verdicts(judged(world, make(), store=store)) == FOUND


@pytest.mark.parametrize("listed", [0, 100, 2**19, 2**20 - 1_000, 2**20 + 50_000, 2**22])
def test_a_wrong_listed_size_does_no_harm(world, hub, listed):
    pull = open_pull(world)
    (artifact,) = leave(pull, bytes(listed)).artifacts
    content = padded({"vision.csv": CHANGED}, 2**20)
    hub.after("GET", r"/runs/\d+/artifacts", lambda: setattr(artifact, "content", content))
    world.settle()

    assert verdicts(pull) == FOUND


# Limits


def test_a_download_above_the_cap_is_refused_before_it_is_made(world, hub):
    hub.ranges = False
    pull = judged(world, bytes(MAX_DOWNLOAD_BYTES + 1), store="bucket")

    assert f"{NAME}: needs a download above the limit of {MAX_DOWNLOAD_BYTES:,} bytes" in report(pull)
    assert sum(request.sent for request in to_storage(hub)) < MAX_DOWNLOAD_BYTES / 10


def declaring(size, name, data, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        archive.writestr(name, data)
        archive.filelist[0].file_size = size
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (
            lambda: zip_of({"vision.csv": bytes(MAX_FILE_BYTES + 1)}),
            f"vision.csv: brings the results above the limit of {MAX_FILE_BYTES:,} bytes unpacked",
        ),
        (lambda: declaring(100, "vision.csv", bytes(2**22)), "Bad CRC-32 for file 'vision.csv'"),
        (lambda: declaring(1, "vision.csv", "a", zipfile.ZIP_BZIP2), "packed other than by deflate"),
        (lambda: declaring(MAX_DOWNLOAD_BYTES + 1, "r.zip", ZIP), f"{NAME}: holds zips above the limit"),
        (lambda: zip_of({"a.zip": zip_of({"b.zip": ZIP})}), "left no file `vision.csv`"),
        (lambda: with_names(MAX_DIRECTORY_BYTES // 50_000 + 1, 50_000), f"{NAME}: lists more than"),
        (
            lambda: zip_of({f"{n}/vision.csv": "" for n in range(MAX_WANTED_FILES + 1)}),
            f"{NAME}: holds more than the limit of {MAX_WANTED_FILES:,} result files",
        ),
        (
            lambda: zip_of({"vision.csv": CHANGED + "a,b\n" * MAX_TOTAL_ROWS}),
            f"vision.csv: brings the results of this commit above the limit of {MAX_TOTAL_ROWS:,} rows",
        ),
        (
            lambda: zip_of({f"{n}/vision.csv": CHANGED + "a,b\r" * (MAX_TOTAL_ROWS // 4) for n in range(4)}),
            f"{NAME}: brings the results of this commit above the limit of {MAX_TOTAL_ROWS:,} rows",
        ),
    ],
    ids=["bomb", "lying bomb", "bzip2", "inner bomb", "depth", "names", "files", "rows", "rows of several"],
)
def test_a_zip_above_a_limit_is_a_gap_and_the_rest_is_judged(world, make, words):
    pull = judged(world, make(), ZIP)

    assert words in report(pull)
    assert verdicts(pull) == FOUND


def test_the_limits_hold_for_a_commits_jobs_together_however_they_arrive(world):
    # Long cells reach the limit with few rows, which keeps this quick.
    content = zip_of({"vision.csv": csv({f"m{n}": f"{'x' * 120_000},0" for n in range(100)})})
    pull = open_pull(world, config=CONFIG.replace("    metrics:", "    new_models: ignore\n    metrics:"))
    run = pull.start_run("benchmarks")
    for shards in ([1], [2, 3, 4]):
        for shard in shards:
            job = run.add_job(f"bench (cuda, vision, {shard})")
            job.upload(f"results-cuda-vision-{shard}", content)
            job.finish()
        world.settle()

    assert report(pull).count(f"above the limit of {MAX_TOTAL_BYTES:,} bytes") == 2


# Damage


def damaged(content, dice):
    data = bytearray(content)
    # Headers are at the two ends, and that is where damage leads a reader astray.
    at = dice.choice([dice.randrange(len(data)), dice.randrange(50), len(data) - 1 - dice.randrange(150)])
    match dice.randrange(5):
        case 0:
            del data[at:]
        case 1:
            del data[at : at + dice.randint(1, 40)]
        case 2:
            data[at] ^= 1 << dice.randrange(8)
        case 3:
            data[at : at + 4] = dice.choice([b"\0", b"\xff"]) * 4
        case _:
            data[at:at] = dice.randbytes(dice.randint(1, 9))
    return bytes(data)


@pytest.mark.parametrize("shape", ["small", "large", "nested"])
def test_a_damaged_zip_gives_the_true_rows_or_a_gap_that_names_the_file(world, shape):
    content = {
        "small": ZIP,
        "large": zip_of({"vision.csv": CHANGED, "trace": random.Random(0).randbytes(70_000)}),
        "nested": ZIP,
    }[shape]
    dice = random.Random(shape)
    broken = [damaged(content, dice) for _ in range(50)]
    pull = judged(
        world, ZIP, *(zip_of({"r.zip": b}) if shape == "nested" else b for b in broken), store="bucket"
    )

    gaps = [line for line in report(pull).splitlines() if "**NO RESULT**" in line]
    named = r"cannot be read: `(results-cuda-vision-\d+|\S*vision.csv): \w.+\w|left no file `vision.csv`"
    assert len(gaps) > 20
    assert [line for line in gaps if not re.search(named, line) or "()" in line] == []
    assert verdicts(pull) == FOUND  # Other rows would be a conflict.


@STORES
@pytest.mark.parametrize("status", [500, 503, 429, None])
def test_a_passing_fault_of_storage_is_retried(world, hub, store, status):
    hub.fail("GET", PATHS[store], status)
    pull = judged(world, ZIP, store=store)

    assert verdicts(pull) == FOUND
    assert "NO RESULT" not in report(pull)


@STORES
def test_an_outage_of_storage_is_never_stored_or_shown_as_no_results(world, hub, store):
    pull = open_pull(world)
    leave(pull, ZIP, store=store)
    hub.fail("GET", PATHS[store], 503, times=None)
    world.settle(patience=0)
    assert report(pull) is None
    assert not (pull.check and pull.check.conclusion)

    hub.clear_faults()
    world.settle()

    assert verdicts(pull) == FOUND
    assert pull.comments[0].edits == 0


def test_a_signed_link_that_has_run_out_is_asked_for_again(world, hub):
    hub.fail("GET", PATHS["artifact"], 403, times=4)

    assert verdicts(judged(world, ZIP)) == FOUND
    assert sum(request.path.endswith("/zip") for request in hub.requests) == 2
