"""Defines a hypothesis, as a spec or a call of `weigh` states it."""

from typing import Annotated, Literal

from pydantic import Discriminator, Field, Tag

from woe_lib.spec.options import Names, Options, Real, Whole

ReferenceKind = Literal["mean", "unvaried", "list", "model", "explainer", "columns"]
"""Where a hypothesis takes its reference from."""


class ExplainerReference(Options):
    """Compares each run with another explainer's reasons for the same row."""

    explainer: str
    """The explainer whose `mean` set for the row is the reference."""


class ColumnsReference(Options):
    """Compares each run with the reasons that were issued for the row."""

    columns: Names
    """The audit table's columns that hold the issued reasons, as feature names."""


def _reference_kind(given: object) -> str:
    if isinstance(given, dict):
        return "<columns>" if "columns" in given else "<explainer>"
    kinds: dict[type, str] = {
        list: "<list>",
        ColumnsReference: "<columns>",
        ExplainerReference: "<explainer>",
    }
    return kinds.get(type(given), "<word>")


Reference = Annotated[
    Annotated[Literal["mean", "unvaried", "model"], Tag("<word>")]
    | Annotated[list[str], Field(min_length=1), Tag("<list>")]
    | Annotated[ExplainerReference, Tag("<explainer>")]
    | Annotated[ColumnsReference, Tag("<columns>")],
    Discriminator(_reference_kind),
]
PriorOption = Annotated[
    Annotated[Literal["paper", "chance"], Tag("<word>")]
    | Annotated[Real, Field(ge=0, le=1), Tag("<number>")],
    Discriminator(lambda given: "<word>" if isinstance(given, str) else "<number>"),
]


class HypothesisOptions(Options):
    """States which reasons each run should select, and how often it must do so."""

    reference: Reference = "mean"
    """What each run is compared with: `mean`, `unvaried`, `model`, or a list of features."""
    explainers: Annotated[Names, Field(min_length=1)] | None = None
    """The explainers that it applies to. Default: all."""
    top_k: Whole | None = Field(None, ge=1)
    """Select the k largest shares."""
    tau: Real | None = Field(None, gt=0, lt=1)
    """Select the fewest largest shares whose sum reaches tau."""
    match: Literal["exact", "contains", "within", "any", "excludes", "covers"] = "exact"
    """When a run's set counts as matching the reference."""
    at_least: Whole | None = Field(None, ge=1)
    """With `match: any`, how many features of the reference a run must hold. Default: 1."""
    share: Real | None = Field(None, gt=0, le=1)
    """With `match: covers`, how much of a run's weight the reference must carry. Default: 0.9."""
    ordered: bool = False
    """With `match: exact`, a run must also rank the reference in its order."""
    sign: Literal["absolute", "positive", "negative"] = "absolute"
    """Which attributions can be reasons."""
    prior: PriorOption = "paper"
    """The prior probability of a match."""
    against: Names | None = None
    """A rival set to weigh the reference against."""
    importance: Literal["permutation", "native"] = "permutation"
    """With `reference: model`, the source of the global importances."""
    min_agreement: Real | None = Field(None, gt=0, le=1)
    """The agreement that a row must show. Default: 0.8, or 1 for `excludes`."""
    confidence: Real = Field(0.95, gt=0, lt=1)
    """The level of every interval."""
    tolerance: Real | None = Field(None, ge=0, lt=1)
    """The share of rows that may fall short. Default: 0.1, but 0 for `excludes`, and for issued
    reasons where the explainers are exact."""
    gate: bool | None = None
    """Whether the result counts toward the verdict. Default: true, except for `model`."""

    def applies_to(self, explainer: str) -> bool:
        """Returns whether the hypothesis is tested on this explainer."""
        return self.explainers is None or explainer in self.explainers

    def refers_to(self, explainer: str) -> bool:
        """Returns whether this explainer is the hypothesis's reference."""
        return self.reference == ExplainerReference(explainer=explainer)

    @property
    def kind(self) -> ReferenceKind:
        """Returns where its reference comes from."""
        if isinstance(self.reference, str):
            return self.reference
        if isinstance(self.reference, list):
            return "list"
        return "explainer" if isinstance(self.reference, ExplainerReference) else "columns"

    def limits(self, *, exact: bool = False) -> dict[str, float]:
        """Returns each limit with its default filled in. `exact` is whether its explainers are."""
        strict = self.match == "excludes"
        defaults = {
            "min_agreement": 1.0 if strict else 0.8,
            "tolerance": 0.0 if strict or (exact and self.kind == "columns") else 0.1,
            "share": 0.9,
            "at_least": 1,
            "confidence": self.confidence,
            "gate": self.kind != "model",
        }
        stated = {key: getattr(self, key) for key in defaults}
        return defaults | {key: value for key, value in stated.items() if value is not None}
