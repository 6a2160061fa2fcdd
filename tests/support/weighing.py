"""Attributions made by hand, taken through the weighing to its findings."""

import numpy as np

from woe_lib.checks.result import HypothesisResult
from woe_lib.hypotheses.block import weigh_block
from woe_lib.hypotheses.hypothesis import resolve
from woe_lib.hypotheses.summary import Sample, summarise
from woe_lib.remedies.advice import findings_with_advice
from woe_lib.run_array import RunArray
from woe_lib.spec.explainers import LimeOptions
from woe_lib.spec.hypotheses import HypothesisOptions

STEADY = np.tile([9.0, 5, 4, 1], (1, 50, 1))


def rule_of(**options):
    return resolve(HypothesisOptions(**options), list("abcd"), {})


def wobbling(gap):
    """b leads c by `gap` on average, and by 1 more or less in alternate runs."""
    values = np.tile([9.0, 4 + gap, 4, 1], (1, 50, 1))
    values[0, :, 1] += np.resize([1, -1], 50)
    return values


def observed(values, deterministic=False, **given):
    rows = len(values)
    flags = np.broadcast_to(deterministic, rows)
    return RunArray(values=values, predictions=np.full(rows, np.nan), deterministic=flags, **given)


def summary_of(runs, rule, reference=None, sample=None):
    weighed = weigh_block(runs, rule, reference)
    return summarise(weighed.evidence, weighed.matched, rule, sample or Sample())


def findings_of(runs, rule, reference=None, sample=None, **known):
    known = {"explainer": "lime", "name": "h", "options": LimeOptions()} | known
    summary = summary_of(runs, rule, reference, sample or Sample(whole=True))
    return findings_with_advice(HypothesisResult(hypothesis=rule, summary=summary, **known))
