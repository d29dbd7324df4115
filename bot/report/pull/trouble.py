"""When the bot itself could not do its work: what failed, and what to do."""

from bot.report.pull.comment import MARKER
from bot.report.text import markdown as md

REPORT_FAILED = "The report could not be made"
SWEEP_FAILED = "🚫 **The sweep failed:**"

_EARLIER = "<details><summary>The report before that, which may be for an older commit</summary>\n\n"


def _explained(problem: str, permission: str | None, retry: str) -> str:
    if permission:
        advice = (
            f"The bot lacks the permission {md.code(permission)}. An administrator can grant it in the "
            f"App's settings, or in the workflow's `permissions`; then {retry}."
        )
    else:
        advice = (
            f"To try again, {retry}. If it keeps failing, whoever runs the bot will find more in its log."
        )
    return f"{md.code(problem, 400)}.\n\n{advice}"


def command_failed(problem: str, permission: str | None, *, is_unsure: bool = False) -> str:
    doubt = " A commit may have been made all the same: look at the branch first." if is_unsure else ""
    return f"This could not be finished: {_explained(problem, permission, 'comment again')}{doubt}"


def report_failed(problem: str, permission: str | None, retry: str = "comment `@bot refresh`") -> str:
    explained = _explained(problem, permission, retry)
    return f"### 🚫 Baselines: {REPORT_FAILED.lower()}\n{explained}"


def check_refused(problem: str, permission: str | None) -> str:
    return f"🚫 The check could not be set: {_explained(problem, permission, 'comment `@bot refresh`')}"


def sweep_failed(problem: str, permission: str | None) -> str:
    explained = _explained(problem, permission, "wait for the next sweep, or run `baseline-bot sweep`")
    return f"{SWEEP_FAILED} {explained}"


def above_report(notice: str, comment: str) -> str:
    earlier = comment.removeprefix(MARKER).strip()
    if REPORT_FAILED.lower() in earlier.partition("\n")[0]:
        earlier = earlier.partition(_EARLIER)[2].removesuffix("</details>").strip()
    return f"{MARKER}\n{notice}" + (f"\n\n{_EARLIER}{earlier}\n\n</details>" if earlier else "")


def unforeseen(error: Exception) -> str:
    return f"a fault in the bot ({type(error).__name__})"


def refusal(reason: str, permission: str | None) -> str:
    return f"{reason} (the bot needs {permission})" if permission else reason
