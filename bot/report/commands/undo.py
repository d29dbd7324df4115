"""What `undo` did, for the reply and for the commit."""

from bot.core.ci.pulls import Commit
from bot.core.tables.reader import model_name
from bot.core.update.undo import Kept, Undo
from bot.report.text import markdown as md
from bot.report.text import screen

NO_COMMIT = "Nothing to undo: no commit that a command made on this pull request still stands."


def commit_message(target: Commit) -> str:
    subject = md.one_line(target.message.partition("\n")[0])
    return f'Revert "{subject}"\n\nThis takes back {target.sha}, except for what was edited since.'


def undone(target: Commit, undo: Undo, commit: str) -> str:
    return _with_kept(f"Took back {target.sha} in {commit}: {md.codes([*undo.files, *undo.deleted])}.", undo)


def nothing_left(target: Commit, undo: Undo) -> str:
    return _with_kept(f"Nothing to undo: all that {target.sha} wrote has been changed since.", undo)


def not_committed(target: Commit, obstacle: str) -> str:
    return f"Nothing was changed. {obstacle} In a checkout of the branch, run `git revert {target.sha}`."


def _with_kept(opening: str, undo: Undo) -> str:
    kept = screen.bullets(map(_place, undo.kept), "Left alone, because of later edits:", "Left alone")
    return screen.page([kept], top=opening).text


def _place(kept: Kept) -> str:
    parts = [kept.column, model_name(kept.key) if kept.key else "", kept.path]
    return " of ".join(map(md.code, filter(None, parts)))
