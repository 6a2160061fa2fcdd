"""Reproduces section 5.4, which claims that less variable attributions give a higher WoE."""

from collections.abc import Iterator

import pandas as pd

from woe_lib.flows.paper.claims import Claim, ClaimCheck
from woe_lib.flows.paper.datasets import DIABETES, keep, noisy_runs
from woe_lib.flows.paper.design import LIME, STABILITY, Case, Experiment, Setup
from woe_lib.flows.paper.measures import finite_mean, minus_infinite, plus_infinite

MODELS = {"Forest": "random_forest", "MLP": "mlp", "Tree": "decision_tree", "SVM": "svm"}
SYNTHETIC = "synthetic"
_LEAST_CORRELATION = 0.8


def cases(setup: Setup, split: int) -> Iterator[Case]:
    """Yields an audit of LIME's sample sizes for each model, and one for each synthetic level."""
    sizes = setup.sizes
    for subject, kind in MODELS.items() if setup.has(DIABETES) else ():
        spec = {
            "data": setup.section(DIABETES),
            "model": {"train": kind},
            "explainers": {f"LIME {n}": LIME | {"samples": n} for n in sizes.samples},
            "hypotheses": STABILITY,
        }
        yield Case(subject, spec)
    for level in sizes.levels:
        logged = noisy_runs(level, sizes.rows, sizes.runs, split)
        path = keep(logged, setup.folder, f"runs-{level:g}-seed-{split}")
        explainers = {SYNTHETIC: {"method": "imported", "path": path}}
        yield Case(SYNTHETIC, {"explainers": explainers, "hypotheses": STABILITY}, level)


def by_model(evidence: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yields each model's name and its evidence, leaving out the synthetic explainer."""
    yield from evidence[evidence.subject != SYNTHETIC].groupby("subject", sort=False)


def woe_rises(evidence: pd.DataFrame) -> Iterator[ClaimCheck]:
    """Checks, for each model, that the mean finite WoE rises with LIME's samples."""
    for model, rows in by_model(evidence):
        means = rows.groupby("samples").woe.agg(finite_mean).reset_index()
        correlation = means.corr("spearman").iloc[0, 1]
        yield ClaimCheck(correlation >= _LEAST_CORRELATION, (correlation,), model)


def minus_falls(evidence: pd.DataFrame) -> Iterator[ClaimCheck]:
    """Checks, for each model, that the most samples leave fewer rows at -inf than the fewest."""
    for model, rows in by_model(evidence):
        fewest, *_, most = rows.groupby("samples").woe.agg(minus_infinite)
        yield ClaimCheck(most < fewest, (fewest, most), model)


def plus_rises(evidence: pd.DataFrame) -> Iterator[ClaimCheck]:
    """Checks, for each model, that the most samples put more rows at +inf than the fewest."""
    for model, rows in by_model(evidence):
        fewest, *_, most = rows.groupby("samples").woe.agg(plus_infinite)
        yield ClaimCheck(most > fewest, (fewest, most), model)


def synthetic_rises(evidence: pd.DataFrame) -> Iterator[ClaimCheck]:
    """Checks that the synthetic explainer's mean finite WoE rises as its noise falls."""
    means = evidence[evidence.subject == SYNTHETIC].groupby("level").woe.agg(finite_mean)
    yield ClaimCheck((means.diff().iloc[1:] > 0).all(), tuple(means))


EXPERIMENT = Experiment(
    "variance",
    "5.4 Variance and WoE",
    (DIABETES,),
    cases,
    (
        Claim(
            "More LIME samples raise WoE",
            "Figure 4",
            "Spearman's correlation of the mean finite WoE with the samples is at least 0.8",
            woe_rises,
            digits=2,
        ),
        Claim(
            "More samples leave fewer rows at -inf",
            "Figure 4",
            "Rows at -inf with the fewest samples / with the most: the second is smaller",
            minus_falls,
        ),
        Claim(
            "More samples put more rows at +inf",
            "Figure 4",
            "Rows at +inf with the fewest samples / with the most: the second is larger",
            plus_rises,
        ),
        Claim(
            "Less noise raises the WoE of a synthetic explainer",
            "Figure 5",
            "The mean finite WoE at each level is above that at the one before",
            synthetic_rises,
            digits=1,
        ),
    ),
)
