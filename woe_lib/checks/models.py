"""Checks the model itself."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from woe_lib.checks.check import Check
from woe_lib.checks.finding import Finding, finding_code
from woe_lib.errors import listed


@dataclass(frozen=True)
class SavedVersion(Check):
    """Warns that the model was saved by another version of its library."""

    code = finding_code(
        "model_version",
        topic="Model version",
        title="The model was saved with another version of its library",
    )
    library: str
    saved: str
    installed: str

    def findings(self) -> list[Finding]:
        return [
            Finding(
                self.code,
                "warn",
                f"The model was saved with {self.library} {self.saved} and loaded with "
                f"{self.installed}, so its predictions may differ from those in production.",
                environment_advice([self]),
            )
        ]


def environment_advice(saved: Sequence[SavedVersion], file: str = "model.joblib") -> str:
    """Returns advice on running the model under the library versions that saved it."""
    pins = " and ".join(f"`{own.library}=={own.saved}`" for own in saved)
    return (
        f"Run it under its own version: put {pins} in a requirements.txt beside the spec, and "
        f"write `model: {{path: {file}, environment: requirements.txt}}`."
    )


@dataclass(frozen=True)
class ModelCategories(Check):
    """Reports, by feature, the training data's categories that the model was not fitted on."""

    code = finding_code(
        "model_categories",
        topic="Model categories",
        title="The training data has categories that the model does not know",
    )
    unseen: dict[str, list[str]]

    def findings(self) -> list[Finding]:
        if not (unseen := list(self.unseen.items())):
            message = "The model knows every category in the training data."
            return [Finding(self.code, "pass", message)]
        shown = [f'"{name}" has {listed(values, most=3)}' for name, values in unseen[:5]]
        more = f"; and {len(unseen) - len(shown)} more columns" if len(unseen) > len(shown) else ""
        return [
            Finding(
                self.code,
                "warn",
                "The training data holds categories that the model was not fitted on, and "
                f"explainers sample them: {'; '.join(shown)}{more}.",
                "Point `data.training` at the rows that the model was fitted on, and list any "
                "marker for a missing value under `data.missing`.",
            )
        ]


@dataclass(frozen=True)
class OutputIgnored(Check):
    """Warns that `output` names a class, but the model has no classes."""

    code = finding_code(
        "output_ignored",
        topic="Explained output",
        title="The model has no classes, so output was ignored",
    )
    output: str

    def findings(self) -> list[Finding]:
        return [
            Finding(
                self.code,
                "warn",
                f'`output` is "{self.output}", but the model returns one number per row and no '
                "classes. That number was explained, so `sign: positive` means what raises it.",
                "Remove `output`. To choose a class, have the model return a probability for each.",
                gate=False,
            )
        ]


@dataclass(frozen=True)
class ColumnsByPosition(Check):
    """Warns that the model records no column names, and lists the order in which it gets them."""

    code = finding_code(
        "columns_by_position",
        topic="Order of the columns",
        title="The columns' order could not be checked",
    )
    features: list[str]

    def findings(self) -> list[Finding]:
        return [
            Finding(
                self.code,
                "warn",
                "The model does not name its columns, so they are passed by position, in this "
                f"order: {listed(self.features, most=12)}.",
                "Check that it was fitted in that order. `data.score` can prove it.",
                gate=False,
            )
        ]


@dataclass(frozen=True)
class ColumnsConverted(Check):
    """Reports the columns that trial predictions showed the model to need in another form."""

    code = finding_code(
        "columns_converted",
        topic="Converted columns",
        title="Some columns were converted for the model",
    )
    respelled: list[str]
    dates: list[str]

    def findings(self) -> list[Finding]:
        needs = {"spelled as in the file, spaces included": self.respelled, "as dates": self.dates}
        found = " and ".join(f"{listed(names)} {how}" for how, names in needs.items() if names)
        message = f"Trial predictions showed that the model needs {found}. That is what it gets."
        return [Finding(self.code, "pass", message)]


