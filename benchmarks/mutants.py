"""Plants small faults in the code that judges, repeats and plans updates, and counts those that tests notice.

    make mutants                                   # all of them
    make mutants ARGS=bot/core/verdicts/rules.py   # those of some files
    make mutants ARGS=--survivors                  # after adding tests: the last run's survivors again

mutmut works on a copy in `.mutants/`. Only the table tests of `core` and `report` take part, because
conversations and property tests are too slow to run for each fault. The faults that they miss are written to
`.mutants/survivors.diff`.
"""

import argparse
import ast
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parent.parent
COPY = ROOT / ".mutants"
MUTATED = [
    "bot/core/ci/evidence.py",
    "bot/core/ci/tested.py",
    "bot/core/noise/*.py",
    "bot/core/repeats/*.py",
    "bot/core/review/*.py",
    "bot/core/update/*.py",
    "bot/core/verdicts/*.py",
]
SETTINGS = """
[tool.mutmut]
source_paths = ["bot"]
only_mutate = {files}
also_copy = ["benchmarks"]
pytest_add_cli_args_test_selection = ["tests/core", "tests/report"]
pytest_add_cli_args = ["-m", "not hypothesis", "--ignore", "tests/report/test_injection.py"]
timeout_constant = 4.0
process_isolation = "forkserver"
use_git_change_detection = false
"""
# A mutant that makes the tests hang or crash is noticed too.
NOTICED = {"killed", "timeout", "segfault"}


def without_decorators(source: str) -> str:
    """The same module with `f = property(f)` for `@property`, because mutmut skips decorated functions.

    Caches are dropped: one that was filled before the fault was planted would hide it.
    """
    module = ast.parse(source)
    for owner in [module, *(node for node in module.body if isinstance(node, ast.ClassDef))]:
        for function in [node for node in owner.body if isinstance(node, ast.FunctionDef)]:
            decorator = "".join(map(ast.unparse, function.decorator_list))
            if decorator == "property":
                name = f"{owner.name}.{function.name}"
                module.body += ast.parse(f"{name} = property({name})").body
            if decorator == "property" or decorator.startswith("lru_cache"):
                function.decorator_list = []
    return ast.unparse(module)


def copy_project(files: list[str]) -> None:
    shutil.rmtree(COPY, ignore_errors=True)
    for folder in ("bot", "tests", "benchmarks"):
        shutil.copytree(ROOT / folder, COPY / folder, ignore=shutil.ignore_patterns("__pycache__"))
    (COPY / "pyproject.toml").write_text((ROOT / "pyproject.toml").read_text() + SETTINGS.format(files=files))
    for pattern in files:
        for path in COPY.glob(pattern):
            path.write_text(without_decorators(path.read_text()))


def run_mutmut(names: list[str]) -> dict[str, str]:
    """Tries these mutants, or all of them. Returns every mutant, with what became of it."""
    mutmut = [sys.executable, "-m", "mutmut"]
    with (COPY / "log").open("w") as log:
        if subprocess.run([*mutmut, "run", *names], stdout=log, stderr=log).returncode:
            sys.exit(f"mutmut failed; see {log.name}")
    listing = subprocess.check_output([*mutmut, "results", "--all", "true"], text=True)
    return dict(line.strip().split(": ") for line in listing.splitlines() if "__mutmut_" in line)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("files", nargs="*", default=MUTATED)
    parser.add_argument("--survivors", action="store_true")
    options = parser.parse_args()
    if options.survivors:
        names = re.findall(r"^# (bot\S+):", (COPY / "survivors.diff").read_text(), re.MULTILINE)
        shutil.copytree(ROOT / "tests", COPY / "tests", dirs_exist_ok=True)
        # mutmut's record of which tests reach which function.
        (COPY / "mutants/mutmut-stats.json").unlink(missing_ok=True)
    else:
        names = []
        copy_project(options.files)
    os.chdir(COPY)
    ends = run_mutmut(names)
    survivors = [name for name, end in ends.items() if end not in NOTICED]

    # mutmut reads its settings from the current folder.
    from mutmut.mutation.diff_apply import get_diff_for_mutant

    diffs = (f"# {name}: {ends[name]}\n{get_diff_for_mutant(name)}\n" for name in survivors)
    Path("survivors.diff").write_text("\n".join(diffs))
    tried, survived = (Counter(name.rpartition(".")[0] for name in names) for names in (ends, survivors))
    for module in sorted(tried):
        print(f"{module:40} {tried[module]:5} mutants, {survived[module]:4} survived")
    print(f"Noticed {len(ends) - len(survivors)} of {len(ends)}: {1 - len(survivors) / len(ends):.1%}")


if __name__ == "__main__":
    main()
