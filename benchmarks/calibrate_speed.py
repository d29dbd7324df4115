"""`calibrate` on twelve of Liger-Kernel's runs, against pandas starting and reading them.

python -m benchmarks.calibrate_speed
"""

import compileall
import shutil
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.check_speed import timed
from benchmarks.targets import Targets, data_folder
from bot.core.config.project import CONFIG_PATH
from tests.support import liger

PANDAS_ONLY = "import sys, pandas; [pandas.read_csv(path) for path in sys.argv[1:]]"
MOST_TIMES_PANDAS = 5
ROUNDS = 5


def measure(folder, config, runs):
    """For each round, the times of `calibrate` and of pandas. A first round fills the file cache."""
    (folder / CONFIG_PATH).write_text(config)
    pairs = []
    for _ in range(1 + ROUNDS):
        (folder / liger.BASELINE).unlink(missing_ok=True)
        ours = timed([["-m", "bot", "calibrate", "--expected", liger.BASELINE, *runs]], folder)
        pairs.append((ours, timed([["-c", PANDAS_ONLY, *runs]], folder)))
    return pairs[1:]


def main():
    targets = Targets()
    newest = dict(list(liger.runs(data_folder(), liger.HBM3).items())[-12:])
    configs = {"speed rows": liger.CONFIG, "all rows": liger.CONFIG.replace("speed", "'*'")}
    with TemporaryDirectory() as name:
        folder = Path(name)
        # An installed package has its bytecode, as pandas does here. A checkout may not.
        compileall.compile_dir(shutil.copytree(Path(__file__).parents[1] / "bot", folder / "bot"), quiet=1)
        (folder / CONFIG_PATH).parent.mkdir()
        for run, text in newest.items():
            (folder / f"{run}.csv").write_text(text)
        for rows, config in configs.items():
            pairs = measure(folder, config, [f"{run}.csv" for run in newest])
            wall, cpu = (median(ours[clock] / theirs[clock] for ours, theirs in pairs) for clock in (0, 1))
            figure = f"{wall:.2f}, {cpu:.2f} in CPU"
            is_met = wall <= MOST_TIMES_PANDAS
            targets.hold(f"calibrate / pandas, {rows}", figure, f"<= {MOST_TIMES_PANDAS}", is_met)
    targets.exit()


if __name__ == "__main__":
    main()
