"""Formats users' text and figures for display."""

import re

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Returns `text` with control characters escaped, so that a terminal does not act on them."""
    return _CONTROL.sub(lambda found: found.group().encode("unicode_escape").decode(), text)


def rounded(value: float, digits: int, whole: int = 1) -> str:
    """Returns `value` to `digits` decimals, or up to 8 if it would else round to 0 or `whole`."""
    while 0 < value < whole and round(value, digits) in (0, whole) and digits < 8:
        digits += 1
    return f"{value:z.{digits}f}"


def percent(share: float) -> str:
    """Returns a share as a percentage, such as "12.5%". Only none is 0%, and only all is 100%."""
    return rounded(100 * share, 1, 100).removesuffix(".0") + "%"


def counted(number: int, noun: str) -> str:
    """Returns a count with its noun, such as "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
