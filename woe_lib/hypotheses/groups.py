"""Groups columns that count as one feature."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from woe_lib.arrays import Floats
from woe_lib.errors import InputError, suggest
from woe_lib.stats.selection import sum_groups


@dataclass(frozen=True)
class Grouping:
    """Maps the explained `columns` to `features`. `members` has each feature's column positions."""

    columns: tuple[str, ...]
    features: tuple[str, ...]
    members: tuple[tuple[int, ...], ...]

    @property
    def has_groups(self) -> bool:
        """Returns whether the features differ from the columns."""
        return self.features != self.columns

    def apply(self, values: Floats) -> Floats:
        """Sums values (..., column) to (..., feature)."""
        return sum_groups(values, self.members) if self.has_groups else values

    def groups(self) -> dict[str, list[str]]:
        """Returns each group's columns by its name, leaving out the ungrouped columns."""
        named = zip(self.features, self.members, strict=True)
        every = {name: [self.columns[at] for at in group] for name, group in named}
        return {name: columns for name, columns in every.items() if columns != [name]}

    def positions(self) -> dict[str, int]:
        """Returns the feature position for each name. A grouped column has that of its group."""
        by_column = {self.columns[c]: at for at, group in enumerate(self.members) for c in group}
        return by_column | {name: at for at, name in enumerate(self.features)}


def group_features(columns: Sequence[str], groups: Mapping[str, Sequence[str]]) -> Grouping:
    """Returns the grouping, with each group at its first column's place, or raises InputError."""
    known = set(columns)
    owners: dict[str, str] = {}
    for name, members in groups.items():
        if not members:
            raise InputError(f"groups.{name} is empty. List its columns, or remove it.")
        if name in known and name not in members:
            raise InputError(f"groups.{name} has the name of a feature outside it. Rename it.")
        for column in members:
            if column not in known:
                raise InputError(
                    f'groups.{name} names "{column}", which is not a feature. '
                    f"{suggest(column, columns)}"
                )
            if column in owners:
                raise InputError(
                    f'groups.{name} names "{column}", which is already in the group '
                    f'"{owners[column]}". Name each column once.'
                )
            owners[column] = name

    positions: dict[str, list[int]] = {}
    for at, column in enumerate(columns):
        positions.setdefault(owners.get(column, column), []).append(at)
    return Grouping(tuple(columns), tuple(positions), tuple(map(tuple, positions.values())))
