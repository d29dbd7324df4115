"""A config is strict, and says what is wrong with it."""

import pytest

from bot.core.ci.reading import match_actual
from bot.core.ci.results import diagnose
from bot.core.config.documents import MAX_DOCUMENT_BYTES
from bot.core.config.feeds import feeds_of
from bot.core.config.project import CONFIG_PATH, parse_config
from bot.core.errors import BadInput
from bot.presets import PRESETS
from tests.support.values import CUDA, FLAKY, config, config_text, job, parsed

PRESET = "version: 1\npreset: pytorch\n"
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def metric(**keys):
    return config_text(metrics={"x": keys})


BAD = [
    (PRESET + "workflow: [x]", "unknown key 'workflow' (the nearest valid key is 'workflows')"),
    (PRESET + "sweep: {agre: 2}", "'agre' in sweep (the nearest valid key is 'agree')"),
    (PRESET + "run: {x: {lable: y}}", "'lable' in run.x (the nearest valid key is 'label')"),
    (config_text(basline="x"), "'basline' in benchmarks[0] (the nearest valid key is 'baseline')"),
    (metric(beter="lower"), "'beter' in benchmarks[0].metrics.x (the nearest valid key is 'better')"),
    (PRESET + "more_benchmarks: [{jb: x}]", "'jb' in more_benchmarks[0] (the nearest valid key is 'job')"),
    (
        PRESET
        + "more_benchmarks: [{job: x, artifact: '{y}', actual: a, baseline: b, metrics: {m: {good: p}}}]",
        "more_benchmarks[0].artifact: unknown field {y}",
    ),
    ("version: 1\npreset: pytroch", "unknown preset 'pytroch' (the nearest is 'pytorch')"),
    ("", "starting with 'version: 1'"),
    ("- a", "starting with 'version: 1'"),
    ("preset: pytorch", "the key 'version' is missing"),
    ("version: 1", "the key 'workflows' is missing"),
    ("version: 2\npreset: pytorch", "version: Input should be 1"),
    (PRESET + "comment: never", "'always' or 'changes'"),
    (PRESET + "sweep: 3", "sweep: should hold keys and values"),
    (PRESET + "sweep: {cron: nightly}", "should be a cron line"),
    (PRESET + "run: {x: {}}", "either 'label' or 'dispatch'"),
    (PRESET + "flaky: {file: ../x.yml}", "not a plain path"),
    (PRESET + "pull_request_tag: x", "needs a group"),
    (config_text(job="("), "not a valid regular expression"),
    (config_text(job="(" * 2_000 + ")" * 2_000), "not a valid regular expression"),
    (config_text(baseline="{suit}.csv"), "unknown field {suit}"),
    (config_text(baseline="{run_id}.csv"), "unknown field {run_id}"),
    (config_text(baseline="../{suite}.csv"), "plain path"),
    (config_text(baseline="*.csv"), "plain path"),
    (config_text(baseline=None), "needs 'baseline'"),
    (config_text(artifact=None), "needs 'artifact' or 'url'"),
    (config_text(columns=["x"]), "lacks the key column 'name'"),
    (config_text(key=["name", "1st"], actual="{1st}.csv"), "{1st}"),
    (metric(), "either 'good'"),
    (metric(good=["pass"], tolerance="5%"), "'tolerance' is for numbers"),
    (metric(better="lower", tolerance="five"), "such as 5%"),
    (metric(better="lower", tolerance="-5%"), "such as 5%"),
    (metric(better="lower", floor=1), "a floor goes with"),
    (metric(better="higher", overrides=[{"floor": 1}]), "an override sets"),
    (PRESET + "a: [", "line 3: is not valid YAML"),
    (PRESET + "version: 1", "duplicate key"),
    (PRESET + "repeat: {at_commit: {tag: trunk}}", "'tag' needs the field {sha}"),
    (PRESET + "repeat: {at_commit: {tag: 't/{sha}', input: sha}}", "needs either 'tag' or 'input'"),
    (PRESET + "repeat: {times: -1}", "repeat.times"),
    (PRESET + "\tvars: {}", "not valid YAML"),
    (PRESET + "a: !!python/name:os.getcwd", "not valid YAML"),
    (PRESET + "a: !!bool perhaps", "not valid YAML"),
    (PRESET + "a: !!timestamp soon", "not valid YAML"),
    (PRESET + "a: !!int ''", "not valid YAML"),
    (PRESET + "a: 2026-13-45", "not valid YAML"),
    (PRESET + "a: \0", "not valid YAML"),
    (PRESET + "? {a: [b]}\n: c", "not valid YAML"),
    ("%YAML 1.7\n---\n" + PRESET, "not valid YAML"),
    (PRESET + "a: &a [*a]", "an alias contains itself"),
    ("- " * 2_000, "nested too deeply"),
    ("{" * 4_000, "past the limit of 20 open brackets"),
    (f"a: [&a {'x' * 20_000}{', *a' * 60}]", "aliases expand to more than the limit of 1,048,576 characters"),
    (ALIASES, "aliases expand to more than the limit"),
    ("#" * (MAX_DOCUMENT_BYTES + 1), "larger than the limit"),
]


