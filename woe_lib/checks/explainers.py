"""Checks the explainers themselves."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from woe_lib.checks.check import Check, RowCheck
from woe_lib.checks.finding import Finding, finding_code
from woe_lib.errors import listed
from woe_lib.text import percent

CLOSED_FORM = "closed_form"
"""The engine of a method that no library computes."""


class Misplaced(NamedTuple):
    """Records that LIME sends `sent` in place of `value`, in `share` of its samples."""

    value: float
    sent: float
    share: float


@dataclass(frozen=True)
class ImpossibleValues(Check):
    """Reports the features for which LIME samples a wrong value, since a bin has no width."""

    code = finding_code(
        "lime_impossible_values",
        question="expected",
        topic="Values that LIME samples",
        title="LIME samples impossible values",
    )
    faults: dict[str, Misplaced]
    columns: int

    def findings(self) -> list[Finding]:
        if not (faults := self.faults):
            message = "LIME sends the model only values inside their own bins."
            return [Finding(self.code, "pass", message, checked=self.columns)]
        worst = sorted(faults.items(), key=lambda item: -item[1].share)
        cases = "; ".join(
            f'"{name}" gets {sent:.3g} in place of {value:g} ({percent(share)} of samples)'
            for name, (value, sent, share) in worst
        )
        return [
            Finding(
                self.code,
                "warn",
                f"LIME sends the model wrong values wherever a bin has no width: {cases}. No "
                "sample should have one. The values are kept as lime gives them.",
                f"List {listed(faults, most=len(faults))} under `data.categorical`, and under "
                "`categorical_features` in production.",
            )
        ]


@dataclass(frozen=True)
class SpotCheck(Check):
    """Compares a fast `engine` with its reference on a few `pairs` of a row and a run."""

    code = finding_code(
        "engine_check",
        question=None,
        topic="Engine check",
        title="The fast engine was not used, since it differs from its reference",
    )
    engine: str
    pairs: int
    difference: float
    tolerance: float

    @property
    def passed(self) -> bool:
        """Returns whether the largest difference is within the tolerance."""
        return self.difference <= self.tolerance

    def findings(self) -> list[Finding]:
        ours = self.engine == CLOSED_FORM
        reference = "a plain computation of its definition" if ours else "the stock library"
        compared = (
            f"On {self.pairs} explanations, the {self.engine} engine differed from {reference} "
            f"by at most {self.difference:.1e} (allowed: {self.tolerance:.1e})."
        )
        if self.passed:
            return [Finding(self.code, "pass", compared, checked=self.pairs)]
        whose = "the definition's" if ours else "the library's"
        return [
            Finding(
                self.code,
                "warn",
                f"{compared} The stock engine ran instead, so the results are {whose} own.",
                "If the loss of speed matters, install the library versions in constraints.txt.",
                gate=False,
            )
        ]


@dataclass(frozen=True)
class TakenForConstant(RowCheck):
    """Warns that shap treated a feature as constant though it matters.

    `features` counts the rows.
    """

    code = finding_code(
        "shap_close_values",
        question="expected",
        topic="Values that shap takes for equal",
        title="shap takes different values for equal",
    )
    features: dict[str, int]
    rows: int

    def __add__(self, other: Self) -> Self:
        features = Counter(self.features) + Counter(other.features)
        return replace(self, features=dict(features), rows=self.rows + other.rows)

    def findings(self) -> list[Finding]:
        if not self.features:
            return []
        most = sorted(self.features.items(), key=lambda item: -item[1])[:5]
        cases = ", ".join(f'"{name}" in {n:,} of {self.rows:,} rows' for name, n in most)
        return [
            Finding(
                self.code,
                "warn",
                "shap takes values within 1 part in 100,000 of each other, or within 1e-8, for "
                f"equal. So it gives exactly 0 to {cases}, although the differences change the "
                "model's output, and their effect goes to other features. The values are kept as "
                "shap gives them.",
                "Give the model such a column as a distance from a nearby origin, such as days "
                "since a date, or in larger units. For a tree model, use `tree_shap`.",
            )
        ]


@dataclass(frozen=True)
class UnusedReasons(Check):
    """Reports features that the model never uses but that some run selected.

    `selecting` counts the rows for each one, and is None if the unused features are not known.
    """

    code = finding_code(
        "unused_feature_selected",
        question="repeat",
        topic="Unused features as reasons",
        title="A feature that the model ignores was given as a reason",
    )
    selecting: dict[str, int] | None
    rows: int

    def findings(self) -> list[Finding]:
        if self.selecting is None:
            message = "The model's structure does not show which features it uses."
            return [Finding(self.code, "skipped", message)]
        chosen = sorted((item for item in self.selecting.items() if item[1]), key=lambda i: -i[1])
        if not chosen:
            message = "No run selected a feature that the model never uses."
            return [Finding(self.code, "pass", message, checked=self.rows if self.selecting else 0)]
        cases = ", ".join(f'"{name}" in {n:,} of {self.rows:,} rows' for name, n in chosen[:5])
        more = f", and {len(chosen) - 5} more" if len(chosen) > 5 else ""
        return [
            Finding(
                self.code,
                "warn",
                "Some runs selected a feature that the model never uses, which should happen in "
                f"no row: {cases}{more}.",
                "These reasons are sampling noise. Raise `samples`, give fewer reasons, or remove "
                "the features from the model's inputs.",
            )
        ]
