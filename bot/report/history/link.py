"""The health issue's line about the history page."""

from bot.report.text import markdown as md

_MARKER = "<!-- baseline-bot:history -->\n"
_LINK = f"{_MARKER}📈 The history page has a chart for each row. It is among "


def history_line(repo: str, run_url: str, earlier_issue: str) -> str:
    """A link to the run that uploads the page. Without one, as on a server, the command that writes it.

    A sweep that a comment started uploads no page, so it keeps the earlier link.
    """
    if run_url:
        return f"{_LINK}{md.link('the artifacts of the nightly sweep', f'{run_url}#artifacts')}."
    if earlier := earlier_issue.replace("\r\n", "\n").partition(_LINK)[2]:
        return _LINK + earlier.partition("\n")[0]
    command = md.code(f"baseline-bot history --repo {repo} --out history.html", 300)
    return f"{_MARKER}📈 For a chart of each row, run {command}."
