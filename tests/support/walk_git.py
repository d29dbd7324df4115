"""The commits of a random walk: what each one's code really measures, and what its baselines say."""

from dataclasses import dataclass, replace

from tests.support.walk_oracle import SHARDS, TIMING

# By metric, the usual value and the others.
VALUES = {"accuracy": ("pass", "fail_accuracy"), "graph_breaks": ("5", "4", "6"), TIMING: ("100", "150")}
MODELS = [(platform, model) for platform, shards in SHARDS.items() for models in shards for model in models]


def table(cells, metrics):
    """One platform's cells as a CSV."""
    rows = {}
    for (_, model, _), value in cells.items():
        rows.setdefault(model, []).append(value)
    return "".join(",".join([name, *row]) + "\n" for name, row in {"name": metrics, **rows}.items())


@dataclass(frozen=True)
class State:
    """Both are by platform, model and metric."""

    values: dict
    recorded: dict

    def changed(self, values=None, recorded=None):
        return State(self.values | (values or {}), self.recorded | (recorded or {}))


def differing(one, other):
    return {cell for cell in one if one[cell] != other[cell]}


class Git:
    def __init__(self, metrics):
        self.metrics = metrics
        usual = {(*model, metric): VALUES[metric][0] for model in MODELS for metric in metrics}
        self.usual, self.states, self.repo = State(usual, usual), {}, None

    def files(self, state):
        """Each value has a file of its own, so the stand-in's merge of whole files merges them rightly."""
        code = {f"src/{'-'.join(cell)}": value for cell, value in state.values.items()}
        for platform in SHARDS:
            cells = {cell: value for cell, value in state.recorded.items() if cell[0] == platform}
            code[f"expected/{platform}/vision.csv"] = table(cells, self.metrics)
        return code

    def begin(self, repo, state):
        self.repo, self.states[repo.tip()] = repo, state

    def commit(self, branch, state, parents, *, is_code=True):
        store, files = self.repo.store, self.files(state)
        tree = store.merged_tree(*parents) if parents[1:] else store.commits[parents[0]].tree
        files |= {f"src/{self.repo.hub.next_id()}.py": "x"} if is_code else {}
        tree = store.add_tree(tree, {path: store.add_blob(text) for path, text in files.items()})
        sha = self.repo.commit_tree(branch, tree, parents, "Work", "ada")
        self.states[sha] = state
        return sha

    def common(self, one, other):
        return self.states[self.repo.store.merge_base(one, other)]

    def merged(self, head, bases):
        """The head with these commits merged in, one after another. In a conflict the head wins."""
        state, merged = self.states[head], [head]
        for base in bases:
            commons = (self.repo.store.merge_base(each, base) for each in merged)
            common = self.states[max(commons, key=lambda sha: self.repo.store.commits[sha].time)]
            for part in ("values", "recorded"):
                ours, before, theirs = (getattr(each, part) for each in (state, common, self.states[base]))
                state = replace(state, **{part: theirs | {c: ours[c] for c in differing(ours, before)}})
            merged.append(base)
        return state

    def conflicts(self, one, other, *, by_file=False):
        """Whether both sides changed a row differently. The stand-in's queue cannot merge within a file."""
        ours, theirs, common = self.states[one], self.states[other], self.common(one, other)
        width = 1 if by_file else 2
        for part in ("values", "recorded"):
            a, b, before = (getattr(each, part) for each in (ours, theirs, common))
            rows = [
                {cell[:width] for cell in differing(*pair)} for pair in ((a, before), (b, before), (a, b))
            ]
            if set.intersection(*rows):
                return True
        return False
