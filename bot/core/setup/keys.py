"""Guesses which columns name a file's rows. Whatever tells two rows apart joins the key."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal

from bot.core.setup.columns import ROW_NUMBER, Columns, Role, are_whole, numbers_in, unread_amount
from bot.core.setup.quantities import STATISTIC, of_name, words_of
from bot.core.setup.stamps import is_clock_reading
from bot.core.tables.formats import NAME_COLUMNS
from bot.core.tables.numbers import parse_number
from bot.core.tables.reader import Key

FILE = "file"  # The key column that holds a file's name.
# People choose inputs such as 0.25. A measurement has more digits.
_MOST_DIGITS_OF_AN_INPUT = 2

Groups = Sequence[object]  # For each row, a value that is equal for rows that are not yet told apart.


def guess_key(columns: Columns, roles: Mapping[str, Role]) -> Key:
    """A column of names, the settings, and what else is needed. Empty if no column can name a row."""

    def having(*wanted: Role) -> list[str]:
        return [column for role in wanted for column in columns if roles[column] is role]

    inputs = _possible_inputs(columns, having(Role.NUMBER), has_status=bool(having(Role.STATUS)))
    name = _name(columns, having(Role.LABEL), [*having(Role.SETTING, Role.DETAIL), *inputs])
    if name is None:
        return ()
    key = [name, *having(Role.SETTING)]
    key += _telling(columns, key, having(Role.LABEL))
    # In the key, a change of what cannot be read makes a new row, which blocks.
    key += [column for column in having(Role.LABEL) if unread_amount(column, columns[column])]
    # Rows that a repeat's number tells apart are one measurement, and their other numbers are results.
    repeats = having(Role.REPEAT)
    key += _telling(columns, [*key, *repeats], having(Role.DETAIL))
    key += _telling(columns, [*key, *repeats], inputs, are_numbers=True)
    return (name, *(column for column in columns if column in key and column != name))


def _name(columns: Columns, labels: Sequence[str], others: Sequence[str]) -> str | None:
    # A label that every row shares, such as the framework, is a poor name.
    telling = [column for column in labels if column.endswith("name") or len(set(columns[column])) > 1]
    # A number with a direction is a result, unless its values are far apart.
    others = [c for c in others if not of_name(c).better or _are_far_apart(numbers_in(columns[c]))]
    others.sort(key=lambda column: (not numbers_in(columns[column]), bool(of_name(column).better)))
    # A baseline that was made from several files starts with their names.
    leading = [FILE] if next(iter(columns), "") == FILE else []
    usual = [column for column in (*leading, *NAME_COLUMNS) if column in (*labels, *others)]
    candidates = (*usual, *telling, *labels, *others, *filter(ROW_NUMBER.fullmatch, columns))
    return next((column for column in candidates if all(columns[column])), None)


def _possible_inputs(columns: Columns, numbers: Sequence[str], *, has_status: bool) -> list[str]:
    """The columns of numbers that may be inputs, the likeliest first. One result always remains."""
    directed = [column for column in numbers if of_name(column).better]
    result = directed[-1:] or ([] if has_status else numbers[-1:])
    inputs = [c for c in numbers if c not in result and _may_be_an_input(c, columns[c])]
    inputs.sort(key=lambda c: (c in directed, not are_whole(columns[c])))
    return inputs


def _may_be_an_input(column: str, cells: Sequence[str]) -> bool:
    values = set(filter(None, cells))
    is_statistic = any(STATISTIC.fullmatch(word) and word not in ("min", "max") for word in words_of(column))
    if is_statistic or of_name(column).kind in ("score", "count") or all(map(is_clock_reading, values)):
        return False
    digits = (len(n.normalize().as_tuple().digits) for n in map(parse_number, values) if n is not None)
    is_round = all(count <= _MOST_DIGITS_OF_AN_INPUT for count in digits)
    return is_round or are_whole(values) or 2 * len(values) <= len(cells)


def _telling(
    columns: Columns, key: Sequence[str], candidates: Sequence[str], *, are_numbers: bool = False
) -> list[str]:
    """The candidates that tell rows apart which the key, and the candidates before them, do not."""
    groups: Groups = list(zip(*(columns[column] for column in key), strict=True))
    found = []
    for column in candidates:
        # Numbering the groups keeps the work linear in the size of the file.
        numbers: dict[object, int] = {}
        finer = [numbers.setdefault(pair, len(numbers)) for pair in zip(groups, columns[column], strict=True)]
        if len(numbers) == len(set(groups)):
            continue
        if not (are_numbers and of_name(column).better) or _is_spread_out(groups, columns[column]):
            found.append(column)
            groups = finer
    return found


def _is_spread_out(groups: Groups, cells: Sequence[str]) -> bool:
    """Whether the numbers in some group are too far apart to be repeats, as sizes in MB are."""
    members: dict[object, set[str]] = defaultdict(set)
    for group, cell in zip(groups, cells, strict=True):
        members[group].add(cell)
    return any(_are_far_apart(numbers_in(each)) for each in members.values())


def _are_far_apart(numbers: Sequence[Decimal]) -> bool:
    return len(set(numbers)) > 1 and max(numbers) >= 2 * min(numbers)
