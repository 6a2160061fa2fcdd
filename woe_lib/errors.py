"""Defines the error for invalid input, and helpers that word its message."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """The input cannot be audited. The message names the place and the fix."""


def suggest(name: str, known: Iterable[str]) -> str:
    """Returns a sentence that suggests the known name nearest to `name`, or lists the choices."""
    by_folded = {option.casefold(): option for option in known}
    if close := get_close_matches(name.casefold(), by_folded, n=1):
        return f'Did you mean "{by_folded[close[0]]}"?'
    return f"Choose from: {listed(by_folded.values(), most=12)}."


def listed(names: Iterable[object], most: int = 5) -> str:
    """Returns the first few names, quoted, and a count of the rest."""
    quoted = [f'"{name}"' for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


@contextmanager
def located(prefix: str) -> Iterator[None]:
    """Puts `prefix`, a file name or the start of a key, before any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{prefix}{error}") from error
