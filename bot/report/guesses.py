"""What the command line says about files that it reads with no config."""

from bot.core.setup.entries import Contents
from bot.report.markdown import one_line


def guesses_without_config(contents: Contents) -> list[str]:
    """A note on what was guessed. There is none for a known tool's file whose metrics are certain."""
    if contents.format and all(guess.sure for guess in contents.metrics.values()):
        return []
    metrics = ", ".join(
        f"{name} ({guess.metric.better} is better)" if guess.metric.better else name
        for name, guess in contents.metrics.items()
    )
    guessed = one_line(f"comparing {metrics} for each {', '.join(contents.key)}", 400)
    return [f"note: with no config, {guessed}. If that is wrong, `baseline-bot init` writes one to edit."]
