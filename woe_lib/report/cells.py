"""Defines a result cell, which is one explainer's result under one hypothesis."""

from dataclasses import dataclass
from typing import Literal

from woe_lib.checks.finding import Finding
from woe_lib.spec.audit import Spec
from woe_lib.spec.hypotheses import ExplainerReference
from woe_lib.store.records import VerdictRecord

Source = Literal["seed", "input", "model", "both", "challenger"]


@dataclass(frozen=True, kw_only=True)
class ResultCell(VerdictRecord):
    """One explainer against one hypothesis: a line of `verdicts`, and more on its rows.

    prohibited: under `excludes`, the prohibited features that were given, commonest first.
    source: what it tests the reasons against, or None for a reference that is fixed.
    """

    position: int
    finite: int
    median_woe: float | None
    deterministic: bool
    fewest_runs: int
    prohibited: list[str]
    source: Source | None

    @property
    def by_construction(self) -> bool:
        """Whether it compares runs that cannot differ."""
        return self.source == "seed" and self.deterministic and self.row_count > 0

    @property
    def standing(self) -> float:
        """A sort key within one status, worst lowest. A prohibited reason is worst of all."""
        if self.match == "excludes" and self.contradicted:
            return -1
        return self.supported / (self.row_count or 1)


def variation_tested(spec: Spec, explainer: str, hypothesis: str) -> Source | None:
    """Returns what differs between the runs that a result compares, if its reference is a run."""
    options, reference = spec.explainers[explainer], spec.hypotheses[hypothesis].reference
    if isinstance(reference, ExplainerReference):
        return "challenger" if options.model != spec.explainers[reference.explainer].model else None
    if reference not in ("mean", "unvaried"):
        return None
    vary = options.vary
    if vary and vary.input:
        return "both" if vary.model else "input"
    return "model" if vary and vary.model else "seed"


def severity(result: Finding | ResultCell) -> tuple[bool, bool, int]:
    """Returns a sort key that puts the worst findings or results first."""
    rank = ("fail", "warn", "skipped", "pass").index(result.status)
    return rank > 1, not result.gate, rank
