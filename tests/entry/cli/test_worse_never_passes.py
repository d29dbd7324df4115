"""With no edit to a config, a measured column that is three times worse, or blank, never gives exit 0.

WORSE_SEEDS=100 tries more files.
"""

import os
from random import Random

import pytest

from tests.support.generated import shapes

SEEDS = range(int(os.environ.get("WORSE_SEEDS", "2")))
BASELINE = "benchmarks/expected/r.csv"


def worsened(file, random):
    """For each column and each way to spoil it: the file with that in one row, or in all."""
    for column, factors in file.worse.items():
        for factor in (*factors, None):
            hit = random.choice([range(len(file.rows)), [random.randrange(len(file.rows))]])
            rows = [dict(row) for row in file.rows]
            for index in hit:
                rows[index][column] = factor and round(rows[index][column] * factor, 6)
            yield file.write(rows)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("shape", shapes(0))
def test_a_worse_or_blank_column_blocks(shell, shape, seed):
    file, random = shapes(seed)[shape], Random(f"{shape} {seed}")
    files, recorded = f"--actual {file.name} --expected {BASELINE}", file.write(file.rows)
    shell.write({file.name: recorded})
    assert shell(f"update {files}").code == 0, recorded
    if random.random() < 0.5:
        assert shell("init").code == 0, recorded
    assert shell(f"check {files}").code == 0, recorded

    for text in worsened(file, random):
        shell.write({file.name: text})
        assert shell(f"check {files}").code in (1, 2), f"{recorded}\nbecame\n{text}"
