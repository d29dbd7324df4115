"""Someone on call repairs a red default branch with `sweep` and `update-expected --all`."""

from bot.core.events import Address, SweepDue
from tests.support.world import CUDA, FLAKY_PATH, ROCM, UPDATE, bench, csv, land, replies, rows

BETTER, WORSE = {"hf_T5": "pass,4"}, {"resnet50": "fail_accuracy,7", "alexnet": "pass,2"}


def runs(repo, count, **results):
    for _ in range(count):
        land(repo)
        bench(repo, **results)


def health_of(repo):
    (issue,) = (issue for issue in repo.issues if issue.title == "Baseline health")
    return issue


def test_sweep_needs_write_access_and_replies_with_the_links(world):
    repo = world.repo()
    runs(repo, 3, cuda=BETTER | WORSE)
    anywhere = repo.open_issue("Trunk is red")
    assert "needs write access" in world.ask(anywhere, "@bot sweep", by="visitor")
    assert (repo.pulls, repo.issues) == ([], [anywhere])

    reply = world.ask(anywhere, "@bot sweep")

    assert f"/pull/{repo.pulls[0].number}" in reply and f"/issues/{health_of(repo).number}" in reply
    assert repo.pulls[0].read(CUDA) == csv(BETTER)


def test_sweep_works_on_a_closed_pull_request_beside_another_command_and_tells_of_no_results(world):
    pull = world.repo().open_pull()
    pull.close()
    pull.say("@bot sweep\n@bot help")
    world.settle()

    assert sorted("could read no results" in reply for reply in replies(pull)) == [False, True]


def test_a_sweep_by_command_takes_turns_with_the_nightly_one(world, hub):
    repo = world.repo()
    runs(repo, 3, cuda=WORSE)
    anywhere = repo.open_issue("Trunk is red")
    world.settle()
    key, in_work = SweepDue(repo=Address(name=repo.full_name, default_branch="main")).key, []
    hub.before("POST", "/issues$", lambda: in_work.extend(world.bot.store.inbox.take(key)))
    hub.fail("POST", "/issues$", after=True)
    anywhere.say("@bot sweep")
    world.settle()

    assert [item.event.kind for item in in_work] == ["comment"]
    assert (len(replies(anywhere)), len(repo.issues)) == (1, 2)


def test_all_records_what_the_issue_lists_and_nothing_newer(world):
    repo = world.repo({FLAKY_PATH: "rocm: [vision_maskrcnn]\n"})
    for count in (31, 31, 32):
        runs(repo, 1, cuda=BETTER | WORSE, rocm={"vision_maskrcnn": f"pass,{count}"})
    world.ask(repo.open_issue("Trunk is red"), "@bot sweep")
    usual, unseen = {"vision_maskrcnn": "pass,31"}, {"hf_T5": "pass,9"}
    runs(repo, 3, cuda=BETTER | WORSE, rocm=usual | unseen)
    issue = health_of(repo)
    assert "+alexnet,pass,2" in world.ask(issue, f"{UPDATE} --all --dry-run", by="visitor")

    reply = world.ask(issue, f"{UPDATE} --all")

    _, pull = repo.pulls
    assert (pull.read(CUDA), pull.read(ROCM)) == (csv(WORSE), csv(usual))
    assert f"/pull/{pull.number}" in reply and rows(pull.body)[0][:2] == ("FAIL", "resnet50")

    pull.merge()
    assert "lists no change" in world.ask(issue, f"{UPDATE} --all")
    issue.say(f"@bot sweep\n{UPDATE} --all")
    world.settle()
    assert repo.pulls[-1].read(ROCM) == csv(usual | unseen)
