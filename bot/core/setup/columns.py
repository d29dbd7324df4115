"""What each column of a file is for, going by its name and its cells. Names are in folded case.

A column of numbers is a result unless something shows that it is not, so that none is dropped unseen.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from enum import Enum, auto

from bot.core.setup.quantities import STATISTIC, is_unit, of_name, words_of
from bot.core.setup.stamps import is_clock_reading, is_stamp
from bot.core.tables.durations import is_time_of_day
from bot.core.tables.formats import NAME_COLUMNS
from bot.core.tables.numbers import parse_number
from bot.core.tables.units import is_unit_column

Columns = Mapping[str, Sequence[str]]  # Each column's cells.


class Role(Enum):
    """What a column is for."""

    NUMBER = auto()  # A result, unless it is needed to tell rows apart.
    STATUS = auto()
    SETTING = auto()  # An input such as the batch size. With another value, it is another row.
    LABEL = auto()
    DETAIL = auto()  # A unit, a device or a version. It names a row only if nothing else does.
    REPEAT = auto()  # Numbers the repeats of one measurement.
    OTHER = auto()  # Never compared and never in a key: a clock, a slot, a list, a spread, a commit.


HARDWARE = re.compile(r"(gpu|device|hardware|accelerator)([_ .]?(name|model|type))?")
ROW_NUMBER = re.compile(r"id|index|idx|unnamed: 0")
GOOD = frozenset({"pass", "passed", "ok", "success", "succeeded", "correct"})
EXIT_CODE = re.compile(r"(exit|return)[_ .]?(code|status)")
# How often a benchmark ran its loop, or else a result: what a solver needed to converge.
LOOP_COUNT = re.compile(r"(num_|n_)?(iter(ation)?|round|trial)s?")

_STATUS = re.compile(r"(.*[_ .])?(status|result|outcome|accuracy|correct(ness)?|passed|success|ok|failed)")
_REPEAT = re.compile(r"seed|(iter(ation)?|rep|repeat|repetition|run|trial)([_ .]?(id|idx|index|counter))?")
_SLOT = re.compile(r"(gpu|device|cuda|worker|slot|node|process)[_ .]?(id|idx|index)|device|worker|slot|pid")
_ABOUT_THE_RUN = re.compile(
    r"shard|host(name)?|extra|range|(.*[_ .])?(commit|sha|hash|uuid)"
    r"|(job|build|commit|run)[_ .]?(id|number|url)"
    r"|(num_|n_)?(rep|repeat|repetition|run|warmup|outlier)s?"
)
_NEVER_A_RESULT = re.compile(r"(.*[_ .])?(date(time)?|timestamp|tolerance)")
_CLOCK = re.compile(r"(.*[_ .])?(start|end|begin|finish|stop|creat|epoch|unix|now|when|at$|ts$).*")
_DETAIL = re.compile(r"(.*[_ .])?(version|branch|margin|threshold)")
_WHOLE_DETAIL = re.compile(r"[mnk]|rank|(num_|n_)?samples?|.*[_ .](id|idx|index)")
_SETTING = re.compile(
    r"x[_ ]value|batch|bs|dim|concurrency|(num_|n_)(gpu|thread|head)s?|(gpu|thread|head)s|seq\w*len\w*"
    r"|(batch|input|block|world|hidden|problem|message|img|image)[_ ]?size"
)
_SHAPE = re.compile(r"(.*[_ .])?(shape|size|dim)s?")
# Versions, dates and addresses, with their three parts, are no amounts.
_AMOUNT = re.compile(r"\W{0,3}(?!\d+([./-])\w+\1\d)\d")
_NOT_FINITE = frozenset({"nan", "inf", "-inf", "infinity", "-infinity"})

_SPREAD = re.compile(r"std|stddev|stdev|stderr|variance|[lh]d15iqr|iqr")
# These also stand for other things, as in `sd_latency` or `cv_accuracy`.
_MAY_BE_A_SPREAD = re.compile(r"sd|var|cv|mad|noise|sem|ci\d*")
# From the best statistic to compare to the worst. A name with none of these words comes after the mean.
_CENTRES = (re.compile(r"median|p50|q2"), re.compile(r"mean|avg|average"))


def roles_of(columns: Columns) -> dict[str, Role]:
    """Each column's role."""
    roles = {column: _role(column, set(filter(None, cells))) for column, cells in columns.items()}
    names = list(zip(*(columns[c] for c in columns if roles[c] in (Role.LABEL, Role.SETTING)), strict=True))
    has_repeats = len(set(names)) < len(names)
    for column in filter(LOOP_COUNT.fullmatch, columns):
        if roles[column] is Role.REPEAT and (counts := set(numbers_in(columns[column]))):
            is_counter = has_repeats and counts <= set(range(len(counts) + 1))
            roles[column] = Role.REPEAT if is_counter else Role.NUMBER
    numbers = [column for column, role in roles.items() if role is Role.NUMBER]
    spreads = spreads_among(columns)
    surplus = _surplus([column for column in numbers if column not in spreads])
    return roles | dict.fromkeys([*spreads, *surplus], Role.OTHER)


def numbers_in(cells: Iterable[str]) -> list[Decimal]:
    """The cells that are numbers."""
    return [number for number in map(parse_number, cells) if number is not None]


def are_whole(cells: Iterable[str]) -> bool:
    """Whether no cell is a fraction. However they are written, `10.0` and `1e3` are whole numbers."""
    return all(number is None or number == number.to_integral_value() for number in map(parse_number, cells))


