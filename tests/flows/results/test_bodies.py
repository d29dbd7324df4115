"""A download is whole or refused, and ends by its deadline."""

import base64
import gzip
import hashlib
import random
import re
import threading
import zlib

import pytest

from bot.core.config.globs import matches_glob
from bot.core.errors import MAX_FILE_BYTES, BadInput
from bot.entry.settings import S3_HOSTS
from bot.flows.installs import JOB
from bot.flows.queue.work import work
from bot.github.archives import LARGE_BYTES, unpacked
from bot.github.downloads import PARALLEL_DOWNLOADS, Storage
from bot.sandbox import zip_of
from tests.support.server import until
from tests.support.world import CONFIG, CONFIG_PATH, bench, csv, report, verdicts

# Cut by two bytes, the last row reads as the expected 30.
WORSE = csv({"vision_maskrcnn": "pass,300"}).encode()
FOUND = [("FAIL", "vision_maskrcnn", "cuda")]
NOISE = base64.encodebytes(random.Random(0).randbytes(75_000))
LONG = b"".join(b"# " + line for line in NOISE.splitlines(keepends=True)) + WORSE
GZIP = {"Content-Encoding": "gzip"}


def ran(world, artifact=None):
    """A pull request whose one job left `vision.csv` unzipped: as this artifact, or else in the bucket."""
    place = "artifact: vision.csv" if artifact else f"url: {world.hub.bucket_url}/vision.csv"
    pull = world.repo({CONFIG_PATH: re.sub("artifact: .*", place, CONFIG)}).open_pull()
    run = pull.start_run("benchmarks")
    job = run.add_job("bench (cuda, vision, 1)")
    if artifact:
        job.upload("vision.csv", WORSE).content = artifact
    job.finish()
    run.finish()
    world.settle()
    return pull


def fetched(hub, seconds=60):
    link = Storage(["127.0.0.1"], seconds).public(f"{hub.bucket_url}/vision.csv")
    with unpacked(link, lambda path: True, threading.RLock()) as contents:
        return contents.files["vision.csv"]


def hashed(algorithm, data):
    return base64.b64encode(hashlib.new(algorithm, data).digest()).decode()


def test_a_long_file_that_is_stored_compressed_is_read_whole(world, hub):
    hub.put_object("vision.csv", gzip.compress(LONG), GZIP)

    assert verdicts(ran(world)) == FOUND


@pytest.mark.parametrize(
    ("stored", "headers"),
    [
        (zlib.compress(LONG), {"Content-Encoding": "deflate"}),
        (gzip.compress(LONG[:9]) + gzip.compress(LONG[9:]), {"Content-Encoding": "GZIP, aws-chunked"}),
        (gzip.compress(zip_of({"vision.csv": LONG})), GZIP),
        (LONG, {"Content-Encoding": "utf-8", "Content-MD5": hashed("md5", LONG)}),
        (LONG, {"x-goog-stored-content-encoding": "gzip", "x-goog-hash": f"md5={hashed('md5', b'packed')}"}),
        (LONG, {"Content-Range": "bytes 5-9/10"}),
    ],
    ids=["deflate", "two members", "zip", "no compression", "unpacked by the host", "another range"],
)
def test_what_hosts_do_to_an_object_is_undone(hub, stored, headers):
    hub.put_object("vision.csv", stored, headers)

    assert fetched(hub) == LONG


@pytest.mark.parametrize(
    ("stored", "headers", "words"),
    [
        (gzip.compress(WORSE)[:-9], GZIP, "its gzip data is cut off"),
        (zlib.compress(WORSE)[:-5], {"Content-Encoding": "deflate"}, "its deflate data is cut off"),
        (WORSE, {"Content-Encoding": "br"}, "has Content-Encoding: br; use gzip"),
        (gzip.compress(bytes(2**20), 1) * 17, GZIP, f"above the limit of {MAX_FILE_BYTES:,} bytes"),
        (WORSE[:-2], {"x-goog-hash": f"crc32c=AAAAAA==, md5={hashed('md5', WORSE)}"}, "match the checksum"),
        (WORSE[:-2], {"Repr-Digest": f"sha-256=:{hashed('sha256', WORSE)}:"}, "match the checksum"),
    ],
    ids=["gzip", "deflate", "brotli", "bomb", "md5", "sha256"],
)
def test_an_object_that_is_not_what_its_host_says_is_refused(hub, stored, headers, words):
    hub.put_object("vision.csv", stored, headers)

    with pytest.raises(BadInput, match=words):
        fetched(hub)


