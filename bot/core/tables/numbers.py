"""Numbers in cells. They are Decimals, so rounding cannot move a value across a tolerance's limit."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import ROUND_DOWN, Context, Decimal

_NUMBER = re.compile(r"[+-]?(\d{1,200}(\.\d{0,200})?|\.\d{1,200})([eE][+-]?\d{1,3})?", re.ASCII)


def parse_number(text: str) -> Decimal | None:
    """The cell's number. None for other text, NaN, infinity, or an exponent of 100 or more either way."""
    if not _NUMBER.fullmatch(text):
        return None
    number = Decimal(text)
    return number if abs(number.adjusted()) < 100 else None


def decimals_of(text: str) -> int:
    """How many decimal places the number is written with."""
    return max(0, -int(Decimal(text).as_tuple().exponent))


def plain(number: Decimal) -> str:
    """The shortest spelling without an exponent: 5.0 is `5`."""
    text = f"{number:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def truncated(number: Decimal, digits: int) -> Decimal:
    """The number cut to this many significant digits, toward zero."""
    return Context(prec=digits, rounding=ROUND_DOWN).plus(number)


@dataclass(frozen=True, slots=True)
class Tolerance:
    """How far a value may move: a fraction of it or an absolute amount, whichever is wider."""

    fraction: Decimal | None = None
    amount: Decimal | None = None

    @classmethod
    def parse(cls, text: str) -> "Tolerance | None":
        """A tolerance as the config writes it: `5%` is relative, and a bare number is absolute."""
        number = parse_number(text.removesuffix("%").strip())
        if number is None or number < 0:
            return None
        return cls(fraction=number / 100) if text.endswith("%") else cls(amount=number)

    @classmethod
    def parse_cell(cls, text: str, *, in_percent: bool = False) -> "Tolerance | None":
        """A tolerance as a baseline's cell holds it. It is always relative, and its sign is ignored."""
        number = parse_number(text.removesuffix("%").strip())
        if number is None:
            return None
        return cls(fraction=abs(number) / 100 if in_percent or text.endswith("%") else abs(number))

    @classmethod
    def widest(cls, texts: Iterable[str]) -> "Tolerance | None":
        """The tolerance that allows whatever one of these allows."""
        parts = [part for part in map(cls.parse, texts) if part]
        fraction = max((part.fraction for part in parts if part.fraction is not None), default=None)
        amount = max((part.amount for part in parts if part.amount is not None), default=None)
        return cls(fraction, amount) if parts else None

    def around(self, value: Decimal) -> Decimal:
        """The largest move from this value that is allowed."""
        return max(abs(value) * (self.fraction or 0), self.amount or Decimal(0))

    def __str__(self) -> str:
        parts = [] if self.fraction is None else [f"{plain(self.fraction * 100)}%"]
        parts += [] if self.amount is None else [plain(self.amount)]
        return " or ".join(parts)