@pytest.mark.parametrize(("text", "words"), BAD, ids=[words for _, words in BAD])
def test_a_bad_config_names_its_file_and_the_cause(text, words):
    with pytest.raises(BadInput) as caught:
        parse_config(text.encode(), PRESETS)
    assert caught.value.file == CONFIG_PATH
    assert words in str(caught.value)


def test_a_config_saved_on_windows_is_the_same_config():
    assert parsed("\ufeff" + PRESET.replace("\n", "\r\n")).model_dump() == parsed(PRESET).model_dump()


def test_the_repositorys_keys_override_the_presets():
    own = parsed(PRESET + "vars: {bucket: 'https://b.test'}\nworkflows: mine\nflaky: {file: f.yml}")
    assert own.vars == parsed(PRESET).vars | {"bucket": "https://b.test"}
    assert (own.workflows, own.flaky.file) == (("mine",), "f.yml")
    assert own.flaky.scripts == parsed(PRESET).flaky.scripts


ENTRIES = "[{job: x, artifact: y, actual: a, baseline: b, metrics: {m: {good: p}}}]"


@pytest.mark.parametrize(
    ("keys", "watched", "shared"),
    [
        ("", "inductor operator_benchmark trunk", "trunk"),
        (f"more_benchmarks: {ENTRIES}", "inductor operator_benchmark trunk", "trunk"),
        (f"benchmarks: {ENTRIES}", "inductor operator_benchmark", ""),
        ("workflows: [inductor, pull]", "inductor pull", ""),
        ("workflows: trunk", "trunk", "trunk"),
        ("workflows: inductor\nshared_workflows: pull", "inductor pull", "pull"),
        ("shared_workflows: []", "inductor operator_benchmark", ""),
    ],
)
def test_a_config_with_its_own_workflows_or_entries_watches_no_further_ones(keys, watched, shared):
    config, names = parsed(PRESET + keys), ["inductor", "operator_benchmark", "pull", "trunk"]
    assert list(filter(config.watches, names)) == watched.split()
    assert list(filter(config.is_shared, names)) == shared.split()


@pytest.mark.parametrize(
    ("path", "writable"),
    [
        (CUDA, True),
        (FLAKY, True),
        (CONFIG_PATH, False),
        ("expected/cuda/deep/timm.csv", False),
        (f"other/{CUDA}", False),
        (f"{CUDA}.py", False),
    ],
)
def test_only_baselines_and_the_flaky_file_are_writable(path, writable):
    assert config().is_writable(path) is writable


@pytest.mark.parametrize(
    ("path", "matches"),
    [
        ("timm.csv", True),
        ("a/b/timm.csv", True),
        ("my_timm.csv", False),
        ("timm.csv.bak", False),
        ("timmxcsv", False),
    ],
)
def test_an_actual_is_matched_on_whole_parts_at_the_end_of_its_path(path, matches):
    (feed,) = feeds_of(config(), job().name)
    assert (match_actual(feed, path, feed.values) is not None) is matches


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("RuntimeError: CUDA error: out of memory", "ran out of GPU memory"),
        ("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB", "ran out of GPU memory"),
        ("MemoryError", "ran out of host memory"),
        ("OSError: [Errno 28] No space left on device", "ran out of disk space"),
        ("##[error]The action 'Test' has timed out after 240 minutes.", "timed out"),
        ("##[error]The runner has received a shutdown signal.", "lost its runner"),
        ("Xid 79", "lost its GPU"),
    ],
)
def test_a_log_names_the_cause_of_a_gap(line, cause):
    settings = config({"causes": [{"pattern": r"Xid \d+", "cause": "lost its GPU"}]})
    log = ["start", f"2026-01-01T12:00:00.0000000Z \x1b[31m{line}\x1b[0m", "The operation was canceled."]
    assert diagnose(settings, log) == (cause, line)
    assert diagnose(settings, log[:1]) is None


@pytest.mark.parametrize(
    ("more", "times"),
    [("", 2), ("check: advisory", 0), ("check: advisory\nrepeat: {daily: 5}", 2), ("repeat: {times: 0}", 0)],
)
def test_an_advisory_check_starts_no_job_unless_the_config_itself_sets_repeat(more, times):
    repeat = parse_config((PRESET + more).encode(), PRESETS).repeat
    assert (repeat.times, repeat.at_commit.tag_of("abc")) == (times, "trunk/abc")
