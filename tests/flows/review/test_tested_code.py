"""Each result is held against the code that its run tested."""

import pytest

from tests.support.stacks import ByHand, Native
from tests.support.world import (
    CONFIG,
    CONFIG_PATH,
    CUDA,
    ROCM,
    UPDATE,
    bench,
    bot_commits,
    csv,
    job,
    land,
    report,
    run_of,
    verdicts,
)

DRIFT, GAIN = {"hf_T5": "pass,6"}, {"resnet50": "pass,5"}
FAILS, ON_TRUNK = [("FAIL", "hf_T5", "cuda")], [("ON TRUNK", "hf_T5", "cuda")]
WORKFLOW_PATH = ".github/workflows/benchmarks.yml"


def run_on(repo, branch="main", event="push", cuda=None):
    run = repo.start_run("benchmarks", branch=branch, event=event)
    job(run, "cuda", cuda)
    run.finish()


def with_release(world, files=None):
    repo = world.repo({ROCM: None} | (files or {}))
    repo.commit("release/2.1", {"VERSION": "2.1\n"})
    return repo


@pytest.mark.parametrize(
    ("workflow", "shown"),
    [
        ("on:\n  push:\n  workflow_dispatch:\n    inputs:\n      ref: {type: string}\n", FAILS),
        ("on: [push, workflow_dispatch\n", FAILS),
        ("on:\n  push:\n  workflow_dispatch:\n", ON_TRUNK),
    ],
    ids=["an input", "unreadable", "no input"],
)
def test_a_dispatched_run_is_trunks_only_if_nothing_could_make_it_test_other_code(install, workflow, shown):
    repo = install.repo({WORKFLOW_PATH: workflow})
    run_on(repo, event="workflow_dispatch", cuda=DRIFT)
    pull = repo.open_pull()
    run_of(pull, cuda=DRIFT)
    install.settle()

    assert verdicts(pull) == shown


def test_a_commit_counts_from_when_it_landed_and_not_from_when_it_was_queued(world):
    repo = world.repo({ROCM: None})
    group = repo.open_pull({CUDA: csv(GAIN), "src/faster.py": "x"}).enqueue()
    before, after = repo.open_pull(), repo.open_pull()
    run = before.start_run("benchmarks")
    group.merge()
    job(run)
    run.finish()
    run_of(after, cuda=None)
    world.settle()

    assert (before.check.conclusion, verdicts(after)) == ("success", [("FAIL", "resnet50", "cuda")])


def test_where_github_does_not_tell_the_bases_commit_trunk_excuses_nothing(world, hub):
    repo = world.repo()
    run_on(repo, cuda=DRIFT)
    red, green = repo.open_pull(), repo.open_pull()
    run_of(red, cuda=DRIFT)
    run_of(green, cuda=None)
    hub.fail("GET", "/activity", 404, times=None)
    world.settle()

    assert (verdicts(red), green.check.conclusion) == (FAILS, "neutral")
    assert "GitHub does not tell which commit" in report(red)


@pytest.mark.parametrize(("kind", "measured"), [(Native, GAIN), (ByHand, None)])
def test_only_githubs_own_stacks_are_tested_with_trunks_tip(world, kind, measured):
    repo = world.repo({ROCM: None})
    _, _, top = kind(repo, 3).pulls
    land(repo, {CUDA: csv(GAIN)})
    run_of(top, cuda=measured)

    assert world.ask(top, UPDATE).startswith("Nothing to update")
    assert top.check.conclusion == "success"


@pytest.mark.parametrize(("measured", "conclusion"), [(None, "failure"), (GAIN, "success")])
def test_a_pull_request_that_is_not_restacked_is_tested_with_the_one_below(world, measured, conclusion):
    bottom, top = ByHand(world.repo({ROCM: None}), 2).pulls
    bottom.push({CUDA: csv(GAIN), "src/faster.py": "x"})
    run_of(top, cuda=measured)
    world.settle()

    assert top.check.conclusion == conclusion


def test_the_one_below_may_have_changed_its_own_edit_since(world):
    stack = ByHand(world.repo(), 2)
    bottom, top = stack.pulls
    stack.amend(bottom, {CUDA: csv(GAIN)})
    bottom.push({CUDA: csv({"resnet50": "pass,4"}), "src/faster.py": "x"})
    run_of(top, cuda={"resnet50": "pass,4"})
    world.settle()

    assert verdicts(top) == []


def test_a_new_base_is_not_tested_until_a_run_merges_with_it(install):
    pull = with_release(install).open_pull()
    run_of(pull, cuda=None)
    pull.change_base("release/2.1")
    install.settle()
    assert pull.check.title == "Not tested against this base"
    assert "were measured before the base changed" in report(pull)

    run_of(pull, cuda=None)
    install.settle()
    assert (pull.check.conclusion, pull.check.title) == ("success", "All as expected")


def test_a_new_base_is_no_way_out_of_a_failure_and_takes_no_update(world):
    pull = with_release(world).open_pull()
    run_of(pull, cuda=DRIFT)
    pull.change_base("release/2.1")

    assert "not tested against this base" in world.ask(pull, UPDATE)
    assert (bot_commits(pull), pull.check.conclusion, UPDATE in report(pull)) == ([], "failure", False)

    run_of(pull, cuda=None)
    world.settle()
    assert (pull.check.conclusion, pull.check.title) == ("success", "All as expected")


