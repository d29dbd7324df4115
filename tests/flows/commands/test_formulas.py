from tests.support.world import CUDA, UPDATE, bench, csv


def test_a_forks_formulas_are_not_committed_and_the_reply_says_why(world):
    repo = world.repo()
    pull = repo.open_pull(fork=repo.fork("contributor"))
    bench(pull, {"=HYPERLINK(A1)": "pass,1", "alexnet": "+cmd|A0,0", "@SUM(A1)": "pass,1", "hf_T5": "pass,4"})
    reply = world.ask(pull, UPDATE)
    assert pull.read(CUDA) == csv({"hf_T5": "pass,4"})
    (line,) = (line for line in reply.splitlines() if "which a spreadsheet would run" in line)
    assert all(f"`{name}`" in line for name in ("=HYPERLINK(A1)", "alexnet", "@SUM(A1)"))
