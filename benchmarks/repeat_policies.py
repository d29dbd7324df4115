"""Judges one pull request under three policies for repeats, with the product's own rules."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from bot.core.ci.results import Result
from bot.core.ci.runs import Run
from bot.core.ci.tested import Tested
from bot.core.config.project import Config
from bot.core.repeats.needs import requests_for
from bot.core.repeats.requests import Need
from bot.core.review.on_trunk import RECENT_RESULTS, TrunkEvidence, blame, trunk_baseline, trunk_results
from bot.core.review.reruns import jobs_to_repeat
from bot.core.review.review import Review
from bot.core.verdicts.baselines import Files
from bot.core.verdicts.findings import Excuse, Finding
from bot.core.verdicts.judge_commit import Checkout, by_baseline, judge_all

NONE, ONCE, DEFAULT = "no repeats", "any failure once", "default"
POLICIES = (NONE, ONCE, DEFAULT)
BASE = "base"
TRUNK_RUN = Run(0, "benchmarks", "", datetime(2026, 1, 1, tzinfo=UTC), conclusion="success")

Measure = Callable[[str, int], Result]  # A job's name and how often it ran before, to its result.


@dataclass(frozen=True)
class Case:
    """What a pull request and its base would measure each time. It is the same for every policy."""

    config: Config
    files: Files
    jobs: Sequence[str]
    ours: Measure
    base: Measure
    earlier: Sequence[tuple[Files, Sequence[Result]]]  # Trunk's commits before the base, nearest first.
    base_is_going: bool = False
    base_repeats: int = 2  # How many there are to draw from.


@dataclass
class Outcome:
    findings: Sequence[Finding]
    blocked: list[Finding]
    jobs: int = 0  # Started beyond the first run, on the pull request and on trunk.
    needs: Counter[Need] = field(default_factory=Counter)


def play(case: Case, policy: str) -> Outcome:
    ran, on_trunk = Counter(case.jobs), Counter(() if case.base_is_going else case.jobs)
    review = _review(case, ran, on_trunk)
    if policy == DEFAULT:
        return _by_default(case, review, ran, on_trunk)
    again = {job.name for jobs in jobs_to_repeat(review.judgement).values() for job in jobs}
    if policy == ONCE and again:
        # As a retry bot does it: the second result takes the place of the first.
        review = _review(
            replace(case, ours=lambda name, _: case.ours(name, int(name in again))), ran, on_trunk
        )
    findings = review.judgement.findings
    return Outcome(findings, [f for f in findings if f.blocks], len(again) * (policy == ONCE))


def _by_default(case: Case, review: Review, ran: Counter[str], on_trunk: Counter[str]) -> Outcome:
    times, needs = case.config.repeat.times, Counter()
    while True:
        requests = requests_for(review)
        if any(request.job.conclusion is None for request in requests):
            on_trunk = Counter(case.jobs)
        else:
            # GitHub takes one re-run at a time, and the bot looks again after each.
            counts = ((on_trunk, min(times, case.base_repeats)), (ran, times))
            possible = ((r, *counts[r.why is not Need.BASE]) for r in requests)
            request, count = next(((r, n) for r, n, most in possible if n[r.job.name] <= most), (None, None))
            if request is None:
                break
            count[request.job.name] += 1
            needs[request.why] += 1
        review = _review(case, ran, on_trunk)
    findings = review.judgement.findings
    blocked = [finding for finding in findings if finding.blocks or finding.excuse is Excuse.UNSURE]
    return Outcome(findings, blocked, needs.total(), needs)


def _review(case: Case, ran: Mapping[str, int], on_trunk: Mapping[str, int]) -> Review:
    ours = [_executions(case.ours, name, times, _run(2, "head")) for name, times in ran.items()]
    judgement = judge_all(
        case.config, Checkout(case.files), [each.built_on({2: Tested(BASE)}) for each in ours]
    )
    changed = {(finding.baseline, finding.key) for finding in judgement.findings if finding.changed}
    run = _run(1, BASE, "success" if on_trunk else None)
    at_base = [_executions(case.base, name, times, run) for name, times in on_trunk.items()]
    if any(result.cause for result in at_base):
        run = replace(run, conclusion="failure")
    found, used = {path: {BASE: []} for path, _ in changed}, {}
    for behind, (files, results) in enumerate([(case.files, at_base), *case.earlier][:RECENT_RESULTS]):
        for path, own in by_baseline(results).items():
            if keys := {key for of_path, key in changed if of_path == path}:
                # As in the product, results are held against the files of the nearest whole one.
                if not any(each.is_whole for each in found[path][BASE]):
                    used[path] = trunk_baseline(own, files)
                found[path][BASE] += trunk_results(str(behind), behind, used[path], own, keys)
    trunk = TrunkEvidence(found, runs_of_bases=[run])
    return Review("head", blame(judgement, trunk, case.files, case.files), trunk=trunk)


def _run(number: int, sha: str, conclusion: str | None = "success") -> Run:
    return replace(TRUNK_RUN, id=number, sha=sha, conclusion=conclusion)


def in_run(result: Result, run: Run, attempt: int = 1) -> Result:
    return replace(result, job=replace(result.job, run=run, attempt=attempt))


def _executions(measure: Measure, name: str, times: int, run: Run) -> Result:
    *earlier, newest = (in_run(measure(name, before), run, before + 1) for before in range(times))
    return replace(newest, earlier=tuple(reversed(earlier)))
