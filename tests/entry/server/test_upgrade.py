import pytest

from bot.sandbox import Hub
from tests.fixtures import stored
from tests.support.forked import ForkedServer
from tests.support.world import CUDA, job, replies, verdicts


@pytest.mark.parametrize("name", sorted(path.stem for path in stored.FOLDER.glob("*.sql")))
def test_an_earlier_versions_database_opens_whole_and_its_work_is_finished(name, tmp_path, database_url):
    with Hub(start=stored.START) as hub:
        repo = stored.restore(name, hub, tmp_path / "bot.sqlite")
        if database_url.startswith("postgresql"):
            stored.copy_to_postgres(tmp_path / "bot.sqlite", database_url)
        ended, going = repo.pulls
        # From here on, only the database knows these results and trunk's.
        for artifact in repo.artifacts_by_id.values():
            artifact.expire()

        with ForkedServer(hub, database_url, stored.ENV) as server:
            server.settle()
            assert (len(replies(ended)), replies(going)[0][:11]) == (2, "Waiting for")
            # What was stored under the old name has to follow.
            repo.rename("acme/gpu-kernels")
            job(repo.runs[-1], "rocm", stored.BASELINE)
            repo.runs[-1].finish()
            server.settle()
            assert server.query("SELECT DISTINCT state FROM inbox") == [("done",)]
            dbos = "dbos." if database_url.startswith("postgresql") else ""
            assert server.query(f"SELECT name FROM {dbos}workflow_status WHERE status = 'ERROR'") == []
            assert server.query(f"SELECT schedule_name FROM {dbos}workflow_schedules") == []

    for pull, count in ((ended, 2), (going, 1)):
        assert pull.read(CUDA) == stored.BASELINE.replace("hf_T5,pass,5", "hf_T5,pass,3")
        assert (len(replies(pull)), pull.head_sha in replies(pull)[0]) == (count, True)
        assert verdicts(pull) == [("ON TRUNK", "resnet50", "cuda")]
        assert pull.check.conclusion == "success"
