"""Helpers for conversations in which the bot starts jobs."""

from bot.sandbox import Job, Run
from tests.support.world import CONFIG, NO_REPEATS, csv


def repeating(settings: str = "{}", config: str = CONFIG) -> str:
    """The config with repeats on."""
    return config.replace(NO_REPEATS, f"repeat: {settings}\n")


def going(run: Run) -> list[Job]:
    return [job for job in run.jobs if job.conclusion is None]


def platform_of(job: Job) -> str:
    return job.name.removeprefix("bench (").partition(",")[0]


def finish_repeat(run: Run, conclusion: str = "success", *, overwrite: bool = False, **content) -> list[str]:
    """Ends the attempt that is going, with these rows by platform. Returns its jobs' platforms."""
    jobs = going(run)
    for job in jobs:
        rows, shard = content.get(platform_of(job)), job.name[-2]
        text = rows if isinstance(rows, str) else csv(rows)
        job.upload(f"results-{platform_of(job)}-vision-{shard}", {"vision.csv": text}, overwrite=overwrite)
        job.finish(conclusion)
    run.finish()
    return list(map(platform_of, jobs))


def play_repeats(world, run: Run, conclusion: str = "success", **content) -> list[str]:
    """Lets the bot repeat jobs until it starts no more. Returns their platforms, in order."""
    played = []
    world.settle()
    while going(run):
        played += finish_repeat(run, conclusion, **content)
        world.settle()
        assert len(played) < 20, "the bot keeps starting jobs"
    return played
