"""Runs of trunk's past commits: `bisect`, and measuring a pull request's base again."""

from datetime import timedelta

import pytest

from bot.flows.queue import chores
from tests.support import timings
from tests.support.repeats import finish_repeat, going, play_repeats, repeating
from tests.support.world import CONFIG, CONFIG_PATH, CUDA, ROCM, job, land, replies, report, run_of, verdicts

WORSE = {"hf_T5": "fail_accuracy,5"}
PATH = ".github/workflows/benchmarks.yml"
WORKFLOW = """run-name: ${{ inputs.commit }}
on: {workflow_dispatch: {inputs: {commit: {}}}}
jobs: {bench: {}}
"""
BY_TAG, BY_INPUT = "{at_commit: {tag: 'trunk/{sha}'}}", "{at_commit: {input: commit}}"
BISECT = "@bot bisect hf_T5"


class Trunk:
    """Eight pull requests land untested, and the sixth breaks a model."""

    def __init__(self, world, settings, config=CONFIG, files=None, good=None, bad=WORSE):
        own = {CONFIG_PATH: repeating(settings, config), PATH: WORKFLOW, ROCM: None}
        self.world, self.repo = world, world.repo(own | (files or {}))
        self.repo.workflow("benchmarks").run_name = "{commit}"
        self.good, self.bad, self.pulls, self.shas = good, bad, [], [self.repo.tip()]
        run_of(self.repo, cuda=good)
        for _ in range(8):
            self.pulls.append(self.repo.open_pull())
            self.shas.append(self.pulls[-1].merge())
        for _ in range(3):
            run_of(self.repo, cuda=bad)
            land(self.repo)
        self.repo.tags.update({f"trunk/{sha}": sha for sha in self.shas})
        world.hub.take_deliveries()
        world.ask(self.repo.open_issue("Anything"), "@bot sweep")
        self.issue = self.repo.issues[-1]

    @property
    def probes(self):
        return [self.shas.index(d.inputs.get("commit", d.run.head_sha)) for d in self.repo.dispatches]

    @property
    def told(self):
        return [
            n for n, pull in enumerate(self.pulls, 1) if any("got worse" in c.body for c in pull.comments)
        ]

    def step(self, broken=()):
        """Ends the run that is going. Returns False if there is none."""
        run, place = self.repo.dispatches[-1].run, self.probes[-1]
        if run.conclusion:
            return False
        if place in broken:
            run.add_job("build").finish("failure")
        else:
            job(run, "cuda", self.bad if place >= 6 else self.good)
        run.finish()
        self.world.settle()
        if not self.world.bot.install.can_wait:
            self.world.ask(self.issue, "@bot sweep")
        return True


@pytest.mark.parametrize(("install", "settings"), [("world", BY_INPUT), ("jobs_world", BY_TAG)])
def test_bisect_halves_the_range_and_tells_the_pull_request(request, install, settings):
    trunk = Trunk(request.getfixturevalue(install), settings)
    trunk.world.hub.fail("POST", "dispatches", after=True)
    assert f"8 commits left. Running `{trunk.shas[4][:7]}`" in trunk.world.ask(trunk.issue, BISECT)
    while trunk.step():
        pass
    assert (trunk.probes, trunk.told) == ([4, 6, 5], [6])
    assert [ref for ref in trunk.repo.other_refs if "bisect" in ref] == []


def test_bisect_passes_over_a_commit_that_does_not_build(world):
    trunk = Trunk(world, BY_TAG)
    world.ask(trunk.issue, BISECT)
    while trunk.step(broken=[4]):
        pass
    assert (trunk.probes, trunk.told) == ([4, 3, 5, 6], [6])


def test_bisect_names_nobody_if_the_good_commit_fails_on_todays_machine_too(world):
    trunk = Trunk(world, BY_TAG)
    trunk.good = WORSE
    world.ask(trunk.issue, BISECT)
    while trunk.step():
        pass
    assert (trunk.probes, trunk.told) == ([4, 2, 1, 0], [])
    assert "the cause is outside this repository" in trunk.issue.body