@dataclass(frozen=True)
class ColumnEffects(Check):
    """Reports the `idle` columns, of those `tried`, that changed no output in `rows` trials each.

    counts: whether the finding counts toward the verdict. It does not where the columns hold
        fractions, which cannot be misspelled categories, or where the model reproduces production's
        scores all the same.
    """

    code = finding_code(
        "column_has_no_effect",
        topic="Effect of each column",
        title="A column never changes the model's output",
    )
    tried: int
    idle: list[str]
    rows: int
    counts: bool = False
    obstacle: str | None = None

    def findings(self) -> list[Finding]:
        if self.obstacle:
            message = f"The columns' effects could not be tried on changed rows: {self.obstacle}"
            return [Finding(self.code, "skipped", message, "Have the model score any such row.")]
        if not self.idle:
            message = "Each column that we cannot follow into the model changes its output."
            return [Finding(self.code, "pass", message)] if self.tried else []
        return [
            Finding(
                self.code,
                "warn",
                f"Changing {listed(self.idle, most=12)} never changed the model's output, in "
                f"{self.rows:,} trials each, and we cannot see that the model ignores "
                f"{'it' if len(self.idle) == 1 else 'them'}.",
                "Check that the values are spelled and typed as they were in fitting. `data.score` "
                "can prove it. List a column that the model does not need under `data.drop`.",
                gate=self.counts,
            )
        ]


@dataclass(frozen=True)
class ScoreMiss:
    """Describes a row whose logged score differs from the model's output."""

    row_id: str
    logged: str
    computed: float


@dataclass(frozen=True)
class ProductionScore(Check):
    """Compares the model's outputs with production's logged scores. `rows` is 0 with no log.

    reading: which output the log was taken to hold.
    fits_instead: another output, which matches the log on every row.
    """

    code = finding_code(
        "production_score",
        topic="Production's scores",
        title="The model is not shown to give production's scores",
    )
    rows: int = 0
    unlogged: int = 0
    reading: str = ""
    missed: int = 0
    worst: list[ScoreMiss] = field(default_factory=list)
    fits_instead: str | None = None

    @property
    def reproduced(self) -> bool:
        """Returns whether every audited row has a logged score that the model reproduces."""
        return bool(self.rows) and not self.unlogged and not self.missed

    def findings(self) -> list[Finding]:
        if not self.rows:
            message = "The model's outputs were not compared with production's."
            advice = "Name the column with the score that production logged under `data.score`."
            return [Finding(self.code, "skipped", message, advice)]
        compared = self.rows - self.unlogged
        if self.missed:
            return [self._failure(compared)]
        matched = (
            f"The model's {self.reading} matches the logged score on all {compared:,} audited rows"
            f"{' that have one' if self.unlogged else ''}, to the digits logged."
        )
        if not self.unlogged:
            return [Finding(self.code, "pass", matched)]
        message = f"{self.unlogged:,} of {self.rows:,} audited rows have no number in `data.score`."
        advice = "Audit the rows that production scored, or check the column."
        return [Finding(self.code, "warn", message + (f" {matched}" if compared else ""), advice)]

    def _failure(self, compared: int) -> Finding:
        worst = "; ".join(
            f'row "{miss.row_id}" logged {miss.logged}, model {miss.computed:.9g}'
            for miss in self.worst
        )
        advice = (
            "The explanations are not of what production ran. Check the model's version, the "
            "columns' order and types, and any step before or after the model."
        )
        if self.fits_instead:
            advice = (
                f"The log matches its {self.fits_instead} on every row. Check which class "
                "`output` should name, and that the model's labels are production's."
            )
        message = (
            f"The model's {self.reading} differs from the logged score on {self.missed:,} of "
            f"{compared:,} audited rows, beyond the digits logged. The worst: {worst}."
        )
        return Finding(self.code, "fail", message, advice)
