"""Which changes to the config make a stored result invalid."""

import pytest

from bot.core.ci.validity import result_digest, settings_digest, source_of
from bot.core.config.feeds import feeds_of
from tests.support.values import METRICS, config, job


def keys(**entry):
    (feed,) = feeds_of(config(**entry), job().name)
    return result_digest(feed, ()), source_of(job().name, feed)


@pytest.mark.parametrize(
    ("change", "download_holds", "history_holds"),
    [
        ({"baseline": "golden/{platform}/{suite}.csv"}, True, True),
        ({"partial": True}, True, True),
        ({"details": {"file": "why.csv"}, "log_heading": "eval", "reproduce": "run {name}"}, True, True),
        ({"metrics": METRICS | {"speedup": {"better": "higher", "tolerance": "9%"}}}, True, True),
        ({"artifact": "other-{shard}"}, False, True),
        ({"metrics": {"accuracy": METRICS["accuracy"]}}, False, True),
        ({"metrics": METRICS | {"memory": {"better": "lower"}}}, False, False),
        ({"actual": "other.csv"}, False, False),
        ({"key": ["name", "batch"]}, False, False),
    ],
)
def test_a_result_is_read_again_only_if_it_could_differ(change, download_holds, history_holds):
    (old_digest, old_source), (new_digest, new_source) = keys(), keys(**change)
    assert (old_digest == new_digest, old_source.serves(new_source)) == (download_holds, history_holds)


def test_keys_that_explain_findings_keep_trunks_stored_runs():
    assert settings_digest(config(details={"file": "why.csv"}, reproduce="run")) == settings_digest(config())
