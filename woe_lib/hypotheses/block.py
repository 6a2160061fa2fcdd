"""Weighs one block of rows under one hypothesis. No row's result depends on the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.hypotheses.causes import CAUSES, NEAR_TIE, diagnose
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.hypotheses.judging import (
    RowsToJudge,
    RowVerdicts,
    as_sets,
    mask,
    matching,
    reference_for,
)
from woe_lib.hypotheses.references import listed_reference
from woe_lib.hypotheses.table import evidence_table, feature_sets, labels, rival_lists, swap_lists
from woe_lib.run_array import RunArray
from woe_lib.stats.bounds import paper_bound
from woe_lib.stats.forecast import FACTORS, sampling_share
from woe_lib.stats.intervals import row_interval
from woe_lib.stats.looks import RUN_LOOKS
from woe_lib.stats.matching import chance_of_covering, coverage, overlap
from woe_lib.stats.rivals import rival_sets, swaps
from woe_lib.stats.selection import at_the_cut, count, margin, ranks
from woe_lib.stats.stability import nogueira, sensitivity
from woe_lib.stats.types import Sets
from woe_lib.stats.verdicts import NOT_APPLICABLE, UNDECIDED, VERDICTS
from woe_lib.stats.weight import (
    Prior,
    prior_from_chances,
    prior_of,
    weight_against,
    weight_of_evidence,
)

MOST_RIVALS = 3
MOST_SWAPS = 10


@dataclass(frozen=True, eq=False)
class WeighedBlock:
    """Holds one block's results. Features are the hypothesis's, after grouping.

    selected: (row, run, feature), empty past a row's own count of runs.
    matched: (row, run), false there too, and throughout a row that is not applicable.
    evidence: a line per row, in `EVIDENCE_SCHEMA`.
    frequency: (row, feature), the share of runs that selected the feature.
    """

    selected: Sets
    matched: Bools
    evidence: pa.Table
    frequency: Floats


@dataclass(frozen=True, eq=False)
class Forecast:
    """Holds the results that are forecast at some multiples of the budget, as (row, factor).

    `agreement` is NaN for a row that is not applicable. `verdicts` are positions in `VERDICTS`.
    """

    agreement: Floats
    verdicts: Ints


def weigh_block(
    observed: RunArray, hypothesis: Hypothesis, given: Ints | None = None, *, tested: bool = True
) -> WeighedBlock:
    """Selects, matches, weighs and diagnoses each row on its own runs.

    given: ranks (row, feature) or (feature,), for a model, explainer or columns reference.
    tested: false where the comparison would show nothing, so that no row applies.
    """
    trials = _trials(observed, hypothesis, given, tested)
    parts = [(rows, _weigh(part, judged)) for rows, part, judged in trials]
    if len(parts) == 1:
        return parts[0][1]

    longest = parts[-1][1].selected
    selected = np.zeros((len(observed), *longest.shape[1:]), dtype=longest.dtype)
    matched = np.zeros(selected.shape[:2], dtype=np.bool_)
    for rows, weighed in parts:
        runs = weighed.matched.shape[1]
        selected[rows, :runs], matched[rows, :runs] = weighed.selected, weighed.matched
    order = np.concatenate([rows for rows, _ in parts]).argsort()
    evidence = pa.concat_tables(weighed.evidence for _, weighed in parts).take(order)
    frequency = np.concatenate([weighed.frequency for _, weighed in parts])[order]
    return WeighedBlock(selected, matched, evidence, frequency)


def forecast_block(
    observed: RunArray,
    hypothesis: Hypothesis,
    given: Ints | None = None,
    factors: Sequence[float] = FACTORS,
) -> Forecast:
    """Forecasts each row at `factors` times the budget. Factor 1 gives the actual results."""
    agreement = np.empty((len(observed), len(factors)))
    verdicts = np.empty(agreement.shape, dtype=np.int64)
    for rows, _, judged in _trials(observed, hypothesis, given):
        for at, factor in enumerate(factors):
            outcome = judged.at_budget(factor).judge()
            agreement[rows, at], verdicts[rows, at] = outcome.matched.mean(axis=1), outcome.verdicts
    agreement[verdicts == NOT_APPLICABLE] = np.nan
    return Forecast(agreement, verdicts)


def verdicts_so_far(observed: RunArray, hypothesis: Hypothesis, given: Ints | None = None) -> Ints:
    """Returns each row's verdict at this look. It is undecided if the row needs more runs."""
    found = np.empty(len(observed), dtype=np.int64)
    for rows, _, judged in _trials(observed, hypothesis, given):
        early = ~judged.deterministic & (judged.values.shape[1] < judged.fewest_runs)
        verdicts = judged.judge().verdicts
        found[rows] = np.where(early & (verdicts != NOT_APPLICABLE), UNDECIDED, verdicts)
    return found


def _trials(
    observed: RunArray, hypothesis: Hypothesis, given: Ints | None, tested: bool = True
) -> Iterator[tuple[Ints | slice, RunArray, RowsToJudge]]:
    reference = reference_for(observed, hypothesis, given)
    for rows, part in observed.by_count():
        own = None if reference is None else reference[rows]
        yield rows, part, RowsToJudge.of(part, hypothesis, own, tested)


