"""A pull request's edits to the config are shown to its reviewers."""

from tests.support.world import CONFIG, CONFIG_PATH, TWO_WORKFLOWS, bench, land, report


def test_every_key_that_the_pull_request_changes_is_shown_and_none_that_trunk_changed(world):
    repo = world.repo({CONFIG_PATH: TWO_WORKFLOWS})
    edited = CONFIG.replace("    artifact:", "    unless: cuda\n    artifact:") + "check: advisory\n"
    pull = repo.open_pull({CONFIG_PATH: edited})
    land(repo, {CONFIG_PATH: TWO_WORKFLOWS + "comment: changes\n"})
    bench(pull)
    world.settle()

    assert pull.check.title == "All as expected; loosens 1 expectation; changes the config"
    assert [line for line in report(pull).splitlines() if line.startswith("- ")] == [
        f"- `check` `blocking` → `advisory` in `{CONFIG_PATH}`",
        "- `workflows`: `periodic` removed",
        "- `benchmarks[0].unless`: `cuda` added",
    ]
