"""Which tolerances the sweep writes under `auto`. Sizes are logarithms of ratios, and positive is worse."""

from statistics import fmean

from bot.core.noise.learn import ENOUGH_RUNS
from bot.core.noise.segments import DRIFT_RUNS, DRIFT_SHARE, MOVED_SHARE, Segments
from bot.core.noise.series import tolerance_text, with_value
from bot.core.sweep.items import Retuning
from bot.core.verdicts.unsure import worsening

# A tolerance is rewritten only if the learnt one is this many times as wide, or as narrow,
WORTH_CHANGING = 1.5
# and only after this many runs since the cell was last edited.
RUNS_TO_CHANGE = 10


def retuning(found: Segments, *, has_moved: bool) -> Retuning | None:
    """The cell's new tolerance, if one is due. `has_moved` says that its value has changed or drifted."""
    finding, rule, new = found.series.newest, found.rule, found.fit.noise
    if not rule.is_auto or new is None:
        return None
    expected = float(finding.expected or 1)
    if finding.status_failed or expected <= 0:
        return None
    text, runs = tolerance_text(rule, new), [found.series.observations[place].run for place in found.scaled]
    if has_moved or finding.expected is None:
        return None if rule.is_learnt else Retuning(finding, None, text)
    centred, shift = with_value(finding, found.level), worsening(rule, expected, float(found.level))
    if not rule.is_learnt:
        # The value may come from one run, so that is corrected too, unless a slowdown may have begun.
        recentres = MOVED_SHARE * new < abs(shift) <= new and not found.fit.starts
        return Retuning(centred, runs[-ENOUGH_RUNS] if recentres else None, text, recentres)
    if len(runs) < RUNS_TO_CHANGE:
        return None
    newest = list(found.series.numbers.values())[-RUNS_TO_CHANGE:]
    changes, since = [worsening(rule, expected, float(each)) for each in newest], runs[-RUNS_TO_CHANGE]
    if new >= found.width * WORTH_CHANGING:
        was_too_narrow = max(map(abs, changes)) > found.width
        # Noise averages out, and a slowdown does not. An even count suits a row with two modes.
        is_noise = fmean(changes[-DRIFT_RUNS - 1 :]) <= new * DRIFT_SHARE / 3
        return Retuning(finding, since, text) if was_too_narrow and is_noise else None
    # Around a value that trunk is worse than, a narrow tolerance would fail every pull request.
    has_room = shift <= new * DRIFT_SHARE and max(changes[-DRIFT_RUNS:]) <= new
    if new <= found.width / WORTH_CHANGING and has_room:
        return Retuning(centred, since, text, rule.ratchet and shift < -new * DRIFT_SHARE)
    return None
