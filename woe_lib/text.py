"""Formats users' text and figures for display."""

import re
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Returns `text` with control characters escaped, so that a terminal does not act on them."""
    return _CONTROL.sub(lambda found: found.group().encode("unicode_escape").decode(), text)


def rounded(value: float, digits: int, whole: int = 1) -> str:
    """Returns `value` to `digits` decimals, or up to 8 if it would else round to 0 or `whole`."""
    while 0 < value < whole and round(value, digits) in (0, whole) and digits < 8:
        digits += 1
    return f"{value:z.{digits}f}"


def outward(low: float, high: float) -> tuple[float, float]:
    """Returns a range widened to two significant digits, since each exact end is someone's."""
    down, up = Context(2, ROUND_FLOOR), Context(2, ROUND_CEILING)
    return float(down.create_decimal(str(low))), float(up.create_decimal(str(high)))


def percent(share: float) -> str:
    """Returns a share as a percentage, such as "12.5%". Only none is 0%, and only all is 100%."""
    return rounded(100 * share, 1, 100).removesuffix(".0") + "%"


def counted(number: int, noun: str) -> str:
    """Returns a count with its noun, such as "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
