"""`history`: the default branch's runs as one HTML page."""

from pathlib import Path

from bot.entry.cli.remote import connected, project_with_history
from bot.entry.errors import Problem
from bot.entry.files import write_whole
from bot.flows.trunk.history_page import history_page, read_history
from bot.report.text.markdown import count


def write_history(name: str, out: Path, most_runs: int, env_file: Path | None) -> str:
    """Writes the page, and says what is on it. It writes nothing to GitHub or to the server's database."""
    if not out.parent.is_dir():
        raise Problem(f"--out: the folder {out.parent} does not exist")
    notes: list[str] = []
    with connected(name, env_file) as context:
        project = project_with_history(context, env_file, most_runs, notes)
        tip, history = read_history(project, most_runs)
        if not history.timelines:
            if history.errors:
                raise history.errors[0]
            raise Problem(f"no run on {project.default_branch} has results; `baseline-bot doctor` shows why")
        write_whole({out: history_page(project, history, tip).encode()})
    runs = {run.id: run.created_at for timeline in history.timelines.values() for run, _ in timeline.runs}
    days = f"{min(runs.values()):%Y-%m-%d} to {max(runs.values()):%Y-%m-%d}"
    shown = f"{count(len(history.timelines), 'baseline')} in {count(len(runs), 'run')}, {days}"
    return "\n".join([*notes, f"Wrote {out}: {shown}."])
