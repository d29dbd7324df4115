import json

import pytest

from bot.core.events import EVENT
from bot.github.webhooks import BadPayload, parse_event
from tests.support.schemas import data_dir


def test_githubs_own_payloads_are_understood_and_can_be_stored():
    kinds = {}
    for path in (data_dir() / "github/webhooks").glob("*.json"):
        event = parse_event(path.name.partition(".")[0], json.loads(path.read_bytes()))
        kinds[path.stem] = event and event.kind
        assert event is None or EVENT.validate_json(event.model_dump_json()) == event

    expected = {
        "workflow_run": "run",
        "workflow_job": "run",
        "pull_request": "look",
        "installation": "discover",
    }
    assert len(kinds) >= 19
    # Only one of the samples' comments could be a command, and their checks are not the bot's.
    assert kinds.pop("issue_comment.created.on-pr") == "comment"
    assert kinds == {name: expected.get(name.partition(".")[0]) for name in kinds}


def test_a_command_in_githubs_own_payload_survives_half_a_surrogate_pair():
    payload = json.loads((data_dir() / "github/webhooks/issue_comment.created.on-pr.json").read_bytes())
    payload["comment"]["body"] = "@bot help\n\ud83c"
    event = EVENT.validate_json(parse_event("issue_comment", payload).model_dump_json())

    assert (event.body, event.on_pull, event.number) == ("@bot help\n?", True, payload["issue"]["number"])


@pytest.mark.parametrize("payload", [[], None, {"action": []}, {"action": "opened", "repository": 1}])
def test_json_of_another_shape_is_refused(payload):
    with pytest.raises(BadPayload):
        parse_event("pull_request", payload)
