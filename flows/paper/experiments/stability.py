"""Reproduces section 5.3, which compares each explainer with its own mean on four data sets."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from woe_lib.flows.paper.claims import Claim, ClaimCheck
from woe_lib.flows.paper.datasets import CHURN, DIABETES, HEART, MOBILE
from woe_lib.flows.paper.design import FOREST, KERNEL_SHAP, LIME, STABILITY, Case, Experiment, Setup
from woe_lib.flows.paper.measures import (
    PAPER_ROWS,
    SIGNIFICANCE,
    compare_finite,
    fits,
    median,
    minus_infinite,
    plus_infinite,
)

DATASETS = (DIABETES, HEART, MOBILE, CHURN)
KERNEL, PERMUTATION = "Kernel SHAP", "Permutation SHAP"

# The paper's Table 1: rows at +inf and at -inf. It does not say which SHAP it ran.
_PAPER_LIME = {"Diabetes": (5, 0), "Heart": (11, 0), "Mobile": (0, 5), "Churn": (5, 0)}
_PAPER_SHAP = {"Diabetes": (50, 0), "Heart": (25, 0), "Mobile": (41, 0), "Churn": (50, 0)}
TABLE_1 = {"LIME": _PAPER_LIME, KERNEL: _PAPER_SHAP, PERMUTATION: _PAPER_SHAP}


def cases(setup: Setup, split: int) -> Iterator[Case]:
    """Yields an audit for each data set that the user supplied."""
    explainers = {"LIME": LIME, KERNEL: KERNEL_SHAP, PERMUTATION: {"method": "permutation_shap"}}
    for dataset in filter(setup.has, DATASETS):
        spec = {
            "data": setup.section(dataset),
            "model": FOREST,
            "explainers": explainers,
            "hypotheses": STABILITY,
        }
        yield Case(dataset.name, spec)


def _woe(evidence: pd.DataFrame, explainer: str) -> dict[str, pd.Series]:
    """Returns the explainer's WoE values, by data set."""
    return dict(list(evidence[evidence.explainer == explainer].groupby("subject", sort=False).woe))


def distances_from_table(evidence: pd.DataFrame) -> dict[str, float]:
    """Returns each SHAP method's mean distance from a cell of Table 1, in rows out of 50."""

    def misses(explainer: str) -> Iterator[float]:
        for _, split in evidence.groupby("split"):
            for dataset, woe in _woe(split, explainer).items():
                (plus, minus), scale = _PAPER_SHAP[dataset], PAPER_ROWS / len(woe)
                yield abs(plus_infinite(woe) * scale - plus) + abs(
                    minus_infinite(woe) * scale - minus
                )

    return {name: float(pd.Series(misses(name)).mean()) for name in (KERNEL, PERMUTATION)}


def fits_table(explainer: str, evidence: pd.DataFrame) -> Iterator[ClaimCheck]:
    """Checks, for each data set, that the counts of rows at +inf and -inf fit Table 1."""
    for dataset, woe in _woe(evidence, explainer).items():
        counts = plus_infinite(woe), minus_infinite(woe)
        pairs = zip(counts, TABLE_1[explainer][dataset], strict=True)
        yield ClaimCheck(all(fits(ours, len(woe), paper) for ours, paper in pairs), counts, dataset)


def shap_steadier(evidence: pd.DataFrame) -> Iterator[ClaimCheck]:
    """Checks, for each data set, that Kernel SHAP has more rows at +inf than LIME."""
    lime = _woe(evidence, "LIME")
    for dataset, shap in _woe(evidence, KERNEL).items():
        counts = plus_infinite(shap), plus_infinite(lime[dataset])
        yield ClaimCheck(counts[0] > counts[1], counts, dataset)


def mostly_positive(evidence: pd.DataFrame) -> Iterator[ClaimCheck]:
    """Checks, for each data set, that LIME and Kernel SHAP have positive WoE on 80% of rows."""
    shap = _woe(evidence, KERNEL)
    for dataset, lime in _woe(evidence, "LIME").items():
        counts = (lime > 0).sum(), (shap[dataset] > 0).sum()
        yield ClaimCheck(5 * min(counts) >= 4 * len(lime), counts, dataset)


def alike_when_finite(evidence: pd.DataFrame) -> Iterator[ClaimCheck]:
    """Checks that LIME's and Kernel SHAP's finite WoE do not differ, on Heart and on Mobile."""
    shap = _woe(evidence, KERNEL)
    for dataset, lime in _woe(evidence, "LIME").items():
        if dataset in (HEART.name, MOBILE.name):
            p_value = compare_finite(lime, shap[dataset])[1]
            yield ClaimCheck(p_value >= SIGNIFICANCE, (p_value,), dataset)


def mobile_lowest(evidence: pd.DataFrame) -> Iterator[ClaimCheck]:
    """Checks that LIME's median WoE is lowest on Mobile, if all four data sets are there."""
    medians = {dataset: median(woe) for dataset, woe in _woe(evidence, "LIME").items()}
    if len(medians) == len(DATASETS):
        mobile = medians.pop(MOBILE.name)
        yield ClaimCheck(mobile < min(medians.values()), (mobile, min(medians.values())))


def _table_claim(explainer: str) -> Claim:
    cells = TABLE_1[explainer].items()
    return Claim(
        f"{explainer} gives the counts of Table 1",
        "; ".join(f"{dataset} {plus} / {minus}" for dataset, (plus, minus) in cells),
        "The counts of rows at +inf / at -inf both fit",
        partial(fits_table, explainer),
    )


EXPERIMENT = Experiment(
    "stability",
    "5.3 No prior knowledge",
    DATASETS,
    cases,
    (
        *map(_table_claim, TABLE_1),
        Claim(
            "SHAP repeats itself more often than LIME",
            "; ".join(f"{k} {_PAPER_SHAP[k][0]} / {v[0]}" for k, v in _PAPER_LIME.items()),
            "Rows at +inf for Kernel SHAP / for LIME: the first is larger",
            shap_steadier,
        ),
        Claim(
            "WoE is generally positive",
            "Figure 3",
            "Rows above 0 for LIME / for Kernel SHAP: both are at least 80% of rows",
            mostly_positive,
        ),
        Claim(
            "The finite WoE of LIME and of SHAP do not differ significantly",
            "Figure 3",
            "The Kolmogorov-Smirnov p-value, against Kernel SHAP, is at least 0.05",
            alike_when_finite,
            digits=3,
        ),
        Claim(
            "WoE is lower on Mobile",
            "Figure 3",
            "LIME's median WoE on Mobile / the lowest of the other three: the first is smaller",
            mobile_lowest,
            digits=1,
        ),
    ),
)
