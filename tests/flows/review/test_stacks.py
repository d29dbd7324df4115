"""A finding that comes from lower in a stack is blamed there, and only there."""

import re

import pytest

from benchmarks.stack_requests import MOST_GROWTH, requests
from tests.support.pytorch_ci import TorchCI
from tests.support.schemas import data_dir
from tests.support.stacks import ByHand, Ghstack
from tests.support.synthesis import full_path, real_baselines, real_jobs
from tests.support.world import CUDA, ROCM, UPDATE, World, bench, csv, report, run_of, verdicts

MORE, BROKEN = {"hf_T5": "pass,6"}, {"resnet50": "fail_accuracy,7"}
FAILS, BELOW = [("FAIL", "hf_T5", "cuda")], [("BELOW", "hf_T5", "cuda")]
NEUTRAL = f"Not fully tested; {ROCM} was not run; changes from lower in the stack are not counted"


def blamed(pull):
    return set(map(int, re.findall(r"\[#(\d+)\]\(\S+/pull/\1\)", report(pull))))


@pytest.mark.parametrize("kind", [ByHand, Ghstack])
def test_those_above_are_judged_again_when_the_bottom_ends_and_when_it_closes(install, kind):
    bottom, middle, top = kind(install.repo(), 3).pulls
    run_of(top, cuda=MORE)
    run_of(middle, cuda=MORE)
    install.settle()
    assert (verdicts(middle), blamed(top)) == (FAILS, {middle.number})

    run_of(bottom, cuda=MORE)
    install.settle()
    assert [verdicts(pull) for pull in (bottom, middle, top)] == [FAILS, BELOW, BELOW]
    assert blamed(middle) == blamed(top) == {bottom.number}
    assert ["did not run here" in report(pull) for pull in (bottom, top)] == [True, False]
    assert (top.check.conclusion, top.check.title) == ("success" if top.repo.statuses else "neutral", NEUTRAL)

    bottom.close()
    install.settle()
    assert (verdicts(middle), middle.check.conclusion, blamed(top)) == (FAILS, "failure", {middle.number})


@pytest.mark.parametrize("change", ["another base", "fixed below", "recorded below"])
def test_the_excuse_ends_with_its_reason(install, change):
    bottom, top = ByHand(install.repo(), 2).pulls
    run_of(bottom, cuda=MORE)
    run_of(top, cuda=MORE)
    install.settle()
    assert verdicts(top) == BELOW

    if change == "another base":
        top.change_base("main")
    elif change == "fixed below":
        bottom.push()
        run_of(bottom, cuda=None)
    else:
        install.ask(bottom, UPDATE)
    install.settle()

    assert (verdicts(top), top.check.conclusion) == (FAILS, "failure")


def test_an_update_leaves_out_what_comes_from_below_unless_it_is_named(world):
    bottom, top = ByHand(world.repo({ROCM: None}), 2).pulls
    run_of(bottom, cuda=MORE)
    run_of(top, cuda=MORE | BROKEN)

    assert "`hf_T5`: it comes from lower in the stack" in world.ask(top, UPDATE)
    assert (top.read(CUDA), top.check.conclusion) == (csv(BROKEN), "neutral")
    assert f"#{bottom.number}" in world.ask(top, "@bot explain hf_T5")

    world.ask(top, f"{UPDATE} hf_T5")
    assert (top.read(CUDA), top.check.conclusion) == (csv(MORE | BROKEN), "success")


@pytest.mark.parametrize("claim", ["an unrelated pull request", "from a fork"])
def test_claiming_a_stack_excuses_nothing(world, claim):
    repo = world.repo()
    bottom, top = Ghstack(repo, 2).pulls
    if claim == "an unrelated pull request":
        bottom = repo.open_pull()
        top.body = top.body.replace("* #1", f"* #{bottom.number}")
    else:
        top = repo.open_pull(base=bottom.branch, fork=repo.fork("stranger"))
    run_of(bottom, cuda=MORE)
    run_of(top, cuda=MORE)
    world.settle()

    assert verdicts(top) == verdicts(bottom) == FAILS


def test_two_pull_requests_based_on_each_other_do_not_both_pass(install):
    one, other = ByHand(install.repo(), 2).pulls
    one.change_base(other.branch)
    run_of(one, cuda=MORE)
    run_of(other, cuda=MORE)
    install.settle()

    assert verdicts(one) == verdicts(other) == FAILS


@pytest.mark.parametrize(("changes", "in_a_job"), [(None, 0), (MORE, 1)], ids=["green", "red"])
def test_a_pull_request_in_no_stack_costs_a_request_only_if_it_is_red_in_a_job(install, changes, in_a_job):
    bench(install.repo().open_pull(), cuda=changes)
    asked = install.requests_during(install.settle)

    queries = (b"HEAD_REF_FORCE_PUSHED", b"MERGED", b"mode")
    for_stacks = [r for r in asked if r.query.get("base") or any(word in r.body for word in queries)]
    assert len(for_stacks) == (0 if install.bot.install.remembers else in_a_job)


def test_a_pull_request_costs_about_as_many_requests_in_a_higher_stack(shared_store):
    low, high = (requests(World, ByHand, height, -1, shared_store) for height in (3, 6))

    assert high <= MOST_GROWTH * low


def test_a_ghstack_of_three_on_pytorchs_baselines(world, hub):
    timm, bert = "inductor_timm_training.csv", "inductor_huggingface_training.csv"
    baselines = real_baselines(data_dir())
    paths = {full_path(timm), full_path(bert)}
    ci = TorchCI(hub, baselines, [j for j in real_jobs(data_dir()) if paths & set(j.baselines)])
    ci.play(None)
    stack = Ghstack(ci.repo, 3)
    bottom, middle, top = stack.pulls
    before = baselines[full_path(timm)]
    counts = dict(re.findall(r"(?m)^(\w+),pass,(\d+)$", before)[:12])
    more = {timm: {model: {"graph_breaks": int(count) + 1} for model, count in counts.items()}}
    ci.play(top, more | {bert: {"AlbertForMaskedLM": {"accuracy": "fail_accuracy"}}})
    ci.play(middle, more)
    ci.play(bottom, more)
    world.settle()

    assert [pull.check.conclusion for pull in stack.pulls] == ["failure", "neutral", "failure"]
    assert sorted(label for label, *_ in verdicts(top)) == ["BELOW"] * 12 + ["FAIL"]
    assert blamed(middle) == blamed(top) == {bottom.number}
    assert world.ask(middle, UPDATE).startswith("Nothing to update.")

    short, long = world.ask(top, UPDATE), world.ask(bottom, UPDATE)
    assert re.findall(r"(?m)^\+(\w+,\w+)", short) == ["AlbertForMaskedLM,fail_accuracy"]
    assert short.index("```diff") < short.index("```sh")
    assert long.index("baseline-bot update --repo pytorch/pytorch --pr 1\n") < 300
    assert re.search(r"<details><summary>[^\n]*patch[^\n]*</summary>\n\n[^\n]*\n```diff", long)

    recorded = before
    for model, row in re.findall(r"(?m)^\+(\w+),(.*)", long):
        recorded = re.sub(f"(?m)^{model},.*", f"{model},{row}", recorded)
    stack.amend(bottom, {full_path(timm): recorded})
    asked = world.requests_during(world.settle)

    assert [pull.check.conclusion for pull in stack.pulls] == ["success", "success", "failure"]
    assert verdicts(top) == [("FAIL", "AlbertForMaskedLM", "cuda")]
    assert [request for request in asked if request.host == "storage"] == []