def test_bisect_measures_a_timing_twice_before_it_tells_anyone(world):
    good, bad = (timings.measured({"mm:1": value}) for value in (100, 150))
    trunk = Trunk(world, BY_TAG, timings.CONFIG, {CUDA: timings.learnt({"mm:1": "100,5%"})}, good, bad)
    world.ask(trunk.issue, "@bot bisect mm")
    while not trunk.told:
        assert trunk.step()
    assert (trunk.probes, trunk.told) == ([0, 8, 4, 4, 6, 6, 5, 5], [6])


def test_a_run_that_someone_else_started_narrows_the_range(jobs_world):
    trunk = Trunk(jobs_world, BY_INPUT)
    for place, rows in ((5, None), (6, WORSE)):
        run = trunk.repo.start_run(
            "benchmarks", event="workflow_dispatch", inputs={"commit": trunk.shas[place]}
        )
        job(run, "cuda", rows)
        run.finish()
    jobs_world.ask(trunk.issue, "@bot sweep")
    assert (trunk.told, trunk.probes) == ([6], [])


def test_bisect_says_why_it_starts_nothing(world):
    trunk = Trunk(world, "{}")
    assert "at_commit: {input: commit}" in world.ask(trunk.issue, BISECT)
    assert "Nothing was done" in world.ask(trunk.repo.open_pull(), BISECT)

    land(trunk.repo, {CONFIG_PATH: repeating(BY_INPUT)})
    assert "needs write access" in world.ask(trunk.issue, BISECT, by="contributor")
    assert "no lasting regression" in world.ask(trunk.issue, "@bot bisect alexnet")
    newest = trunk.repo.start_run("benchmarks")
    assert "could cancel another run" in world.ask(trunk.issue, BISECT)

    land(trunk.repo, {PATH: WORKFLOW.partition("\n")[2]})
    assert "`run-name` does not show the input" in world.ask(trunk.issue, BISECT)
    assert (trunk.probes, newest.conclusion, len(replies(trunk.issue))) == ([], None, 5)


def blamed_pull(world, repo):
    """A pull request whose job has shown the same failure twice."""
    pull = repo.open_pull()
    run = run_of(pull, cuda=WORSE)
    world.settle()
    finish_repeat(run, cuda=WORSE)
    world.settle()
    return pull


def catch_up(world, pull):
    """Without a server, the end of a run on trunk starts no job."""
    world.settle()
    if not world.bot.install.can_wait:
        world.ask(pull, "@bot refresh")


def trunk_with(world, settings="{}"):
    repo = world.repo({CONFIG_PATH: repeating(settings), PATH: WORKFLOW, ROCM: None})
    repo.workflow("benchmarks").run_name = "{commit}"
    return repo, run_of(repo, cuda=None)


def test_an_old_result_of_the_base_is_measured_again_before_anyone_is_blamed(either):
    repo, base = trunk_with(either)
    either.hub.advance(timedelta(days=2))
    pull = blamed_pull(either, repo)
    assert (base.attempt, pull.check.conclusion) == (2, either.while_repeating)
    assert "trunk may have the same change in `hf_T5`" in report(pull)

    while going(base):
        finish_repeat(base, cuda=WORSE)
        catch_up(either, pull)
    assert (verdicts(pull), pull.check.conclusion) == ([("ON TRUNK", "hf_T5", "cuda")], "success")


def test_the_base_is_measured_again_after_someone_ran_another_of_its_jobs_again(either):
    repo = either.repo({CONFIG_PATH: repeating(), PATH: WORKFLOW})
    base = run_of(repo, cuda=None, rocm=None)
    base.rerun(["bench (rocm, vision, 1)"])
    finish_repeat(base)
    either.hub.advance(timedelta(days=2))
    pull = blamed_pull(either, repo)
    assert finish_repeat(base) == ["cuda"]
    catch_up(either, pull)
    assert (going(base), pull.check.conclusion) == ([], "failure")


