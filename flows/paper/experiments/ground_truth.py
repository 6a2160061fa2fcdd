"""Reproduces section 5.2, which compares reasons with the true features and with the model's.

Both references have three features and so one prior, which makes agreement order them as WoE
does. The rules use agreement because it can be averaged over all rows.
"""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from woe_lib.flows.paper.claims import Claim, ClaimCheck
from woe_lib.flows.paper.datasets import INFORMATIVE, keep, known_truth
from woe_lib.flows.paper.design import FOREST, KERNEL_SHAP, LIME, Case, Experiment, Setup

SWEPT_NOISE = 0.65
_LOW, _HIGH = 0.5, 0.7
_MARGIN = 0.05


def cases(setup: Setup, split: int) -> Iterator[Case]:
    """Yields an audit for each noise level. The one at `SWEPT_NOISE` also sweeps kernel widths."""
    for noise in setup.sizes.noises:
        table = keep(known_truth(noise, split), setup.folder, f"truth-{noise:g}-seed-{split}")
        widths = setup.sizes.widths if noise == SWEPT_NOISE else ()
        swept = {f"LIME x{width:g}": LIME | {"kernel_width_factor": width} for width in widths}
        spec = {
            "data": {"training": table, "target": "label"},
            "model": FOREST,
            "explainers": {"LIME": LIME, "SHAP": KERNEL_SHAP, **swept},
            "hypotheses": {
                "truth": {"reference": INFORMATIVE},
                "model": {"reference": "model", "top_k": 3, "importance": "native"},
            },
        }
        yield Case("lambda", spec, noise)


def width_sweep(evidence: pd.DataFrame) -> pd.DataFrame:
    """Returns the evidence from the sweep over LIME's kernel width."""
    return evidence[(evidence.level == SWEPT_NOISE) & evidence.width.notna()]


def _lead(evidence: pd.DataFrame, along: str) -> pd.Series:
    """Returns the mean agreement with the truth minus that with the model, by `along`."""
    means = evidence.pivot_table("agreement", along, "hypothesis")
    return means["truth"] - means["model"]


def _lead_by_noise(evidence: pd.DataFrame, explainer: str) -> pd.Series:
    return _lead(evidence[evidence.explainer == explainer], "level")


def model_ahead(explainer: str, evidence: pd.DataFrame) -> Iterator[ClaimCheck]:
    """Checks that at low noise the explainer agrees more with the model than with the truth."""
    lead = _lead_by_noise(evidence, explainer).loc[:_LOW].mean()
    yield ClaimCheck(lead < -_MARGIN, (lead,))


def truth_ahead(evidence: pd.DataFrame) -> Iterator[ClaimCheck]:
    """Checks that at medium noise LIME agrees more with the truth than with the model."""
    leads = _lead_by_noise(evidence, "LIME")
    lead = leads[(leads.index > _LOW) & (leads.index < _HIGH)].mean()
    yield ClaimCheck(lead > _MARGIN, (lead,))


def converged(explainer: str, evidence: pd.DataFrame) -> Iterator[ClaimCheck]:
    """Checks that at high noise the explainer agrees about equally with both references."""
    gap = _lead_by_noise(evidence, explainer).loc[_HIGH:].abs().max()
    yield ClaimCheck(gap <= _MARGIN, (gap,))


def narrow_kernel_closes(evidence: pd.DataFrame) -> Iterator[ClaimCheck]:
    """Checks that LIME's narrowest kernel more than halves the gap between the two references."""
    leads = _lead(width_sweep(evidence), "width")
    usual, narrowest = leads.loc[1.0], leads.iloc[0]
    yield ClaimCheck(usual > _MARGIN and abs(narrowest) < usual / 2, (usual, narrowest))


EXPERIMENT = Experiment(
    "ground-truth",
    "5.2 Synthetic ground truth",
    (),
    cases,
    (
        Claim(
            "At low noise LIME follows the model, not the truth",
            "Figure 2a",
            "The truth's lead (mean agreement with it, less that with the model), averaged over "
            "λ ≤ 0.5, is under -0.05",
            partial(model_ahead, "LIME"),
            digits=2,
        ),
        Claim(
            "For λ between 0.5 and 0.7 LIME follows the truth, not the model",
            "Figure 2a",
            "The lead, averaged over those λ, is over 0.05",
            truth_ahead,
            digits=2,
        ),
        Claim(
            "From λ = 0.7 LIME follows both alike",
            "Figure 2a",
            "The largest absolute lead at λ ≥ 0.7 is at most 0.05",
            partial(converged, "LIME"),
            digits=2,
        ),
        Claim(
            "At λ = 0.65 a narrower kernel closes the gap",
            "Figure 2c",
            "The lead at the default width / at the narrowest: the first is over 0.05, and the "
            "second under half its size",
            narrow_kernel_closes,
            digits=2,
        ),
        Claim(
            "At low noise SHAP too follows the model",
            "Not plotted",
            "As for LIME",
            partial(model_ahead, "SHAP"),
            digits=2,
        ),
        Claim(
            "From λ = 0.7 SHAP too follows both alike",
            "Not plotted",
            "As for LIME",
            partial(converged, "SHAP"),
            digits=2,
        ),
    ),
)
