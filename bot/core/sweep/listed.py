"""Which changes the health issue lists, so that `update-expected --all` records those and no newer ones."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from bot.core.digests import digest_of
from bot.core.sweep.health import TrunkHealth
from bot.core.sweep.items import LastingChange
from bot.core.sweep.proposal import Proposal
from bot.core.verdicts.findings import Finding, worst_first
from bot.core.verdicts.judge_commit import Judgement
from bot.core.verdicts.rules import Verdict


def listed_id(finding: Finding) -> str:
    """The id of a change's row in the issue. The same change in several baselines has one id."""
    value = finding.verdict.name if finding.rule.is_measurement else finding.actual
    return digest_of(finding.key, finding.metric, finding.expected, value)


def listed_ids(found: TrunkHealth, proposal: Proposal) -> list[str]:
    """The ids of what is left for the issue beside this proposal, worst first."""
    proposed = {change.finding.cell for change, _ in proposal.changes}
    listed = sorted((finding for finding in found.shown if finding.cell not in proposed), key=worst_first)
    return list(dict.fromkeys(map(listed_id, listed)))


def new_regressions(found: TrunkHealth, new_ids: Collection[str]) -> list[LastingChange]:
    """The regressions among the changes that the issue did not list before."""
    return [c for c in found.changes if c.finding.verdict is Verdict.FAIL and listed_id(c.finding) in new_ids]


def news_id(changes: Iterable[LastingChange]) -> str:
    """The same for a second try at telling them, and another if they are mended and come back."""
    return digest_of(sorted((change.id, change.runs[0].id) for change in changes))


def only_listed(found: TrunkHealth, ids: Collection[str]) -> Judgement:
    """The changes with these ids that trunk still shows, and nothing else that an update would write."""
    # A flaky cell is listed with its usual value, which is the one to record.
    listed = [replace(finding, flaky=False) for finding in found.shown if listed_id(finding) in ids]
    return replace(found.latest, findings=listed)
