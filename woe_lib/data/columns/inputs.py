"""What a model says about the table that it expects."""

from collections.abc import Iterable
from dataclasses import dataclass

from woe_lib.names import Matcher


@dataclass(frozen=True)
class ModelInputs:
    """Every field may be unknown: a plain function says nothing.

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
        """`names`, without the optional ones that `columns` lack."""
        matcher = Matcher(columns)
        return [n for n in self.names or () if n not in self.optional or matcher.find(n)]