def test_the_bases_repeats_are_counted_in_all_its_runs(world):
    repo, first = trunk_with(world, "{times: 1}")
    first.rerun(["bench (cuda, vision, 1)"])
    finish_repeat(first)
    second = run_of(repo, cuda=None)
    world.hub.advance(timedelta(days=2))
    pull = blamed_pull(world, repo)
    assert (first.attempt, second.attempt, pull.check.conclusion) == (2, 1, "failure")


def test_the_check_ends_when_every_repeat_of_the_base_crashes(world):
    repo, base = trunk_with(world)
    world.hub.advance(timedelta(days=2))
    pull = blamed_pull(world, repo)
    while going(base):
        going(base)[0].finish("failure", "Segmentation fault")
        base.finish()
        world.settle()
    assert (base.attempt, pull.check.conclusion) == (3, "failure")


@pytest.mark.parametrize(
    ("either", "settings"), [("server", BY_TAG), ("workflow", BY_INPUT)], indirect=["either"]
)
def test_a_base_without_a_run_is_dispatched_once_for_two_pull_requests(either, settings):
    repo, _ = trunk_with(either, settings)
    base = land(repo)
    repo.tags[f"trunk/{base}"] = base
    pulls = [blamed_pull(either, repo) for _ in range(2)]
    (dispatch,) = repo.dispatches
    assert dispatch.inputs.get("commit", dispatch.run.head_sha) == base

    job(dispatch.run, "cuda", WORSE)
    dispatch.run.finish()
    catch_up(either, pulls[1])
    assert (pulls[1].check.conclusion, len(repo.dispatches)) == ("success", 1)


def test_trunks_old_run_is_not_started_while_a_newer_one_is_going(world, hub):
    repo, _ = trunk_with(world)
    land(repo, {PATH: "concurrency: {group: '${{ github.ref }}', cancel-in-progress: true}\njobs: {}\n"})
    repo.workflow("benchmarks").group = "{branch}"
    base = run_of(repo, cuda=None)
    hub.advance(timedelta(days=2))
    pull = repo.open_pull()
    run = run_of(pull, cuda=WORSE)
    land(repo)
    newer = repo.start_run("benchmarks")
    play_repeats(world, run, cuda=WORSE)

    assert (base.attempt, newer.conclusion, pull.check.conclusion) == (1, None, "failure")
    assert "could cancel another run" in report(pull)


def test_the_check_waits_for_trunks_run_of_the_base_if_it_will_hear_of_its_end(either):
    repo, _ = trunk_with(either)
    land(repo)
    base, pull = repo.start_run("benchmarks"), repo.open_pull()
    run = run_of(pull, cuda=WORSE)
    either.settle()
    assert (pull.check.conclusion, run.attempt) == (
        either.while_repeating,
        2 if either.while_repeating else 1,
    )
    assert "which is still running" in report(pull)

    job(base, "cuda", WORSE)
    base.finish()
    catch_up(either, pull)
    assert pull.check.conclusion == "success"


def test_the_wait_for_trunk_ends_although_the_end_of_its_run_was_not_delivered(world, hub):
    repo, _ = trunk_with(world)
    land(repo)
    base, pull = repo.start_run("benchmarks"), repo.open_pull()
    run_of(pull, cuda=WORSE)
    world.settle()
    job(base, "cuda", WORSE)
    base.finish()
    hub.take_deliveries()
    world.wait(chores.STALE_CHECK_SECONDS + 1)
    chores.tick(world.bot.store)
    world.settle()
    assert pull.check.conclusion == "success"


def test_a_base_whose_run_began_after_the_bot_listed_trunks_runs_is_not_dispatched(world):
    repo, _ = trunk_with(world, BY_TAG)
    base = land(repo)
    repo.tags[f"trunk/{base}"] = base
    pull = repo.open_pull()
    run = run_of(pull, cuda=WORSE)
    world.settle()
    repo.start_run("benchmarks")
    play_repeats(world, run, cuda=WORSE)
    assert (repo.dispatches, pull.check.conclusion) == ([], None)
