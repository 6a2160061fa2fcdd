"""Holds what a model records about the table that it expects."""

from collections.abc import Iterable
from dataclasses import dataclass

from woe_lib.names import Matcher


@dataclass(frozen=True)
class ModelInputs:
    """Describes a model's input columns. Any field may be unknown, as for a plain function.

    names: the columns that it was fitted on, in order.
    count: their number.
    categorical: columns that it treats as categories, whatever their type.
    text: columns that it saw as text, even if they look like numbers.
    numeric: columns that it needs as numbers.
    finite: whether it is known to refuse infinities.
    optional: those of `names` that the data may lack.
    """

    names: tuple[str, ...] | None = None
    count: int | None = None
    categorical: frozenset[str] = frozenset()
    text: frozenset[str] = frozenset()
    numeric: frozenset[str] = frozenset()
    finite: bool = False
    optional: frozenset[str] = frozenset()

    def taken_from(self, columns: Iterable[str]) -> list[str]:
        """Returns `names` without the optional ones that `columns` lacks."""
        matcher = Matcher(columns)
        return [n for n in self.names or () if n not in self.optional or matcher.find(n)]
