"""The inputs that `benchmarks.growth` measures. Each builds its input at a size, and returns the work."""

import io
import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from bot.core.ci.evidence import workflow_state
from bot.core.ci.reading import match_actual
from bot.core.ci.results import diagnose, run_values
from bot.core.ci.runs import Job
from bot.core.commands import parse_commands
from bot.core.config.feeds import feeds_of
from bot.core.config.project import parse_config
from bot.core.config.templates import match_end
from bot.core.errors import BadInput
from bot.core.flaky.editor import add_entries, remove_entries
from bot.core.flaky.lists import FlakyEntry, parse_flaky_file, parse_script
from bot.core.review.config_loosenings import config_edits
from bot.core.review.review import with_edits
from bot.core.tables.formats import FORMATS, read_records
from bot.core.tables.samples import without_samples
from bot.core.update.plan import UnknownName
from bot.core.verdicts.judge_commit import Checkout, judge_all
from bot.entry import logs, output
from bot.presets import PRESETS
from bot.report.commands import updates
from bot.report.pull import comment
from bot.report.terminal import terminal
from bot.report.text.patch import render_patch
from bot.sandbox import Hub
from tests.support import values
from tests.support.values import CUDA, FLAKY, as_bytes, config, config_text, table
from tests.support.world import World, replies

Work = Callable[[], object]


class Case(NamedTuple):
    prepare: Callable[[int], Work]
    size: int
    shape: str = ""


CASES: dict[str, list[Case]] = defaultdict(list)
KEPT = ExitStack()  # What cases have started. The caller closes it.

PRESET = parse_config(b"version: 1\npreset: pytorch", PRESETS)
SMOKE_JOB = "cpu / test (inductor_torchbench_cpu_smoketest_perf, 1, 1, linux.24xl)"


def counted(name: str, size: int):
    """A case whose size is a number of rows, entries or jobs."""

    def register(prepare: Callable[[int], Work]) -> None:
        CASES[name].append(Case(prepare, size))

    return register


