"""Checks the model itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from woe_lib.checks.check import Check
from woe_lib.checks.finding import Finding, finding_code
from woe_lib.errors import listed


@dataclass(frozen=True)
class SavedVersion(Check):
    """Warns that the model was saved by another version of its library."""

    code = finding_code(
        "model_version",
        question="model",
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
        question="model",
        topic="Model categories",
        title="The training data has categories that the model does not know",
    )
    unseen: dict[str, list[str]]
    rows: int

    def findings(self) -> list[Finding]:
        if not (unseen := list(self.unseen.items())):
            message = "The model knows every category in the training data."
            return [Finding(self.code, "pass", message, checked=self.rows)]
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
        question="model",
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
        question="model",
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


Need = Literal[
    "spelled", "blanks", "gap_words", "nones", "dates", "single", "whole", "digits", "codes"
]

_NEEDS: dict[Need, str] = {
    "spelled": "spelled as in the file, spaces included",
    "blanks": "with blank text as in the file",
    "gap_words": "with gaps for words such as NA, as pandas reads them",
    "nones": "with None for a gap",
    "dates": "as dates",
    "single": "in single precision",
    "whole": "as integers, even beside gaps",
    "digits": "as text, with the zeros that the file gives them",
    "codes": "as codes of categories, never as the fractions that LIME draws for a number",
}


@dataclass(frozen=True)
class ColumnsConverted(Check):
    """Reports the columns that trial predictions showed the model to need in another form."""

    code = finding_code(
        "columns_converted",
        question="model",
        topic="Converted columns",
        title="Some columns were converted for the model",
    )

    needs: dict[Need, list[str]]

    def findings(self) -> list[Finding]:
        found = " and ".join(f"{listed(names)} {_NEEDS[how]}" for how, names in self.needs.items())
        message = f"Trial predictions showed that the model needs {found}. That is what it gets."
        return [Finding(self.code, "pass", message, gate=False)]


@dataclass(frozen=True)
class PlainCall(Check):
    """Reports where the model's scores depend on whether it is called as its owner would call it.

    undecided: the columns for which trial could not tell pandas' reading of the file from ours.
    whole: whether our reading of the model's steps was given up for its own predict method.
    counts: false where production's scores show that the reading taken is right.
    """

    code = finding_code(
        "plain_call",
        question="model",
        topic="The owner's call",
        title="The model may have been fitted on another reading of the data",
    )

    undecided: list[str]
    whole: bool
    counts: bool = True

    def findings(self) -> list[Finding]:
        said = []
        if self.whole:
            said.append(
                "The model's own predict method scores otherwise than its steps do as we read "
                "them. So it is called whole, and no method looks inside it."
            )
        if self.undecided:
            said.append(
                "The model's scores depend on whether spaces are kept, words such as NA are gaps, "
                "gaps are None, or numbers are written as in the file, in "
                f"{listed(dict.fromkeys(self.undecided))}. It gets each as pandas most often reads "
                "it, unless only another reading gives the scores under `data.score`."
            )
        if not (self.undecided and self.counts):
            return [Finding(self.code, "pass", " ".join(said), gate=False)]
        return [
            Finding(
                self.code,
                "warn",
                " ".join([*said, "Nothing shows that it was fitted on that reading."]),
                "Name the logged score under `data.score`, which shows the right reading. Or "
                "restore the types of fitting in a function under `model.python`. For a text file, "
                "saving the fitted table as Parquet may be enough.",
            )
        ]


@dataclass(frozen=True)
class OffsetUnknown(Check):
    """Warns that a booster of counts or amounts is scored with no offset, which it may have had."""

    code = finding_code(
        "offset_unknown",
        question="model",
        topic="Offset or exposure",
        title="An offset or exposure would be left out",
    )

    def findings(self) -> list[Finding]:
        return [
            Finding(
                self.code,
                "warn",
                "This booster has a log link, and does not record whether it was fitted with an "
                "offset or exposure. It is scored with none. If it had one, its predictions here "
                "are off by a factor, and the exposure cannot be a reason.",
                "If it had one, pass `base_margin`, `init_score` or `baseline` in a function, and "
                "name that under `model.python`. `data.score` can prove that it needs none.",
                gate=False,
            )
        ]


@dataclass(frozen=True)
class ColumnEffects(Check):
    """Reports the `idle` columns, of those `tried`, that changed no output in `rows` trials each.

    counts: whether the finding counts toward the verdict. It does not where the columns hold
        fractions, which cannot be misspelled categories, or where the model reproduces production's
        scores all the same.
    """

    code = finding_code(
        "column_has_no_effect",
        question="model",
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
            return [Finding(self.code, "pass", message, checked=self.tried)] if self.tried else []
        return [
            Finding(
                self.code,
                "warn",
                f"Changing {listed(self.idle, most=12)} never changed the model's output, in "
                f"{self.rows:,} trials each, and we cannot see that the model ignores "
                f"{'it' if len(self.idle) == 1 else 'them'}.",
                "Check that the values are spelled and typed as they were in fitting: save the "
                "tables as Parquet, which keeps the types. `data.score` can prove it. List a "
                "column that the model does not need under `data.drop`.",
                gate=self.counts,
            )
        ]
