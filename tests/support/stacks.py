"""Stacks of pull requests, as ghstack makes them and as people make them by hand."""

from bot.sandbox import Pull, Repo


class ByHand:
    """Each branch is based on the one before it. A restack is a rebase."""

    def __init__(self, repo: Repo, size: int) -> None:
        self.repo, self.pulls = repo, []
        self._files = [{f"src/step_{place}.py": "STEP = 1\n"} for place in range(size)]
        for place in range(size):
            self.pulls.append(self._open(place))

    def amend(self, pull: Pull, files: dict) -> None:
        """Changes one pull request, and restacks those above it."""
        place = self.pulls.index(pull)
        self._files[place] |= files
        pull.push(files)
        for above in range(place + 1, len(self.pulls)):
            self._restack(above)

    def _open(self, place: int) -> Pull:
        return self.repo.open_pull(self._files[place], base=self.pulls[-1].branch if place else None)

    def _restack(self, place: int) -> None:
        self._commit(place, [self.pulls[place - 1].head_sha])

    def _commit(self, place: int, parents: list[str]) -> None:
        tree = self.repo.store.tree_with(parents[-1], self._files[place])
        self.repo.commit_tree(self.pulls[place].branch, tree, parents, "Update", "ada")


class Ghstack(ByHand):
    """Each has a base branch of its own, with the files of the head below. A restack is a merge."""

    def __init__(self, repo: Repo, size: int) -> None:
        super().__init__(repo, size)
        for pull in self.pulls:
            items = (f"* {'__->__ ' * (each is pull)}#{each.number}\r\n" for each in reversed(self.pulls))
            heading = "Stack from [ghstack](https://github.com/ezyang/ghstack) (oldest at bottom):"
            pull.body = f"{heading}\r\n{''.join(items)}\r\nFixes #1."

    def _open(self, place: int) -> Pull:
        self.repo.reset(f"gh/ada/{place}/base", self.repo.tip())
        if place:
            self._update_base(place)
        return self.repo.open_pull(self._files[place], f"gh/ada/{place}/head", f"gh/ada/{place}/base")

    def _restack(self, place: int) -> None:
        self._commit(place, [self.pulls[place].head_sha, self._update_base(place)])

    def _update_base(self, place: int) -> str:
        base, tree = f"gh/ada/{place}/base", self.repo.store.commits[self.pulls[place - 1].head_sha].tree
        return self.repo.commit_tree(base, tree, [self.repo.tip(base)], "Update (base update)", "ada")


class Native(ByHand):
    """One of GitHub's own stacks: each test merge is made on top of the test merge below."""

    def _open(self, place: int) -> Pull:
        pull = super()._open(place)
        pull.stack_base = self.repo.default_branch
        return pull
