"""Numbers as cells hold them. They are decimals throughout, so a value on a bound is on the bound."""

import re
from dataclasses import dataclass
from decimal import ROUND_DOWN, Context, Decimal

_NUMBER = re.compile(r"[+-]?(\d{1,200}(\.\d{0,200})?|\.\d{1,200})([eE][+-]?\d{1,3})?", re.ASCII)


def parse_number(text: str) -> Decimal | None:
    if not _NUMBER.fullmatch(text):
        return None
    number = Decimal(text)
    return number if abs(number.adjusted()) < 100 else None


def decimals_of(text: str) -> int:
    return max(0, -int(Decimal(text).as_tuple().exponent))


def plain(number: Decimal) -> str:
    """The shortest spelling without an exponent: 5.0 is `5`."""
    text = f"{number:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def truncated(number: Decimal, digits: int) -> Decimal:
    return Context(prec=digits, rounding=ROUND_DOWN).plus(number)


@dataclass(frozen=True, slots=True)
class Tolerance:
    amount: Decimal
    relative: bool

    @classmethod
    def parse(cls, text: str, *, fraction: bool = False) -> "Tolerance | None":
        """`5%` is relative. A bare number is absolute, or a fraction where the caller says so."""
        amount = parse_number(text.removesuffix("%").strip())
        if amount is None or amount < 0:
            return None
        return cls(amount / 100, True) if text.endswith("%") else cls(amount, fraction)

    def around(self, value: Decimal) -> Decimal:
        return abs(value) * self.amount if self.relative else self.amount

    def __str__(self) -> str:
        return f"{plain(self.amount * 100)}%" if self.relative else plain(self.amount)
