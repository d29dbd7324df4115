"""What the report says when its results may not hold for the base as it is now."""

from collections.abc import Iterator

from bot.core.ci.tested import Unproven
from bot.core.review.review import Review
from bot.core.tables.reader import model_name
from bot.report.text import markdown as md

NOT_TESTED = "not tested against this base"
NOT_MEASURED = "not tested with trunk's newer edit of the same value"
_AGAIN = "Push a commit to test it again. A re-run would repeat the old merge."
_WHY = {
    Unproven.FORMER_BASE: f"Some results were measured before the base changed. {_AGAIN}",
    Unproven.SHARED_BRANCH: (
        "This branch also has a pull request to another base, and GitHub does not tell which of them a run "
        "tested. A failure counts for both. Give each pull request a branch of its own."
    ),
    Unproven.UNKNOWN_COMMIT: (
        f"GitHub does not tell which commit of the base CI merged with, so trunk excuses nothing. {_AGAIN}"
    ),
}


def news(review: Review) -> str:
    """The headline, if all that stands against "all as expected" is that the base is another now."""
    if review.running or review.judgement.blocks:
        return ""
    return NOT_TESTED if review.unproven else NOT_MEASURED if review.changed_on_trunk else ""


def notes(review: Review) -> Iterator[str]:
    yield from (f"⚪ {_WHY[why]}" for why in review.unproven)
    if models := sorted({model_name(key) for _, key, _ in review.changed_on_trunk}):
        yield (
            f"⚠️ Trunk has since changed {md.codes(models, 3)} too. The two changes were not measured "
            "together, so the value here may be wrong after the merge. Merge or rebase to measure it."
        )


def no_update(review: Review) -> str:
    """The reply to `update-expected`, which would write another base's values."""
    return " ".join([f"Nothing was changed: this was {NOT_TESTED}.", *map(_WHY.__getitem__, review.unproven)])