def repeated(name: str, size: int, motifs: Sequence[str]):
    """Cases whose text is one motif, repeated to a number of characters."""

    def register(read: Callable[[str], object]) -> None:
        for motif in motifs:

            def prepare(length: int, motif: str = motif) -> Work:
                text = motif * max(1, length // len(motif))
                return lambda: read(text)

            CASES[name].append(Case(prepare, size, repr(motif)))

    return register


def report_and_update(files, *actuals, settings=None, before=None) -> None:
    """All that a look and an `update-expected` compute, from the files' bytes to the texts."""
    settings = settings or config()
    made = [values.result(a, settings=settings) if isinstance(a, str | bytes) else a for a in actuals]
    judgement = judge_all(settings, Checkout(as_bytes(files)), made)
    review = values.assessed(judgement)
    if before is not None:
        review = with_edits(review, settings, as_bytes(before), PRESETS)
    comment.render_report(review)
    list(terminal.check_lines(judgement, "update"))
    with suppress(UnknownName):
        update = values.planned(judgement, settings=settings)
        updates.account(update, judgement)
        render_patch(update.files)


# Comments

MARKDOWN = [
    *'`<>[*-#@/,“"\\& \n\t',
    "`a``b",
    "<!--",
    "<a ",
    "<a b='",
    "<?",
    "<![CDATA[",
    "<!A ",
    "</a",
    "> ",
    "- ",
]
MARKDOWN += [
    "1. ",
    "a\n",
    "\n\n@a",
    "\n@bot x",
    "\n- a",
    "\n> a\nb",
    "\n```",
    "\n<div>",
    "\n\n    a",
    "a:",
    " “a",
]


@repeated("a comment", 6_500, MARKDOWN)
def _(text):
    parse_commands(f"@bot flaky {text}x\n\n{text}x", "baseline-bot")


@counted("a comment of ever longer code fences", 6_500)
def _(size):
    text = "@bot flaky " + "".join("`" * n + "a" for n in range(1, int((2 * size) ** 0.5)))
    return lambda: parse_commands(text, "baseline-bot")


@counted("a flood of comments, from the webhook to the replies", 12)
def _(size):
    hub = KEPT.enter_context(Hub())
    world = World(hub, Path(KEPT.enter_context(TemporaryDirectory()), "bot.sqlite"))
    KEPT.callback(world.bot.close)
    pull = world.repo().open_pull()
    world.settle()
    for number in range(size):
        pull.say(f"@bot help\n\n{number}" + "\n- a" * 500, "stranger")

    def work():
        world.settle()
        assert len(replies(pull)) == min(size, 6)

    return work


# Names

NAMES = ["_", "/", "a/", "_/", "a_", " ", ", ", "test", "test (", "cpu_", "(", "1", "unstable ", "\n"]


@repeated("a file's name, under the preset", 6_000, NAMES)
def _(text):
    (feed,) = feeds_of(PRESET, SMOKE_JOB)
    known = run_values(feed, Job(SMOKE_JOB), "pytorch/pytorch")
    for ending in (".txt", "_cpu_smoketest.csv", "/_cpu_smoketest.csv"):
        match_actual(feed, f"inductor_inference_{text}{ending}", known)


@repeated("a file's name, where a field is used twice", 6_000, NAMES)
def _(text):
    match_end("**/{a}_{b}_{c}/{a}_{b}_{c}.csv", f"{text}/{text}x.csv", {})


@repeated("a path in a pull request", 400, NAMES)
def _(text):
    PRESET.is_tracked(f"benchmarks/dynamo/ci_expected_accuracy/{text}cpu_{text}/_inference.csv")
    FlakyEntry("all", "m", baselines=("*a*_*/*x",)).covers_baseline(text)


@repeated("a job's name, under the preset", 40, NAMES)
def _(text):
    feeds_of(PRESET, f"{text} / test ({text}_timm, 1, 2, {text})")


@repeated("a job's name, outside the config's regex", 6_000, NAMES)
def _(text):
    feeds_of(config(), f"{text}bench (cuda, timm, 1)")


@counted("jobs of one baseline", 50)
def _(size):
    jobs = [values.job(shard=n, id=n) for n in range(size)]
    files = {CUDA: table(*(f"m{n},pass,1" for n in range(size)))}
    actuals = [values.result(table(f"m{n},fail,2"), job) for n, job in enumerate(jobs)]
    return lambda: (
        workflow_state(config(), [(values.run(), jobs)]),
        report_and_update(files, *actuals),
    )


@counted("jobs with a baseline each", 50)
def _(size):
    jobs = [values.job(suite=f"s{n}", id=n) for n in range(size)]
    files = {f"expected/cuda/s{n}.csv": table("m,pass,1") for n in range(0, size, 2)}
    actuals = [values.result(table("m,fail,2"), job) for job in jobs]
    return lambda: (
        workflow_state(config(), [(values.run(), jobs)]),
        report_and_update(files, *actuals, before={}),
    )


# Logs

LOGS = [
    "a",
    " ",
    "\n",
    "a\n",
    "\x1b[",
    "\x1b[1;",
    "CUDA ",
    "torch.",
    "::",
    "\u200b",
    "-----BEGIN ",
    "://a:",
    "eyJ",
]
LOGS += ["?x-amz-a"]


@repeated("a job's log", 25_000, LOGS)
def _(text):
    diagnose(config({"causes": [{"pattern": r"^E\w+: ", "cause": "failed"}]}), text.splitlines())


@repeated("text that is printed or logged", 6_000, LOGS)
def _(text):
    output.as_text(logs.redacted(text))


# Result files and baselines

CSV = [
    *' ,;\t"#\n\r\ufeff1a=',
    '""',
    ',"',
    '"\n',
    ' "',
    " #",
    "a #",
    "1,",
    "1.",
    ",000",
    " \n",
    "#\n",
    "a\n",
    ", ",
    "-;",
]


@repeated("a CSV file's first line", 10_000, CSV)
def _(text):
    report_and_update({CUDA: text + table("m,pass,1")}, text + table("m,fail,2"))


@repeated("a CSV file's cell", 10_000, CSV)
def _(text):
    for rows in (f"m,x{text}x,1", f'"m{text}x",pass,1', f"{text}m,pass,{text}"):
        report_and_update({CUDA: table("a,pass,1")}, table("a,fail,2", rows))
        report_and_update(
            {CUDA: table(rows, "a,pass,1")}, table("a,fail,2"), before={CUDA: table("a,pass,0")}
        )


def rows(size: int, cells: str, name: str = "m{}", header: str = values.HEADER) -> str:
    return table(*(f"{name.format(n)},{cells.format(n)}" for n in range(size)), header=header)


@counted("rows that fail", 400)
def _(size):
    files, actual = {CUDA: rows(size, "pass,1")}, rows(size, "fail{0},{0}")
    return lambda: report_and_update(files, actual)


@counted("rows that are new, and rows that are lost", 400)
def _(size):
    files, actual = {CUDA: rows(size, "pass,1")}, rows(size, "pass,1", "m{}x")
    return lambda: report_and_update(files, actual)


@counted("rows of one name", 400)
def _(size):
    header = "name,speedup"
    files, actual = {CUDA: table("m,1", header=header)}, rows(size, "2.{}", "m", header)
    return lambda: report_and_update(files, actual)


@counted("rows that a pull request loosens", 400)
def _(size):
    before, after = {CUDA: rows(size, "pass,1")}, {CUDA: rows(size, "fail,{}")}
    return lambda: report_and_update(after, after[CUDA], before=before)


@counted("columns", 99)
def _(size):
    header = values.HEADER + "".join(f",c{n}_unit" for n in range(size)) + ",speedup"
    files, actual = (
        {CUDA: rows(20, "pass,1" + ",s" * size + ",1", header=header)},
        rows(20, "fail,2" + ",s" * size + ",2", header=header),
    )
    return lambda: report_and_update(files, actual)


@counted("short rows under a long header", 99)
def _(size):
    baseline = rows(4 * size, "pass,1", header=values.HEADER + "".join(f",c{n}" for n in range(size)))
    return lambda: report_and_update({CUDA: baseline}, table("m0,fail,2"))


def timings(size: int, value: str, **benchmark: object) -> Work:
    """Rows of (kernel, size) with a unit, a device and a learnt tolerance. `value` is the actual's cells."""
    header = "kernel,size,ms,unit,gpu"
    baseline = rows(size, "{},100,ms,H100,5%", "k", f"{header},ms_tolerance")
    actual = rows(size, value, "k", header)
    metrics = {"ms": {"better": "lower", "tolerance": "auto"}}
    settings = config(**{"key": ["kernel", "size"], "measured": None, "metrics": metrics} | benchmark)
    return lambda: report_and_update({CUDA: baseline}, actual, settings=settings)


@counted("timings in one group, folded in the report", 400)
def _(size):
    return timings(size, "{0},150.{0},ms,H100", group=["kernel"])


@counted("timings in a group each", 400)
def _(size):
    return timings(size, "{0},107.{0},ms,H100", group=["size"])


@counted("timings with a unit each", 400)
def _(size):
    return timings(size, "{0},150,u{0},H100")


@counted("timings with a device each", 400)
def _(size):
    return timings(size, "{0},150,ms,gpu{0}", hardware="gpu")


@counted("timings under a row filter and overrides", 400)
def _(size):
    overrides = [{"where": {"size": ["*1*", "!*0"]}, "better": "higher"}, {"model": "k*", "tolerance": "9%"}]
    metrics = {"ms": {"better": "lower", "tolerance": "5%", "overrides": overrides}}
    return timings(size, "{0},150,ms,H100", where={"size": ["*[0-8]", "!*77*"]}, metrics=metrics)


@repeated("a JSON file's text", 10_000, [*"[{ 1\\\n", "{}", "[] ", '{"a":', '{"name":"a"}\n', "[1,"])
def _(text):
    read_records("r.json", text.encode(), None, ["name"])


@repeated("a JSON file's samples", 100_000, ["[", "1.5,", "1,", "1", "[null,", f"[{'1' * 999}"])
def _(text):
    without_samples(io.BytesIO(f"[{text}".encode()))


def tool_file(name: str, size: int, make: Callable[[range], object], format_name: str | None = None) -> None:
    def prepare(count: int) -> Work:
        made = make(range(count))
        path, text = ("r.csv", made) if isinstance(made, str) else ("r.json", json.dumps(made))
        return lambda: read_records(path, text.encode(), FORMATS.get(format_name or ""))

    CASES["a tool's file"].append(Case(prepare, size, name))


GOOGLE = {"real_time": 1.5, "cpu_time": 1.5, "time_unit": "ns", "iterations": 3}
STATE = {"axis_values": [{"name": "N", "value": 1}], "summaries": [{"tag": "t", "data": [{"name": "value"}]}]}
tool_file("records", 1_000, lambda ns: [{"name": f"m{n}", "stats": {"ms": n}} for n in ns])
tool_file("a field each", 99, lambda ns: [{"name": "m", f"f{n}": n} for n in ns])
tool_file("lists", 1_000, lambda ns: {f"l{n}": [{"name": "m"}] for n in ns})
tool_file(
    "Google Benchmark",
    1_000,
    lambda ns: {"benchmarks": [GOOGLE | {"name": f"m{n // 2}_{('mean', 'median')[n % 2]}"} for n in ns]},
)
tool_file(
    "pytest-benchmark",
    1_000,
    lambda ns: {"benchmarks": [{"fullname": n, "stats": {"median": n}} for n in ns]},
)
tool_file("hyperfine", 1_000, lambda ns: "command,median,user,system\n" + "a,1,1,1\n" * len(ns), "hyperfine")
tool_file("nvbench", 1_000, lambda ns: {"benchmarks": [{"name": "m", "states": [STATE for _ in ns]}]})
tool_file("a map", 1_000, lambda ns: {f"m{n}": [1.5, n] for n in ns})
tool_file(
    "JMH", 1_000, lambda ns: [{"benchmark": "m", "mode": "ss", "primaryMetric": {"score": n}} for n in ns]
)
tool_file("serving", 1_000, lambda ns: [{"completed": 1, "output_throughput": 1, "tp": str(n)} for n in ns])
tool_file("lm-eval", 1_000, lambda ns: {"n-shot": {}, "results": {"t": {f"m{n},none": 1 for n in ns}}})
tool_file(
    "llama-bench",
    1_000,
    lambda ns: "model_filename,n_prompt,n_gen,avg_ts,poll\n" + "".join(f"m,0,8,1,{n}\n" for n in ns),
)
tool_file(
    "nvbench's commas",
    1_000,
    lambda ns: f"Benchmark,Device,Device Name,T,Skipped\nm,0,a,{'1,' * len(ns)}No\n",
)
tool_file("Triton's rows", 1_000, lambda ns: "N,a,b\n" + "".join(f"{n}.0,1,2\n" for n in ns), "triton")
tool_file(
    "Triton's columns",
    99,
    lambda ns: rows(50, ",".join("1" for _ in ns), "{}.0", ",".join(["N", *(f"size{n}" for n in ns)])),
    "triton",
)


# A fork's config and flaky lists

YAML = [*"[{a #\n'\"&*!?-1", "- ", "a:\n", "a: ", " \n", "[],", "? ", "1:", "0x1", "1_", "a\n ", "\n---"]


@repeated("a YAML file's text", 4_000, YAML)
def _(text):
    for document in (text, f"a: {text}", f"a: [{text}]"):
        with suppress(BadInput):
            parse_config(document.encode(), PRESETS)


REGEX = ["a|", "(a)", "(?:a)?", "[ -\uffff]?", "a{0,9}", "\\w?", "[", "(", "{", "{1", "(?=a)"]


@repeated("a regex in a config", 1_000, REGEX)
def _(text):
    feeds_of(parse_config(config_text(job=f"(?i){text}", **PLAIN).encode(), PRESETS), "a" * 60)


PLAIN = {"artifact": "results", "actual": "r.csv", "baseline": "expected.csv"}


@repeated("a template in a config", 400, ["{suite}", "{", "{a", "*", "*a", "?", "**/", "{v}", "a/"])
def _(text):
    top = {"vars": {"v": text}}
    edited = parse_config(
        config_text(top, platform=text, actual=text, artifact="{platform}" * 9).encode(), PRESETS
    )
    for feed in feeds_of(edited, "bench (cuda, timm, 1)"):
        match_actual(feed, "a/" * 50, feed.values)


@repeated("a cron line in a config", 2_000, ["1,", "1-2,", "*/2,", " ", "1"])
def _(text):
    parse_config(config_text({"sweep": {"cron": f"{text}1 * * * *"}}).encode(), PRESETS)


def config_edit(old: str, new: str) -> Work:
    before = parse_config(old.encode(), PRESETS)
    files = {CUDA: ("name,ms\n" + "".join(f"m{n},1.5\n" for n in range(50))).encode()}
    return lambda: config_edits(before, parse_config(new.encode(), PRESETS), files)


def with_overrides(overrides: str) -> str:
    metrics = {"ms": {"better": "lower", "tolerance": "5%", "overrides": "HERE"}}
    return config_text(metrics=metrics).replace('"HERE"', f"[{overrides}]")


@counted("overrides that a config edit adds", 900)
def _(size):
    added = ",".join(f"{{model: {n:x},tolerance: 9}}" for n in range(size))
    return config_edit(with_overrides(""), with_overrides(added))


@counted("overrides with globs that a config edit changes", 100)
def _(size):
    old, new = (
        ",".join(f"{{model: m{n}*,tolerance: {t}}}" for n in range(c)) for t, c in ((1, 20), (9, size))
    )
    return config_edit(with_overrides(old), with_overrides(new))


@counted("entries and vars that a config edit adds", 100)
def _(size):
    document = json.loads(config_text({"vars": {f"v{n}": "x" for n in range(10 * size)}}))
    entry = {"job": "a", "url": "b", "actual": "c", "metrics": {"d": {"better": "higher", "floor": 1}}}
    return config_edit(config_text(), json.dumps(document | {"benchmarks": [entry] * size}))


@counted("aliases of one long value in a config", 200)
def _(size):
    aliases = ",".join(["*a"] * size)
    text = config_text(actual="HERE").replace('"HERE"', f"[&a '{'{suite}' * 10 * size}', {aliases}]")
    return config_edit(config_text(), text)


@counted("unknown keys in a config", 500)
def _(size):
    return config_edit(config_text(), config_text({f"key{n}": 1 for n in range(size)}))


@counted("flaky entries that are added and removed", 40)
def _(size):
    entries = [FlakyEntry("cuda", f"m{n}", ("accuracy",), (CUDA,), file=FLAKY) for n in range(size)]
    wider = [FlakyEntry("cuda", f"m{n}", ("graph_breaks",), file=FLAKY) for n in range(size)]

    def work():
        text = add_entries(FLAKY, add_entries(FLAKY, "", entries), wider)
        remove_entries(FLAKY, text, parse_flaky_file(FLAKY, text.encode()))

    return work


@counted("flaky entries for as many models", 200)
def _(size):
    files = {CUDA: rows(size, "pass,1"), FLAKY: "all:\n" + "".join(f"- m{n}\n" for n in range(size))}
    return lambda: report_and_update(files, rows(size, "fail,1"), before={CUDA: files[CUDA]})


@counted("flaky entries for one model with many rows", 100)
def _(size):
    listed = "".join(f"- {{model: k, baselines: '*x{n}'}}\n" for n in range(size))
    header = "kernel,size,accuracy"
    files = {CUDA: rows(size, "{},pass", "k", header), FLAKY: f"all:\n{listed}"}
    settings, actual = config(key=["kernel", "size"]), rows(size, "{},fail", "k", header)
    return lambda: report_and_update(files, actual, settings=settings, before={CUDA: files[CUDA]})


@counted("flaky values for one model with many rows", 200)
def _(size):
    header = "kernel,size,graph_breaks"
    listed = f"all: [{{model: k, values: {list(range(10**6, 10**6 + size))}}}]"
    files = {CUDA: rows(size, "{},0", "k", header), FLAKY: listed}
    settings, actual = config(key=["kernel", "size"]), rows(size, "{},1", "k", header)
    return lambda: report_and_update(files, actual, settings=settings)


@repeated("a flaky entry's glob", 45, [*"[]*?", "[!", "[a-", "*a", "[ -\uffff]", "[a]*"])
def _(text):
    globs = [f"{form}{number}" for form in (text, f"[{text}]") for number in range(20)]
    listed = json.dumps({"all": [{"model": "m", "baselines": globs}]}, ensure_ascii=False)
    parse_flaky_file(FLAKY, listed.encode())[0].covers_baseline(CUDA)


@repeated(
    "a flaky script", 20_000, [*"([-a\n ", "'a',", "{'a'}|", "'a' ", "f'{a}' ", "a.", "1", "0;", "\nif a:0"]
)
def _(text):
    parse_script(PRESET.flaky.scripts[0], f"flaky_models = {text}{{'a'}}".encode())
