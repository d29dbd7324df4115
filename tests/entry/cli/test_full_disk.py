"""A command that cannot finish writing leaves every file as it was, and names the one that failed."""

import resource
import stat
from contextlib import contextmanager

import pytest

from bot.entry.files import write_whole
from tests.support.world import CONFIG, CONFIG_PATH, CUDA, csv

TIMED = CONFIG.replace("graph_breaks: {better: lower}", "ms: {better: lower, tolerance: auto}")


@pytest.fixture
def room_for(monkeypatch):
    """What `ulimit -f` does: no file can grow beyond this many bytes."""
    monkeypatch.setattr("sys.dont_write_bytecode", True)  # Python would keep a cut-off copy of a module.

    @contextmanager
    def limited(size):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    return limited


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def timings(ms):
    return f"name,accuracy,ms\ngemm,pass,{ms}\nsoftmax,pass,{ms + 1}\n"


RUNS = {f"{number}.csv": timings(10.5 + number / 100) for number in range(12)}


@pytest.mark.parametrize(
    ("files", "line", "written"),
    [
        ({CUDA: csv(), "a.csv": csv({"hf_T5": "pass,4"})}, f"update --actual a.csv --expected {CUDA}", CUDA),
        ({"a.csv": csv()}, f"update --actual a.csv --expected {CUDA}", CUDA),
        (
            {CONFIG_PATH: TIMED, CUDA: timings(10.5), **RUNS},
            f"calibrate --expected {CUDA} {' '.join(RUNS)}",
            CUDA,
        ),
        ({CUDA: csv()}, "init --force", CONFIG_PATH),
    ],
    ids=["update", "a first baseline", "calibrate", "init"],
)
def test_a_full_disk_harms_no_file(shell, room_for, files, line, written):
    shell.write({CONFIG_PATH: CONFIG, **files})
    before = files_in(shell.folder)
    with room_for(20):
        done = shell(line)

    assert (done.code, done.err.endswith(f"{written}: File too large\n")) == (2, True), done.err
    assert files_in(shell.folder) == before
    assert (shell(line).code, files_in(shell.folder) != before) == (0, True)


def test_no_file_changes_if_a_later_one_does_not_fit(tmp_path, room_for):
    small, large = tmp_path / "small.csv", tmp_path / "large.csv"
    write_whole({small: b"old", large: b"old"})
    with room_for(20), pytest.raises(OSError, match=r"large\.csv"):
        write_whole({small: b"new", large: b"new" * 10})

    assert files_in(tmp_path) == {small: b"old", large: b"old"}


def test_a_file_keeps_its_mode_and_a_link_stays_a_link(tmp_path):
    target, link, new, plain = (tmp_path / name for name in ("target", "link", "new", "plain"))
    target.touch()
    target.chmod(0o750)
    link.symlink_to("target")
    plain.touch()
    write_whole({link: b"new", new: b"new"})

    assert (link.is_symlink(), target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (
        True,
        b"new",
        0o750,
    )
    assert new.stat().st_mode == plain.stat().st_mode


def test_register_finds_the_disk_full_before_github_gives_out_the_key(shell, hub, room_for):
    shell.export(GITHUB_API_URL=hub.api_url)
    with room_for(1_000):
        done = shell("register --url https://bot.example.com --no-browser")

    assert (done.code, done.err, done.out) == (2, "error: baseline-bot.env: File too large\n", "")
    assert files_in(shell.folder) == {}
