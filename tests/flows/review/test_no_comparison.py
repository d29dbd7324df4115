from tests.support.world import CUDA, bench, csv, report, verdicts


def test_a_pull_request_that_github_will_not_compare_is_reported_with_trunk_unknown(world, hub):
    repo = world.repo()
    bench(repo, cuda={"resnet50": "pass,8"})
    world.settle()
    hub.fail("GET", "/compare/", 422, times=None, message="Sorry, this diff is taking too long to generate.")
    pull = repo.open_pull({CUDA: csv({"hf_T5": "pass,9"})})
    bench(pull, cuda={"resnet50": "pass,8", "hf_T5": "pass,9"})
    world.settle()

    assert (verdicts(pull), pull.check.conclusion) == ([("FAIL", "resnet50", "cuda")], "failure")
    assert "hf_T5" in report(pull)  # The loosening is still seen.
