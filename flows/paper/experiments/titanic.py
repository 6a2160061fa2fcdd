"""Reproduces section 5.1, which asks whether sex and class explain a passenger's fate."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from woe_lib.flows.paper.claims import Claim, ClaimCheck
from woe_lib.flows.paper.datasets import TITANIC
from woe_lib.flows.paper.design import FOREST, KERNEL_SHAP, LIME, Case, Experiment, Setup
from woe_lib.flows.paper.measures import finite, fits, plus_infinite


def cases(setup: Setup, split: int) -> Iterator[Case]:
    """Yields the one audit of Titanic, if the user supplied its file."""
    if setup.has(TITANIC):
        spec = {
            "data": setup.section(TITANIC),
            "model": FOREST,
            "explainers": {"LIME": LIME, "SHAP": KERNEL_SHAP},
            "hypotheses": {"domain": {"reference": ["Sex", "Pclass"]}},
        }
        yield Case(TITANIC.name, spec)


def always_matching(explainer: str, paper: int, evidence: pd.DataFrame) -> Iterator[ClaimCheck]:
    """Checks that the explainer's count of rows at +inf fits the count in the `paper`."""
    woe = evidence.woe[evidence.explainer == explainer]
    yield ClaimCheck(fits(plus_infinite(woe), len(woe), paper), (plus_infinite(woe),))


def lime_positive(evidence: pd.DataFrame) -> Iterator[ClaimCheck]:
    """Checks that LIME's WoE is positive on every row."""
    positive = evidence.woe[evidence.explainer == "LIME"] > 0
    yield ClaimCheck(positive.all(), (positive.sum(),))


def shap_deterministic(evidence: pd.DataFrame) -> Iterator[ClaimCheck]:
    """Checks that no row has a finite WoE under SHAP."""
    count = len(finite(evidence.woe[evidence.explainer == "SHAP"]))
    yield ClaimCheck(count == 0, (count,))


def separate_regions(evidence: pd.DataFrame) -> Iterator[ClaimCheck]:
    """Checks, for each explainer, that the rows at +inf cluster on the PCA map."""
    for explainer, rows in evidence.groupby("explainer"):
        points, always = rows[["pca_1", "pca_2"]].to_numpy(), (rows.woe == np.inf).to_numpy()
        distances = np.linalg.norm(points[:, None] - points, axis=-1)
        np.fill_diagonal(distances, np.inf)
        alike = (always[distances.argmin(axis=1)] == always).sum()
        larger = max(always.sum(), (~always).sum())
        yield ClaimCheck(alike > larger, (alike, larger), explainer)


EXPERIMENT = Experiment(
    "titanic",
    "5.1 Domain knowledge",
    (TITANIC,),
    cases,
    (
        Claim(
            "LIME always gives Sex and Pclass for about half the passengers",
            "27",
            "The count of rows at +inf fits",
            partial(always_matching, "LIME", 27),
        ),
        Claim(
            "LIME's WoE is positive for every passenger",
            "50",
            "The count of rows above 0 is all of them",
            lime_positive,
        ),
        Claim(
            "SHAP is deterministic",
            "0",
            "The count of finite rows is 0. This holds by construction: Kernel SHAP tries every "
            "coalition here, so each row is explained once",
            shap_deterministic,
        ),
        Claim(
            "SHAP gives Sex and Pclass for about half the passengers",
            "23",
            "The count of rows at +inf fits",
            partial(always_matching, "SHAP", 23),
        ),
        Claim(
            "Rows at +inf have their own regions of the PCA map",
            "Figure 1",
            "Rows whose nearest neighbour is of their kind (+inf or not) / rows of the commoner "
            "kind: the first is larger",
            separate_regions,
        ),
    ),
)
