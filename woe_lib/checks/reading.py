"""Words the findings from reading the data: what was left out, and what may have been misread."""

from dataclasses import dataclass

from woe_lib.checks.check import Check
from woe_lib.checks.finding import Finding, finding_code
from woe_lib.errors import listed


@dataclass(frozen=True)
class DateColumns(Check):
    """Warns of date columns, which were left out or are explained as categories."""

    code = finding_code(
        "date_column",
        question="data",
        topic="Date columns",
        title="A column holds dates, or seems to",
    )
    columns: list[str]
    left_out: bool

    def findings(self) -> list[Finding]:
        if not self.columns:
            return []
        treatment = "were left out of the model" if self.left_out else "are explained as categories"
        fix = "List them in data.drop, or turn" if self.left_out else "Turn"
        return [
            Finding(
                self.code,
                "warn",
                f"The dates in {listed(self.columns, 20)} {treatment}.",
                f"{fix} them into numbers, such as an age in days. "
                "To accept them as categories, list them in data.categorical.",
            )
        ]


@dataclass(frozen=True)
class SerialDates(Check):
    """Warns of number columns that look like a spreadsheet's serial dates."""

    code = DateColumns.code
    tag = "serial_dates"
    columns: list[str]

    def findings(self) -> list[Finding]:
        message = (
            f"The numbers in {listed(self.columns, 20)} look like dates that a spreadsheet saved "
            "as counts of days. They were read as numbers."
        )
        fix = "If they are dates, save them like 2024-01-31, or turn them into an age in days."
        return [Finding(self.code, "warn", message, fix)] if self.columns else []


@dataclass(frozen=True)
class TrainedOn(Check):
    """Lists the model's features, since any column that is added to the file becomes one."""

    code = finding_code(
        "trained_features",
        question="data",
        topic="Trained features",
        title="The model was trained on every column with no other role",
    )
    columns: list[str]

    def findings(self) -> list[Finding]:
        message = (
            f"The model was trained on every column with no other role ({len(self.columns):,}): "
            f"{listed(self.columns, 100)}. Any that is not meant as a feature belongs in data.drop."
        )
        return [Finding(self.code, "pass", message, gate=False)]


@dataclass(frozen=True)
class SimilarLevels(Check):
    """Warns, by feature, of categories that differ only in their spaces."""

    code = finding_code(
        "similar_categories",
        question="data",
        topic="Similar categories",
        title="Some categories differ only in their spaces",
    )
    levels: dict[str, list[str]]

    def findings(self) -> list[Finding]:
        # repr shows an odd space as an escape.
        details = [
            f'"{name}" has {" and ".join(repr(level[:60]) for level in levels[:3])}'
            for name, levels in self.levels.items()
        ]
        message = (
            f"Categories that differ only in their spaces count as two: {'; '.join(details[:5])}."
        )
        fix = "If they are one category, write them in one way."
        return [Finding(self.code, "warn", message, fix)] if details else []


@dataclass(frozen=True)
class InfinitiesAsGaps(Check):
    """Warns of columns whose infinities `data.missing` turns into missing values."""

    code = finding_code(
        "infinity_as_missing",
        question="data",
        topic="Infinite values",
        title="Infinite values were read as missing",
    )
    columns: list[str]

    def findings(self) -> list[Finding]:
        message = (
            f"data.missing turns the infinities in {listed(self.columns, 20)} into gaps, for "
            "which the model may predict something else."
        )
        fix = "Take them out of data.missing, unless production turns them into gaps too."
        return [Finding(self.code, "warn", message, fix)] if self.columns else []


@dataclass(frozen=True)
class IdColumns(Check):
    """Warns of columns that look like ids, whether they were left out or kept as features."""

    code = finding_code(
        "id_like_column",
        question="data",
        topic="Columns that look like ids",
        title="A column looks like an id",
    )
    left_out: list[str]
    kept: list[str]

    def findings(self) -> list[Finding]:
        treatments = (
            (self.left_out, "was left out of the model", "Name it in data.id or data.drop."),
            (
                self.kept,
                "is a feature",
                "If it only identifies rows, name it in data.id or data.drop, and refit any model "
                "of your own without it.",
            ),
        )
        return [
            Finding(
                self.code,
                "warn",
                f"What looks like an id, different in nearly every row, {treatment}: "
                f"{listed(columns, 20)}.",
                next_step,
            )
            for columns, treatment, next_step in treatments
            if columns
        ]


@dataclass(frozen=True)
class Unlabelled(Check):
    """Warns that `count` of the training table's `rows` have no value in the target `column`."""

    code = finding_code(
        "unlabelled_rows",
        question="data",
        topic="Unlabelled rows",
        title="Some training rows have no target",
    )
    column: str
    count: int
    rows: int

    def findings(self) -> list[Finding]:
        if not self.count:
            return []
        return [
            Finding(
                self.code,
                "warn",
                f'The target "{self.column}" is missing in {self.count:,} of the {self.rows:,} '
                "training rows. They were left out of the training and the held-out rows.",
                "Check that they are missing by chance. To explain them, give them in data.audit.",
            )
        ]


@dataclass(frozen=True)
class PassedOver(Check):
    """Reports text that was not read, such as titles and other sheets. It is never a problem."""

    code = finding_code(
        "text_passed_over",
        question="data",
        topic="Text that was not read",
        title="Some text in a file was not read",
    )
    notes: list[str]

    def findings(self) -> list[Finding]:
        notes = self.notes
        more = f" There are {len(notes) - 5:,} more like these." if len(notes) > 5 else ""
        return [Finding(self.code, "pass", " ".join(notes[:5]) + more, gate=False)] if notes else []
