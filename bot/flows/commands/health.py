"""Commands on the health issue, each of which opens a small pull request of its own."""

from collections.abc import Mapping
from dataclasses import replace

from bot.core.repeats.ledger import bisection
from bot.core.sweep.health import TrunkHealth
from bot.core.sweep.items import Flake
from bot.core.sweep.listed import only_listed
from bot.core.update.flaky_lists import Listing, plan_listing, plan_unlisting
from bot.core.update.plan import check_names, plan_update
from bot.core.update.rewrite import FileUpdate
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.judge_commit import Judgement
from bot.flows.commands import committing
from bot.flows.commands.context import CommandContext
from bot.flows.trunk.health_issue import health_issue
from bot.flows.trunk.sweep import TrunkTip, listed_in, read_tip, sweep_now, tip_of
from bot.github import pulls
from bot.report.commands import flaky, replies, updates
from bot.report.text import markdown as md
from bot.report.trunk import bisections, sweep

RECENT_RUNS = 10


def propose_change(call: CommandContext) -> str:
    """Answers `update-expected`, `flaky` or `unflaky` on the health issue."""
    repo = call.project.repo
    if not (call.models or call.has("all")):
        return replies.NAME_A_MODEL
    if opened := pulls.from_branch(repo, repo.name, committing.own_branch(call), state="all"):
        return replies.opened(opened[0].url)
    project, name = call.project, call.parsed.command.name
    if name == "unflaky":
        tip, files = tip_of(project)
        return _propose_listing(
            call, tip.sha, project.compute(plan_unlisting, project.config.flaky, files, call.selection)
        )
    trunk = read_tip(project)
    if trunk.health.no_results:
        return replies.NO_TRUNK_RESULTS
    return _update(call, trunk) if name == "update-expected" else _list_as_flaky(call, trunk)


def bisect(call: CommandContext) -> str:
    """Answers `bisect`. A sweep takes its first step, as it does the later ones."""
    project, (model,) = call.project, call.models
    if project.config.repeat.at_commit is None:
        return bisections.NEEDS_AT_COMMIT
    own = sweep_now(project, model).bisections.get(bisection(model), ())
    lines = bisections.bisection_lines(own, hears_ends=project.install.can_wait)
    return md.paragraphs(*lines) or bisections.nothing_to_bisect(model)


def _update(call: CommandContext, trunk: TrunkTip) -> str:
    outdated = [f.baseline for f in trunk.outdated if call.selection.selects(f.key, f.platforms)]
    if outdated and call.models:
        return replies.edited_since(outdated)
    judgement = trunk.health.as_shown() if call.models else _listed(call, trunk)
    if not (call.models or judgement.findings):
        return replies.NOTHING_LISTED
    shown = {finding.cell for finding in trunk.health.shown}
    unseen = [f for f in trunk.health.passed_over if f.cell not in shown]
    warning = sweep.passed_over([f for f in unseen if call.selection.selects(f.key, f.platforms)])
    update = call.project.compute(
        plan_update, judgement, call.project.config.update, replace(call.selection, asked_at=None)
    )
    if not update.files:
        return sweep.nothing_recorded(warning) if warning else updates.unchanged(update, judgement)
    account = md.paragraphs(
        updates.account(update, judgement), warning, "" if call.models else replies.ONLY_LISTED
    )
    if call.has("dry-run"):
        return replies.preview(account, updates.patch_block(update.files))
    return _open(call, trunk.tip, update.files, updates.commit_message(update, call.reason), account)


def _listed(call: CommandContext, trunk: TrunkTip) -> Judgement:
    """Only the changes that the health issue lists, since the person who asked has seen no others."""
    issue = health_issue(call.project)
    return only_listed(trunk.health, listed_in(issue) if issue else ())


def _list_as_flaky(call: CommandContext, trunk: TrunkTip) -> str:
    selection, issue = call.selection, call.parsed.options.get("issue")
    check_names(trunk.health.latest, selection.models, selection.platform)
    findings = _recent_findings(trunk.health)
    listing = call.project.compute(
        plan_listing, call.project.config.flaky, trunk.files, findings, selection, issue
    )
    return _propose_listing(call, trunk.tip, listing)


def _propose_listing(call: CommandContext, tip: str, listing: Listing) -> str:
    account = flaky.account(listing)
    return (
        _open(call, tip, listing.files, flaky.commit_message(listing), account) if listing.files else account
    )


def _open(call: CommandContext, tip: str, edits: Mapping[str, FileUpdate], message: str, account: str) -> str:
    body = sweep.asked_for(call.comment.author, call.comment.url, account)
    return replies.opened(committing.open_pull(call, tip, edits, message, body).url, account)


def _recent_findings(found: TrunkHealth) -> list[Finding]:
    """Trunk's flakes and recent findings. Older runs may be from before the baseline's last update."""
    newest = (judged for line in found.history.timelines.values() for _, judged in line.runs[-RECENT_RUNS:])
    flapping = (flake.finding for flake in found.of(Flake))
    return [*flapping, *(finding for judged in newest for finding in judged.findings.values())]