def test_a_run_of_the_head_alone_holds_for_any_base(world):
    pull = with_release(world, {CONFIG_PATH: CONFIG + "checkout: head\n"}).open_pull()
    run_of(pull, cuda=None)
    pull.change_base("release/2.1")
    world.settle()

    assert pull.check.conclusion == "success"


def test_trunks_drift_stays_trunks_when_the_pull_request_below_has_merged(world):
    repo = world.repo()
    run_on(repo, cuda=DRIFT)
    bottom, top = ByHand(repo, 2).pulls
    run_of(top, cuda=DRIFT)
    bottom.merge()
    top.change_base("main", automatic=True)
    repo.delete_branch(bottom.branch)
    world.settle()

    assert (verdicts(top), top.check.conclusion) == (ON_TRUNK, "neutral")


def test_each_of_a_branchs_two_pull_requests_has_its_own_runs(install):
    repo = with_release(install)
    to_main = repo.open_pull()
    to_release = repo.open_pull({}, to_main.branch, "release/2.1")
    run_of(to_main, cuda=DRIFT)
    run_of(to_release, cuda=None)
    titles = to_main.title, to_release.title
    to_main.retitle(titles[1])
    to_release.retitle(titles[0])
    install.settle()

    assert (verdicts(to_main), verdicts(to_release), report(to_release) is None) == (FAILS, [], False)
    # Both write the same commit's status where there is no server, and the failure must be the one to stay.
    assert to_main.check.conclusion == "failure"


def test_where_runs_do_not_show_their_pull_request_a_pass_clears_no_failure(world):
    repo = with_release(world)
    repo.workflow("benchmarks").run_name = "Round {number}"
    to_main = repo.open_pull()
    run_of(to_main, cuda=DRIFT)
    run_of(repo.open_pull({}, to_main.branch, "release/2.1"), cuda=None)
    world.settle()

    assert (verdicts(to_main), to_main.check.conclusion) == (FAILS, "failure")
    assert "does not tell which of them a run tested" in report(to_main)


def test_a_release_branch_with_a_pull_request_back_to_main_is_still_a_trunk(world):
    repo = with_release(world)
    run_on(repo, cuda=DRIFT)
    run_on(repo, "release/2.1")
    repo.open_pull({}, "release/2.1")
    backport = repo.open_pull(base="release/2.1")
    run_of(backport, cuda=DRIFT)
    world.settle()

    assert verdicts(backport) == FAILS


def test_a_release_branchs_later_run_is_seen(world):
    repo = with_release(world)
    run_on(repo, "release/2.1")
    repo.commit("release/2.1", {"src/drift.py": "x"})
    backport = repo.open_pull(base="release/2.1")
    run_of(backport, cuda=DRIFT)
    world.settle()
    run_on(repo, "release/2.1", cuda=DRIFT)
    world.settle()

    assert verdicts(backport) == ON_TRUNK


def test_a_stacks_trunk_is_the_branch_that_its_bottom_is_based_on(world):
    repo = world.repo()
    run_on(repo)
    repo.commit("v2", {"VERSION": "2\n"})
    run_on(repo, "v2", cuda=DRIFT)
    top = repo.open_pull(base=repo.open_pull(base="v2").branch)
    run_of(top, cuda=DRIFT)
    world.settle()

    assert (verdicts(top), top.check.conclusion) == (ON_TRUNK, "success")


def test_a_cell_that_trunk_has_also_changed_since_the_run_is_named(world):
    repo, better = world.repo({ROCM: None}), {"hf_T5": "pass,4"}
    first, second = (repo.open_pull({CUDA: csv(better), f"src/{name}.py": "x"}) for name in "ab")
    run_of(second, cuda=better)
    world.settle()
    first.merge()
    world.ask(second, "@bot refresh")

    assert second.check.conclusion == "neutral"
    assert "Trunk has since changed `hf_T5`" in report(second)

    run_of(second, cuda=better)
    world.settle()
    assert second.check.conclusion == "success"


@pytest.mark.parametrize("lands", ["before the run", "after the report"])
def test_the_report_advises_no_update_that_needs_a_rebase_first(world, lands):
    repo = world.repo()
    pull = repo.open_pull()
    if lands == "before the run":
        land(repo, {CUDA: csv({"hf_T5": "pass,3"})})
    run_of(pull, cuda=DRIFT)
    world.settle()
    land(repo, {CUDA: csv({"hf_T5": "pass,3"})})

    assert "merge or rebase first" in world.ask(pull, UPDATE)
    assert "intended, merge or rebase first" in report(pull)
    assert "intended, comment" not in report(pull)


@pytest.mark.parametrize("place", ["queued behind another", "stacked", "main into develop"])
def test_a_check_ends_though_another_commits_run_ends_last(install, place):
    repo, edit = install.repo(), {CUDA: csv(GAIN)}
    if place == "queued behind another":
        ahead = repo.open_pull().enqueue()
        judged, other = repo.open_pull(edit).enqueue(ahead), ahead.start_run("benchmarks")
    elif place == "stacked":
        bottom = repo.open_pull()
        judged, other = repo.open_pull(edit, base=bottom.branch), bottom.start_run("benchmarks")
    else:
        repo.commit("develop", {"src/next.py": "x"})
        land(repo, edit)
        judged, other = repo.open_pull({}, "main", "develop"), repo.start_run("benchmarks")
    install.settle(patience=0)
    bench(judged, cuda=GAIN)
    install.settle(patience=0)

    job(other, "cuda", GAIN if place == "main into develop" else None)
    other.finish()
    install.settle(patience=0)

    assert judged.check.conclusion is not None
