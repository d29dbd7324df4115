"""Where a repository is now. Its name, default branch and installation can change while work waits."""

from bot.core.events import Address
from bot.flows.context import Bot
from bot.github import commits
from bot.github.repo import Repo, find_again


def present_address(bot: Bot, seen: Address, *, is_recent: bool) -> Address:
    """The address to work at. GitHub is asked only if `seen` is old, or differs from the stored one."""
    stored = bot.store.repositories.address(seen.key) or seen
    if is_recent and stored.is_at(seen):
        return seen
    # Events can arrive out of order, so either address may be the outdated one.
    found = find_again(bot.login, stored, seen)
    if not found.is_at(stored):
        _carry_history_over(bot, stored, found)
        bot.store.repositories.move(found)
    return found


def _carry_history_over(bot: Bot, old: Address, new: Address) -> None:
    is_renamed = _branch_was_renamed(bot, bot.on(new).repo, old.default_branch)
    if is_renamed or old.name != new.name:
        branches = {old.default_branch: new.default_branch} if is_renamed else {}
        bot.store.history.rename(new.key, new.name, branches)


def _branch_was_renamed(bot: Bot, repo: Repo, old: str) -> bool:
    """Whether the default branch got a new name. A switch to another branch does not move the history."""
    new = repo.address.default_branch
    sha = bot.store.history.last_commit(repo.key, old)
    if old == new or sha is None or commits.tip(repo, old):
        return False
    compared = commits.compare(repo, new, sha)
    return compared is not None and compared.ahead_by == 0
