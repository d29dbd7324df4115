"""There is one health issue and one proposal, whoever sweeps, and the text is never lost."""

import pytest

from bot.core.events import Address, SweepDue
from bot.flows.trunk.health_issue import LABEL
from bot.github.login import TokenLogin
from bot.github.transport import Transport
from bot.report.trunk.sweep import ISSUE_MARKER
from bot.store.inbox import Arrival
from tests.support.world import ROCM, bench, csv, land

BETTER, WORSE = {"hf_T5": "pass,4"}, {"resnet50": "fail_accuracy,7"}


def sweep_after_runs(world, repo, by=None, **results):
    for _ in range(3):
        land(repo)
        bench(repo, **results)
    app = world.bot.login
    if by:
        world.bot.login = TokenLogin(Transport(world.hub.api_url), world.hub.user_token(by))
    world.hub.take_deliveries()
    address = Address(name=repo.full_name, default_branch="main", installation=repo.installation)
    world.bot.store.inbox.add([Arrival(f"night {world.hub.next_id()}", SweepDue(repo=address))])
    world.settle()
    world.bot.login = app


@pytest.mark.parametrize(("first", "second"), [("maintainer", None), (None, "maintainer")])
def test_the_app_and_a_person_carry_on_each_others_sweep(world, first, second):
    repo = world.repo()
    sweep_after_runs(world, repo, first, cuda=BETTER | WORSE)
    sweep_after_runs(world, repo, second, cuda=BETTER | WORSE | {"alexnet": "fail_accuracy,0"}, rocm=BETTER)

    (issue,), (pull,) = repo.issues, repo.pulls
    assert ("alexnet" in issue.body, pull.read(ROCM)) == (True, csv(BETTER))


def test_an_issue_without_the_label_is_adopted_only_if_it_is_the_bots_own(world):
    repo = world.repo()
    own = repo.open_issue("Baseline health", "baseline-bot[bot]", f"{ISSUE_MARKER}\nOld.")
    forged = repo.open_issue("Baseline health", "visitor", f"{ISSUE_MARKER}\nMine.")
    sweep_after_runs(world, repo, cuda=WORSE)

    assert (repo.issues, own.labels, "resnet50" in own.body) == ([own, forged], [LABEL], True)
    assert (forged.labels, "resnet50" in forged.body) == ([], False)


def test_without_issues_the_text_is_a_check_on_trunks_tip(world):
    repo = world.repo()
    repo.has_issues = False
    sweep_after_runs(world, repo, cuda=BETTER | WORSE)

    (check,) = [check for check in repo.checks if check.head_sha == repo.tip()]
    assert (check.name, check.conclusion, "resnet50" in check.summary) == ("baseline health", "neutral", True)
    assert len(repo.pulls) == 1
