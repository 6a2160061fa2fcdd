"""Users' text and figures, made safe to show."""

import re

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """With the characters that a terminal would obey spelled out instead."""
    return _CONTROL.sub(lambda found: found.group().encode("unicode_escape").decode(), text)


def rounded(value: float, digits: int, whole: int = 1) -> str:
    """With enough digits that one miss in a million does not read as none, or as all."""
    while 0 < value < whole and round(value, digits) in (0, whole) and digits < 8:
        digits += 1
    return f"{value:z.{digits}f}"