@pytest.mark.parametrize(
    ("ranges", "length"), [(True, "whole"), (True, "sent"), (True, "none"), (False, "whole"), (False, "none")]
)
def test_a_body_that_ends_early_is_fetched_again(hub, ranges, length):
    hub.ranges = ranges
    hub.put_object("vision.csv", WORSE)
    hub.cut("^/bucket/", 2, length)

    assert fetched(hub) == WORSE


@pytest.mark.parametrize(
    ("ranges", "length", "words"),
    [
        (False, "none", "it ends within a line, and its host gives no length"),
        (True, "sent", f"its host announced {len(WORSE)} bytes and sent {len(WORSE) - 2}"),
        (True, "whole", "the download broke off"),
    ],
)
def test_a_body_that_always_ends_early_is_a_gap(world, hub, ranges, length, words):
    world.bot.install = JOB  # A job makes fewer tries than a server, which keeps this short.
    hub.ranges = ranges
    hub.put_object("vision.csv", WORSE)
    hub.cut("^/bucket/", 2, length, times=None)
    pull = ran(world)

    assert f"vision.csv: {words}" in report(pull)
    assert pull.check.conclusion == "failure"


def test_a_whole_body_needs_no_length(hub):
    hub.ranges = False
    hub.put_object("vision.csv", WORSE)
    hub.cut("^/bucket/", 0, "none")

    assert fetched(hub) == WORSE
    assert len(hub.requests) == 1


def test_an_unzipped_artifact_is_held_to_githubs_digest(world):
    world.bot.install = JOB
    pull = ran(world, artifact=WORSE[:-2])

    assert "vision.csv: it does not match the digest that GitHub lists" in report(pull)
    assert pull.check.conclusion == "failure"


def test_an_object_that_grows_between_two_ranges_is_read_again(world, hub):
    hub.put_object("vision.csv", LONG[:-2])
    hub.after("GET", "^/bucket/", lambda: hub.put_object("vision.csv", LONG))

    assert verdicts(ran(world)) == FOUND


@pytest.mark.parametrize("in_headers", [False, True])
def test_a_host_that_sends_a_byte_now_and_then_meets_the_deadline(world, hub, in_headers):
    world.bot.storage = Storage(["127.0.0.1"], seconds=0.3)
    hub.put_object("vision.csv", LONG)
    hub.stall("^/bucket/", 0.01, in_headers, times=None)
    pull = ran(world)

    assert "vision.csv: the download did not end within the limit of 0.3 seconds" in report(pull)
    assert pull.check.conclusion == "failure"


def test_stalled_downloads_hold_up_no_other_installation(world, hub):
    large, go_on, inbox = WORSE + b"#" * LARGE_BYTES, threading.Event(), world.bot.store.inbox
    config = re.sub("artifact: .*", f"url: {hub.bucket_url}/{{shard}}/vision.csv", CONFIG)
    run = (
        world.repo({CONFIG_PATH: config}, "slow/kernels", installation=2).open_pull().start_run("benchmarks")
    )
    for shard in range(PARALLEL_DOWNLOADS):
        run.add_job(f"bench (cuda, vision, {shard})").finish()
        hub.put_object(f"{shard}/vision.csv", large)
        # The second request stalls: it is made during the turn for large inputs.
        path = f"^/bucket/{shard}/"
        hub.after("GET", path, lambda path=path: hub.before("GET", path, go_on.wait))
    run.finish()
    world.receive(hub.take_deliveries()[-1:])
    work(world.bot, *inbox.due_times())
    (slow_key,) = inbox.due_times()
    slow = threading.Thread(target=work, args=(world.bot, slow_key))
    slow.start()
    try:
        until(lambda: sum(r.host == "storage" for r in hub.requests) > PARALLEL_DOWNLOADS, "the stall")
        pull = world.repo().open_pull()
        bench(pull, large.decode())
        world.receive(hub.take_deliveries()[-1:])
        while keys := inbox.due_times().keys() - {slow_key}:
            work(world.bot, keys.pop())
        assert (verdicts(pull), slow.is_alive()) == (FOUND, True)
    finally:
        go_on.set()
        slow.join()


@pytest.mark.parametrize(
    ("host", "is_allowed"),
    [
        ("b.s3.amazonaws.com", True),
        ("b.s3.us-east-2.amazonaws.com", True),
        ("b.s3-us-west-2.amazonaws.com", True),
        ("a.b.s3.dualstack.ap-southeast-1.amazonaws.com", True),
        ("b.s3.us-east-2.amazonaws.com.example.org", False),
        ("b.s3.us-east-2.elb.amazonaws.com", False),
        ("b.execute-api.us-east-2.amazonaws.com", False),
    ],
)
def test_buckets_of_every_region_are_allowed_by_default(host, is_allowed):
    assert any(matches_glob(host, glob) for glob in S3_HOSTS) == is_allowed
