"""Checks for a broken feed: a column in another unit, or two columns that have traded places."""

from abc import abstractmethod
from dataclasses import dataclass, field

from woe_lib.checks.check import Check
from woe_lib.checks.finding import Finding, finding_code
from woe_lib.stats.verdicts import Status

FIX_THE_FEED = (
    "Whoever runs the feed must correct it, and then score these rows again. Send no new letters "
    "before that."
)


@dataclass(frozen=True)
class ColumnFault(Check):
    """A fault of some input columns. It fails where the model leans on one of them."""

    tag = "column_fault"

    leaned_on: list[str] = field(default_factory=list, kw_only=True)

    @property
    @abstractmethod
    def suspects(self) -> list[str]:
        """The columns whose fault is grave enough to fail."""

    @property
    def status(self) -> Status:
        """The status of its finding, if it has a fault to report."""
        return "warn" if set(self.suspects).isdisjoint(self.leaned_on) else "fail"


@dataclass(frozen=True)
class ChangedUnits(ColumnFault):
    """`factors` has, by column, how many times larger its usual value is than in training."""

    code = finding_code(
        "changed_unit",
        question="data",
        topic="Units",
        title="An input seems to arrive in another unit",
    )

    factors: dict[str, float]
    rows: int

    @property
    def suspects(self) -> list[str]:
        return [*self.factors]

    def findings(self) -> list[Finding]:
        cases = "; ".join(
            f'"{name}" is about {max(by, 1 / by):,.0f} times {"larger" if by > 1 else "smaller"}'
            for name, by in [*self.factors.items()][:5]
        )
        message = f"{cases} than in the training data, across the {self.rows:,} rows."
        step = f"Check its unit. {FIX_THE_FEED}"
        return [Finding(self.code, self.status, message, step, people=self.rows)] if cases else []


@dataclass(frozen=True)
class SwappedColumns(ColumnFault):
    """In each of the `pairs`, either column's values are like the other's in training."""

    code = finding_code(
        "swapped_columns",
        question="data",
        topic="Swapped columns",
        title="Two inputs seem to have traded places",
    )

    pairs: list[tuple[str, str]]
    rows: int

    @property
    def suspects(self) -> list[str]:
        return [name for pair in self.pairs for name in pair]

    def findings(self) -> list[Finding]:
        cases = "; ".join(f'"{first}" and "{second}"' for first, second in self.pairs[:5])
        message = (
            f"{cases} each hold values like the other's in the training data, across the "
            f"{self.rows:,} rows."
        )
        step = f"Check the columns' order and names. {FIX_THE_FEED}"
        return [Finding(self.code, self.status, message, step, people=self.rows)] if cases else []
