"""Flakes on pull requests are remembered, told to others, and proposed for the flaky list."""

from datetime import timedelta

import pytest

from bot.core.review.sightings import KEPT_SECONDS, Branch, Sighting, is_proof, parse
from tests.flows.trunk.test_sweep import WORSE, night
from tests.support.repeats import finish_repeat
from tests.support.world import FLAKY_PATH, bench, land


def flake_on_a_pull(world, repo, rows=WORSE):
    pull = repo.open_pull()
    run = bench(pull, cuda=rows)
    run.rerun(["bench (cuda, vision, 1)"])
    finish_repeat(run)
    world.settle()
    return pull


def proposed(world, repo):
    night(world, repo)
    return [pull for pull in repo.pulls if pull.branch == "baseline-bot/sweep" and pull.state == "open"]


def test_a_flake_on_two_pull_requests_is_told_and_proposed_until_someone_unlists_it(world):
    repo = world.repo()
    bench(repo)
    first = flake_on_a_pull(world, repo)
    assert ("same way" in first.check.summary, proposed(world, repo)) == (False, [])

    world.restart()
    second = flake_on_a_pull(world, repo)
    assert f"`resnet50` flaked in the same way on `#{first.number}`" in second.check.summary
    (proposal,) = proposed(world, repo)
    assert f"`#{first.number}`" in proposal.body and f"`#{second.number}`" in proposal.body

    world.ask(second, "@bot flaky resnet50")
    assert "fail_accuracy" in proposal.read(FLAKY_PATH) and second.read(FLAKY_PATH) == proposal.read(
        FLAKY_PATH
    )

    world.hub.advance(timedelta(days=1))
    proposal.merge()
    assert proposed(world, repo) == []
    land(repo, {FLAKY_PATH: "cuda: []\n"})
    assert proposed(world, repo) == []


def test_a_row_that_goes_missing_is_a_flake_too_and_sightings_expire(world):
    repo = world.repo()
    bench(repo)
    for _ in range(2):
        flake_on_a_pull(world, repo, {"alexnet": None})
    assert "may_be_absent: true" in proposed(world, repo)[0].read(FLAKY_PATH)

    world.wait(KEPT_SECONDS)
    assert proposed(world, repo) == []
    flake_on_a_pull(world, repo)
    assert sum("/flakes/" in ref for ref in repo.other_refs) == 2


@pytest.mark.parametrize(
    ("seen", "proves"),
    [
        ("1:own 1:own", False),
        ("1:fork 2:fork 3:fork", False),
        ("1:stack 2:stack", False),
        ("1:own 2:fork", True),
        ("1:own 2:own", True),
    ],
)
def test_what_proves_a_flake_of_trunk(seen, proves):
    pairs = (each.split(":") for each in seen.split())
    assert is_proof(Sighting(0, int(pull), Branch(branch), "c", "v") for pull, branch in pairs) is proves


def test_any_status_makes_a_valid_ref_and_other_refs_are_ignored():
    sighting = Sighting(5, 1, Branch.OWN, "ab12", "../é @{x}.lock")
    assert sighting.name.replace("-", "").isalnum() and parse([sighting.name, "by-hand"]) == [sighting]