def unread_amount(column: str, cells: Iterable[str]) -> str | None:
    """A cell of text that may be a setting, as `4bit` is, or a result that cannot be read, as `$0.35` is."""
    meaning = of_name(column)
    is_measured = meaning.better and meaning.kind != "count"  # A column `error` holds messages.
    return next(
        (cell for cell in cells if _AMOUNT.match(cell) or (is_measured and re.search(r"\d", cell))), None
    )


def is_clock(name: str, cells: Collection[str]) -> bool:
    """Whether these are times of day. Seconds since 1970 need a name that says so, or they may be a count."""
    if _NEVER_A_RESULT.fullmatch(name) or any(is_time_of_day(name, cell) for cell in cells):
        return True
    return bool(_CLOCK.fullmatch(name)) and all(map(is_clock_reading, cells))


def _role(column: str, values: set[str]) -> Role:
    if not values or is_clock(column, values):
        return Role.OTHER
    # A name such as `add1234` looks like a commit.
    if column not in NAME_COLUMNS and all(is_stamp(value) or value.startswith("±") for value in values):
        return Role.OTHER
    if any(value.startswith("[") and value.endswith("]") for value in values) and _are_lists(values):
        return Role.DETAIL if _SHAPE.fullmatch(column) else Role.OTHER
    if is_unit_column(column) or _DETAIL.fullmatch(column):
        return Role.DETAIL
    if _SETTING.fullmatch(column):
        return Role.SETTING
    numbers = numbers_in(values)
    measured = len(numbers) + sum(value.casefold() in _NOT_FINITE for value in values)
    # Most rows of a result may hold a word such as OOM.
    if (measured and of_name(column).kind) or 2 * len(numbers) >= len(values):
        return _role_of_whole_numbers(column, numbers) if are_whole(values) else Role.NUMBER
    return _role_of_text(column, values)


def _are_lists(values: Iterable[str]) -> bool:
    return all(re.fullmatch(r"\[[^A-DF-Za-df-z]*\]", value) for value in values)


def _role_of_whole_numbers(column: str, numbers: Sequence[Decimal]) -> Role:
    # The ranks of processes count from zero. Any other rank is a size.
    if _REPEAT.fullmatch(column) or (column == "rank" and set(numbers) == set(range(len(numbers)))):
        return Role.REPEAT
    is_slot = _SLOT.fullmatch(column) or (column == "gpu" and all(number < 16 for number in numbers))
    if is_slot or ROW_NUMBER.fullmatch(column) or _ABOUT_THE_RUN.fullmatch(column):
        return Role.OTHER
    if EXIT_CODE.fullmatch(column):
        return Role.STATUS
    return Role.DETAIL if _WHOLE_DETAIL.fullmatch(column) else Role.NUMBER


def _role_of_text(column: str, values: set[str]) -> Role:
    if _REPEAT.fullmatch(column) and len({re.sub(r"\d+", "", value) for value in values}) == 1:
        return Role.REPEAT
    is_slot = all(re.fullmatch(r"(cuda|gpu|xpu|hip):\d+", value) for value in values)
    if is_slot or (_ABOUT_THE_RUN.fullmatch(column) and not _REPEAT.fullmatch(column)):
        return Role.OTHER
    if _STATUS.fullmatch(column) or any(value.casefold() in GOOD for value in values):
        return Role.STATUS
    return Role.DETAIL if HARDWARE.fullmatch(column) else Role.LABEL


def spreads_among(names: Collection[str]) -> list[str]:
    """The names that stand for the spread of a result, such as `ms_std`."""

    def stem(name: str) -> tuple[str, ...]:
        unstated = (STATISTIC, _MAY_BE_A_SPREAD, re.compile("low|high|lower|upper"))
        return tuple(w for w in words_of(name) if not (is_unit(w) or any(p.fullmatch(w) for p in unstated)))

    doubtful = {name for name in names if any(map(_MAY_BE_A_SPREAD.fullmatch, words_of(name)))}
    stems = {(), *(stem(name) for name in names if name not in doubtful)} if doubtful else set()
    return [
        name
        for name in names
        if any(map(_SPREAD.fullmatch, words_of(name))) or (name in doubtful and stem(name) in stems)
    ]


def _surplus(columns: Sequence[str]) -> list[str]:
    """The statistics that a better one of the same quantity replaces: `ms_min` beside `ms_median`.

    Percentiles such as p99 stay, and so does a peak of memory or of an error: each can get worse alone.
    """
    quantities: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for column in columns:
        quantities[tuple(w for w in words_of(column) if not STATISTIC.fullmatch(w))].append(column)
    surplus = _outer_quantiles(columns)
    for stem, members in quantities.items():
        centres = [c for pattern in _CENTRES for c in members if any(map(pattern.fullmatch, words_of(c)))]
        centres += [column for column in members if tuple(words_of(column)) == stem]
        is_size = any(re.fullmatch(r"mem(ory)?|bytes|[kmg]i?b", word) for word in stem)
        has_peak = is_size or of_name(" ".join(stem)).kind in ("score", "count")
        kept = re.compile(r"p(?!50)\d+|max|min" if has_peak else r"p(?!50)\d+")
        if centres:
            surplus += [c for c in members if c != centres[0] and not any(map(kept.fullmatch, words_of(c)))]
    return surplus


def _outer_quantiles(columns: Collection[str]) -> list[str]:
    """The pairs that lie evenly around a median, as `y_20` and `y_80` do around `y_50`."""
    stems = [column.removesuffix("50") for column in columns if re.search(r"[_ .]50\Z", column)]
    pairs = ([f"{stem}{low}", f"{stem}{100 - low}"] for stem in stems for low in (10, 20, 25))
    return [column for pair in pairs if set(pair) <= set(columns) for column in pair]
