"""What `--latest` prints about where its results came from."""

from collections import defaultdict
from collections.abc import Iterator

from bot.core.ci.runs import Run
from bot.core.review.latest import Latest
from bot.report.text.markdown import count, one_line


def source_lines(latest: Latest) -> Iterator[str]:
    """Each run that was used, newest first, with its baselines; then what was left out."""
    paths: dict[Run, list[str]] = defaultdict(list)
    for path, run in sorted(latest.sources.items()):
        paths[run].append(path)
    for run in sorted(paths, key=lambda run: run.created_at, reverse=True):
        started = f"{run.created_at:%Y-%m-%d %H:%M} UTC"
        yield f"From {one_line(run.workflow)} at {run.sha[:7]}, {started}, {run.url}"
        yield from (f"  {one_line(path, 400)}" for path in paths[run])
    if latest.without_run:
        yield f"Not checked, since no recent run has results for {count(len(latest.without_run), 'baseline')}"
        yield from (f"  {one_line(path, 400)}" for path in latest.without_run)
    if latest.outdated:
        yield "Left out, since the baseline was edited after the run"
        yield from (one_line(f"  {f.model} {f.metric} in {f.baseline}", 600) for f in latest.outdated)
