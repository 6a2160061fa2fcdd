"""Matches column names regardless of letter case and spacing."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from woe_lib.errors import InputError, listed, suggest


def fold(name: str) -> str:
    """Returns `name` without case or spacing. `_` is spacing too: LightGBM writes a space so."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())


def identifier(name: str) -> str:
    """Returns `name` as formats such as ONNX record it: `age (years)` is `age__years_`."""
    return re.sub(r"\W|^(?=\d)", "_", name)


class Matcher:
    """Finds names among `known`. An exact match wins, so `x` and `X` can be different columns."""

    def __init__(self, known: Iterable[str]) -> None:
        self.known = list(known)
        self._spellings: dict[str, list[str]] = defaultdict(list)
        self._renamed: dict[str, list[str]] = defaultdict(list)
        for name in self.known:
            self._renamed[identifier(name)].append(name)
            self._spellings[fold(name)].append(name)

    @classmethod
    def of_tables(cls, *tables: Iterable[str]) -> "Matcher":
        """Returns a matcher of several tables' names, each as the first of them spells it."""
        known: list[str] = []
        for names in tables:
            taken = set(map(fold, known))
            known += dict.fromkeys(name for name in names if fold(name) not in taken)
        return cls(known)

    def find(self, name: str) -> str | None:
        """Returns the known spelling of `name`, or None. Raises InputError if it is ambiguous."""
        spellings = self._spellings.get(fold(name), [])
        for exact in (name, name.strip()):
            if exact in spellings:
                return exact
        renamed = self._renamed.get(identifier(name), [])
        if renamed := [other for other in renamed if identifier(name) in (name, other)]:
            spellings = renamed if len(renamed) == 1 else spellings or renamed
        if len(spellings) > 1:
            raise InputError(f'"{name}" could mean any of {listed(spellings)}. Spell it exactly.')
        return spellings[0] if spellings else None

    def resolve(self, name: str, key: str, kind: str = "a feature") -> str:
        """Returns the known spelling of `name`, or raises InputError starting with `key`."""
        found = self.find(name)
        if found is None:
            raise InputError(
                f'{key} names "{name}", which is not {kind}. {suggest(name, self.known)}'
            )
        return found

    def present(self, names: Iterable[str | None]) -> list[str]:
        """Returns the known spellings of those of `names` that have one."""
        found = (self.find(name) for name in names if name is not None)
        return [name for name in found if name is not None]
