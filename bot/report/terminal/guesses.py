"""What the command line says about files that it reads with no config."""

from bot.core.setup.entries import Contents
from bot.core.setup.metrics import Guess
from bot.report.text.markdown import one_line


def guesses_without_config(contents: Contents) -> list[str]:
    """Notes on what was guessed, and on results that the baseline has no column for."""
    names = one_line(", ".join(contents.passed_over), 400)
    lacking = f"note: not compared, since the baseline has no column for it: {names}"
    unread = [
        one_line(f"note: {name} is not compared as a number, since '{cell[:40]}' cannot be read as one.", 400)
        + " If it is a result, write a bare number, and record the baseline again."
        for name, cell in contents.unread.items()
    ]
    return [*_guessed(contents), *unread, *([lacking] if names else [])]


def _guessed(contents: Contents) -> list[str]:
    if all(guess.stated or guess.metric.good for guess in contents.metrics.values()):
        return []
    metrics = ", ".join(name + _direction(guess) for name, guess in contents.metrics.items())
    guessed = one_line(f"comparing {metrics} for each {', '.join(contents.key)}", 400)
    return [f"note: with no config, {guessed}. If that is wrong, `baseline-bot init` writes one to edit."]


def _direction(guess: Guess) -> str:
    if guess.metric.good:
        return ""
    if guess.metric.overrides:
        return " (each row says which way is better)" if guess.sure else " (some rows have no direction)"
    return f" ({guess.metric.better} is better)" if guess.sure else " (a move either way fails)"
