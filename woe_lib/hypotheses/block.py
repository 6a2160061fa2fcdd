"""Weigh one block of rows under one hypothesis. No row's result depends on the others."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.hypotheses.causes import CAUSES, NEAR_TIE, diagnose
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.hypotheses.table import evidence_table, feature_sets, labels, rival_lists, swap_lists
from woe_lib.hypotheses.trial import Outcome, Trial, mask_of
from woe_lib.stats.bounds import paper_bound
from woe_lib.stats.forecast import FACTORS, sampling_share
from woe_lib.stats.intervals import row_interval
from woe_lib.stats.matching import matches, overlap
from woe_lib.stats.rivals import rival_sets, swaps
from woe_lib.stats.selection import at_the_cut, count
from woe_lib.stats.stability import nogueira
from woe_lib.stats.verdicts import NOT_APPLICABLE, VERDICTS
from woe_lib.stats.weight import Prior, prior_of, weight_against, weight_of_evidence

MOST_RIVALS = 3
MOST_SWAPS = 10


@dataclass(frozen=True, eq=False)
class Weighed:
    """One block's results. Features are the hypothesis's, after grouping.

    selected: (row, run, feature).
    matched: (row, run), false throughout a row that is not applicable.
    evidence: a line per row, in `EVIDENCE_SCHEMA`.
    frequency: (row, feature), the share of runs that selected the feature.
    """

    selected: Bools
    matched: Bools
    evidence: pa.Table
    frequency: Floats


@dataclass(frozen=True, eq=False)
class Forecast:
    """Results at each of `FACTORS` times the budget, as (row, factor).

    `agreement` is NaN for a row that is not applicable. `verdicts` are positions in `VERDICTS`.
    """

    agreement: Floats
    verdicts: Ints


def weigh_block(
    values: Floats,
    hypothesis: Hypothesis,
    *,
    predictions: Floats | None = None,
    deterministic: Bools | None = None,
    samples: int | None = None,
    reference: Bools | None = None,
    fixed_background: Floats | None = None,
) -> Weighed:
    """Select, match, weigh and diagnose finite attributions (row, run, column).

    predictions, deterministic: (row,).
    samples: the explainer's budget, or None where it has none to raise.
    reference: (row, feature) or (feature,), for a model, explainer or columns reference.
    fixed_background: the same explainer's values with its background held fixed. One run stands
        for all.
    """
    trial = Trial.of(values, hypothesis, predictions, deterministic, reference, fixed_background)
    outcome = trial.judge()
    rows, runs = outcome.matched.shape
    applicable = outcome.verdicts != NOT_APPLICABLE
    frequency = outcome.selected.mean(axis=1)

    measures = _weights(trial, outcome)
    fixed = None
    if trial.fixed_background is not None:
        fixed = replace(trial, values=trial.fixed_background.astype(np.float64)).judge()
        measures |= _background_split(outcome, fixed)
    causes, budgets = diagnose(trial, outcome, fixed, samples)

    features, selected = hypothesis.features, outcome.selected
    missed = ~outcome.matched & applicable[:, None]
    swapped = swaps(
        outcome.shares, selected, outcome.reference, missed, hypothesis.options.match, MOST_SWAPS
    )
    tied = at_the_cut(outcome.shares.mean(axis=1), outcome.own_set)
    columns: dict[str, object] = {
        **{name: np.where(applicable, measure, np.nan) for name, measure in measures.items()},
        "reference": feature_sets(outcome.reference, features),
        "runs": np.full(rows, runs),
        "matches": pa.array(count(outcome.matched), mask=~applicable),
        "deterministic": trial.deterministic,
        "verdict": labels(outcome.verdicts, VERDICTS),
        "cause": labels(causes, CAUSES),
        "samples_needed": pa.array(budgets, mask=budgets == 0),
        "tied_features": feature_sets(tied, features, known=causes == NEAR_TIE),
        "mean_set": feature_sets(outcome.own_set, features),
        "mean_size": frequency.sum(axis=1),
        "nogueira": nogueira(frequency, runs),
        "rivals": rival_lists(rival_sets(selected, missed, MOST_RIVALS), features, rows),
        "swaps": swap_lists(swapped, features, rows),
    }
    return Weighed(selected, outcome.matched, evidence_table(columns, rows), frequency)


def forecast_block(
    values: Floats,
    hypothesis: Hypothesis,
    *,
    predictions: Floats | None = None,
    deterministic: Bools | None = None,
    reference: Bools | None = None,
    fixed_background: Floats | None = None,
) -> Forecast:
    """Forecast each row at `FACTORS` times the budget. The arguments are `weigh_block`'s."""
    trial = Trial.of(values, hypothesis, predictions, deterministic, reference, fixed_background)
    agreement = np.empty((len(values), len(FACTORS)))
    verdicts = np.empty(agreement.shape, dtype=np.int64)
    for at, factor in enumerate(FACTORS):
        outcome = trial.at_budget(factor).judge()
        agreement[:, at], verdicts[:, at] = outcome.matched.mean(axis=1), outcome.verdicts
    agreement[verdicts == NOT_APPLICABLE] = np.nan
    return Forecast(agreement, verdicts)


def _weights(trial: Trial, outcome: Outcome) -> dict[str, Floats]:
    hypothesis, runs = trial.hypothesis, outcome.matched.shape[1]
    hits = count(outcome.matched)
    low, high = row_interval(hits, runs, trial.deterministic, hypothesis.confidence)
    prior = _prior(hypothesis, outcome.reference, outcome.selected)
    measures = {
        "agreement": hits / runs,
        "agreement_low": low,
        "agreement_high": high,
        "overlap": overlap(outcome.selected, outcome.reference),
        "prior": prior.probability,
        "woe": weight_of_evidence(hits / runs, prior),
        "woe_low": weight_of_evidence(low, prior),
        "woe_high": weight_of_evidence(high, prior),
    }
    if hypothesis.kind == "mean" and hypothesis.options.match == "exact":
        measures["paper_bound"] = paper_bound(outcome.shares, outcome.reference, hypothesis.tau)
    if hypothesis.against:
        measures |= _against(trial, outcome, prior)
    return measures


def _against(trial: Trial, outcome: Outcome, prior: Prior) -> dict[str, Floats]:
    hypothesis = trial.hypothesis
    rival = np.broadcast_to(mask_of(hypothesis.against, hypothesis), outcome.reference.shape)
    rival_prior = _prior(hypothesis, rival, outcome.selected)
    hits = count(outcome.matched)
    either = hits + count(matches(outcome.selected, rival, "exact"))
    # Where a row's reference is the rival itself, the ratio is 1 whatever the runs say.
    certain = trial.deterministic | (rival == outcome.reference).all(axis=1)
    low, high = row_interval(hits, either, certain, hypothesis.confidence)
    shares = {
        "woe_against": hits / np.maximum(either, 1),
        "woe_against_low": low,
        "woe_against_high": high,
    }
    return {
        name: weight_against(np.where(either > 0, share, np.nan), prior, rival_prior)
        for name, share in shares.items()
    }


def _prior(hypothesis: Hypothesis, reference: Bools, selected: Bools) -> Prior:
    kind, match = hypothesis.options.prior, hypothesis.options.match
    return prior_of(kind, match, count(reference), count(selected), selected.shape[2])


def _background_split(outcome: Outcome, fixed: Outcome) -> dict[str, Floats]:
    agreement = fixed.matched.mean(axis=1)
    sampling = sampling_share(outcome.matched.mean(axis=1), agreement)
    return {
        "agreement_fixed_background": agreement,
        "background_share": 1 - sampling,
        "sampling_share": sampling,
    }
