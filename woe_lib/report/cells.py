"""A result: one explainer against one hypothesis."""

from dataclasses import dataclass
from typing import Any, Literal

from woe_lib.checks.finding import Finding

Source = Literal["seed", "input", "model", "both", "challenger"]


@dataclass(frozen=True, kw_only=True)
class Cell:
    """One explainer against one hypothesis: a line of `verdicts`, and more on its rows.

    prohibited: under `excludes`, the prohibited features that were given, commonest first.
    source: what it tests the reasons against, or None for a reference that is fixed.
    """

    position: int
    explainer: str
    hypothesis: str
    statement: str
    match: str
    gate: bool
    min_agreement: float
    tolerance: float
    confidence: float
    status: str
    row_count: int
    supported: int
    undecided: int
    contradicted: int
    degenerate: int
    not_applicable: int
    plus_infinite: int
    minus_infinite: int
    finite: int
    median_woe: float | None
    deterministic: bool
    agreement: float | None
    agreement_low: float | None
    agreement_high: float | None
    short_low: float | None
    short_high: float | None
    fewest_runs: int
    prohibited: list[str]
    source: Source | None

    @property
    def key(self) -> tuple[str, str]:
        return self.explainer, self.hypothesis

    @property
    def by_construction(self) -> bool:
        """Whether it compares runs that cannot differ."""
        return self.source == "seed" and self.deterministic and self.row_count > 0

    @property
    def standing(self) -> float:
        """Orders results of one status, lowest first. One prohibited reason outweighs the rest."""
        if self.match == "excludes" and self.contradicted:
            return -1
        return self.supported / (self.row_count or 1)


def source_of(spec: dict[str, Any], explainer: str, hypothesis: str) -> Source | None:
    """`spec` is as an audit records it."""
    options, reference = spec["explainers"][explainer], spec["hypotheses"][hypothesis]["reference"]
    if isinstance(reference, dict) and "explainer" in reference:
        other = spec["explainers"][reference["explainer"]]
        return "challenger" if options.get("model") != other.get("model") else None
    if reference not in ("mean", "unvaried"):
        return None
    vary = options.get("vary") or {}
    if vary.get("input"):
        return "both" if vary.get("model") else "input"
    return "model" if vary.get("model") else "seed"


def severity(result: Finding | Cell) -> tuple[bool, bool, int]:
    """A sort key that puts the worst first."""
    rank = ("fail", "warn", "skipped", "pass").index(result.status)
    return rank > 1, not result.gate, rank