def _weigh(observed: RunArray, judged: RowsToJudge) -> WeighedBlock:
    hypothesis, options = judged.hypothesis, judged.hypothesis.options
    outcome = judged.judge()
    rows, runs = outcome.matched.shape
    applicable = outcome.verdicts != NOT_APPLICABLE
    frequency = mask(outcome.selected).mean(axis=1)

    measures = _weights(judged, outcome)
    fixed = None
    if judged.fixed_background is not None:
        fixed = judged.with_values(judged.fixed_background.astype(np.float64)).judge()
        measures |= _background_split(outcome, fixed)
    causes, budgets = diagnose(observed, judged, outcome, fixed)

    features, selected, own_set = hypothesis.features, outcome.selected, mask(outcome.own_set)
    missed = ~outcome.matched & applicable[:, None]
    sets = (outcome.shares, selected, outcome.reference)
    swapped = swaps(*sets, missed, options.match, MOST_SWAPS, hypothesis.at_least)
    tied = at_the_cut(outcome.mean, own_set, ordered=options.ordered)
    columns: dict[str, object] = {
        **{name: np.where(applicable, measure, np.nan) for name, measure in measures.items()},
        "reference": feature_sets(outcome.reference, features),
        "runs": np.full(rows, runs),
        "matches": pa.array(count(outcome.matched), mask=~applicable),
        "deterministic": judged.deterministic,
        "stopped_early": (outcome.verdicts == UNDECIDED)
        & (judged.sequential and runs < RUN_LOOKS[-1]),
        "verdict": labels(outcome.verdicts, VERDICTS),
        "cause": labels(causes, CAUSES),
        "samples_needed": pa.array(budgets, mask=budgets == 0),
        "tied_features": feature_sets(tied, features, known=causes == NEAR_TIE),
        "mean_set": feature_sets(own_set, features),
        "ranked": feature_sets(ranks(outcome.mean, own_set), features),
        "margin": margin(outcome.mean, own_set),
        "mean_size": frequency.sum(axis=1),
        "nogueira": nogueira(frequency, runs),
        "rivals": rival_lists(rival_sets(selected, missed, MOST_RIVALS), features, rows),
        "swaps": swap_lists(swapped, features, rows),
    }
    if observed.unvaried is not None:
        usual = hypothesis.grouping.apply(observed.unvaried.values)
        columns["sensitivity"] = sensitivity(judged.values, usual)
    if observed.decision_changed is not None:
        columns["decision_changed"] = observed.decision_changed.mean(axis=1)
    return WeighedBlock(selected, outcome.matched, evidence_table(columns, rows), frequency)


def _weights(judged: RowsToJudge, outcome: RowVerdicts) -> dict[str, Floats]:
    hypothesis, runs = judged.hypothesis, outcome.matched.shape[1]
    hits = count(outcome.matched)
    low, high = row_interval(
        hits, runs, judged.deterministic, judged.confidence, outcome.contenders
    )
    options, reference = hypothesis.options, mask(outcome.reference)
    prior = _prior(hypothesis, outcome.reference, outcome)
    measures = {
        "agreement": hits / runs,
        "agreement_low": low,
        "agreement_high": high,
        "overlap": overlap(mask(outcome.selected), reference),
        "prior": prior.probability,
        "woe": weight_of_evidence(hits / runs, prior),
        "woe_low": weight_of_evidence(low, prior),
        "woe_high": weight_of_evidence(high, prior),
    }
    if hypothesis.kind == "mean" and options.match == "exact" and not options.ordered:
        measures["paper_bound"] = paper_bound(outcome.shares, reference, hypothesis.tau)
    if options.match != "excludes":
        covered = coverage(outcome.shares, mask(outcome.selected), reference)
        measures["coverage"] = covered.mean(axis=1)
    if hypothesis.against:
        measures |= _against(judged, outcome, prior)
    return measures


def _against(judged: RowsToJudge, outcome: RowVerdicts, prior: Prior) -> dict[str, Floats]:
    hypothesis = judged.hypothesis
    listed = as_sets(listed_reference(hypothesis.against, hypothesis), hypothesis)
    rival = np.broadcast_to(listed, outcome.reference.shape)
    rival_prior = _prior(hypothesis, rival, outcome)
    hits = count(outcome.matched)
    either = hits + count(matching(outcome.shares, outcome.selected, rival, hypothesis))
    # Where a row's reference is the rival itself, the ratio is 1 whatever the runs say.
    certain = judged.deterministic | (rival == outcome.reference).all(axis=1)
    low, high = row_interval(hits, either, certain, judged.confidence)
    shares = {
        "woe_against": hits / np.maximum(either, 1),
        "woe_against_low": low,
        "woe_against_high": high,
    }
    return {
        name: weight_against(np.where(either > 0, share, np.nan), prior, rival_prior)
        for name, share in shares.items()
    }


def _prior(hypothesis: Hypothesis, reference: Sets, outcome: RowVerdicts) -> Prior:
    options, selected = hypothesis.options, outcome.selected
    if (options.match, options.prior) == ("covers", "chance"):
        sizes = count(reference)
        return prior_from_chances(
            chance_of_covering(outcome.shares, selected, sizes, hypothesis.share)
        )
    return prior_of(
        options.prior,
        options.match,
        count(mask(reference)),
        count(mask(selected)),
        selected.shape[2],
        at_least=hypothesis.at_least,
        ordered=options.ordered,
    )


def _background_split(outcome: RowVerdicts, fixed: RowVerdicts) -> dict[str, Floats]:
    agreement = fixed.matched.mean(axis=1)
    sampling = sampling_share(outcome.matched.mean(axis=1), agreement)
    return {
        "agreement_fixed_background": agreement,
        "background_share": 1 - sampling,
        "sampling_share": sampling,
    }
