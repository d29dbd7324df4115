import pytest

from bot.sandbox import Hub
from tests.fixtures import stored
from tests.support.server import Server
from tests.support.world import CUDA, job, replies, verdicts


@pytest.mark.parametrize("name", sorted(path.stem for path in stored.FOLDER.glob("*.sql")))
def test_an_earlier_versions_database_opens_whole_and_its_work_is_finished(name, tmp_path):
    with Hub(start=stored.START) as hub:
        repo = stored.restore(name, hub, tmp_path / "bot.sqlite")
        ended, going = repo.pulls
        # From here on, only the database knows these results and trunk's.
        for artifact in repo.artifacts_by_id.values():
            artifact.expire()

        with Server(hub, f"sqlite:///{tmp_path}/bot.sqlite", stored.ENV) as server:
            server.settle()
            assert (len(replies(ended)), replies(going)[0][:11]) == (2, "Waiting for")
            job(repo.runs[-1], "rocm", stored.BASELINE)
            repo.runs[-1].finish()
            server.settle()
            assert server.query("SELECT DISTINCT state FROM inbox") == [("done",)]
            assert server.query("SELECT name FROM workflow_status WHERE status = 'ERROR'") == []

    for pull, count in ((ended, 2), (going, 1)):
        assert pull.read(CUDA) == stored.BASELINE.replace("hf_T5,pass,5", "hf_T5,pass,3")
        assert (len(replies(pull)), pull.head_sha in replies(pull)[0]) == (count, True)
        assert verdicts(pull) == [("ON TRUNK", "resnet50", "cuda")]
        assert pull.check.conclusion == "success"
