"""Decides how each explainer's runs are weighed, and reads the runs for weighing."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import get_args

import numpy as np

from woe_lib.arrays import Ints
from woe_lib.audit.cache.tiling import Tile, read_block
from woe_lib.audit.hypotheses import Hypotheses
from woe_lib.audit.stages.plan import FirstVaried, PlannedExplainer
from woe_lib.checks.check import Check
from woe_lib.checks.refits import untested_by
from woe_lib.explainers.run import Role, join_series
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.hypotheses.references import mean_reference
from woe_lib.hypotheses.untested import Untested, why_untested
from woe_lib.run_array import RunArray, Variation
from woe_lib.spec.audit import Spec
from woe_lib.spec.hypotheses import ExplainerReference
from woe_lib.stats.looks import REFERENCE_RUNS


@dataclass(frozen=True, kw_only=True)
class Weighing:
    """How one explainer's runs are weighed.

    sequential: whether runs are added in steps. Runs from the user's files are not.
    needs_reference: whether its `mean` set is a reference, which uncounted runs must choose.
    untested: by hypothesis, why a comparison would show nothing.
    """

    samples: int | None
    varies: tuple[Variation, ...]
    sequential: bool
    needs_reference: bool
    untested: dict[str, Untested]
    first_varied: FirstVaried | None

    @property
    def forecast(self) -> bool:
        """Whether other budgets can be forecast. More samples cannot undo a nudge or a refit."""
        return bool(self.samples) and not self.varies


def weighings_of(
    spec: Spec,
    planned: list[PlannedExplainer],
    hypotheses: Hypotheses,
    checks: Mapping[str, Iterable[Check]],
) -> dict[str, Weighing]:
    """Returns each explainer's `Weighing`, in the spec's order.

    `checks` has each explainer's checks, of which only those on refits are read.
    """
    weighings, by_name = {}, {each.name: each for each in planned}
    for each in planned:
        name, vary, own = each.name, each.options.vary, hypotheses.of(each.name)
        sequential = spec.runs == "auto" and bool(each.setup) and not (vary and vary.files)
        varies = vary.kinds if vary else ()
        reasons = {
            key: why_untested(
                stated,
                varies,
                is_own_reference=_is_own_reference(each, stated, by_name),
                refits=untested_by(checks.get(name, ())),
            )
            for key, stated in own.items()
        }
        referred_to = any(other.options.refers_to(name) for other in hypotheses.by_name.values())

        weighings[name] = Weighing(
            samples=each.plan.samples,
            varies=varies,
            sequential=sequential,
            needs_reference=sequential
            and (referred_to or any(stated.kind == "mean" for stated in own.values())),
            first_varied=FirstVaried(each.folder) if each.folder and vary and vary.input else None,
            untested={key: reason for key, reason in reasons.items() if reason},
        )
    return weighings


def read_observed(tiles: list[Tile], explainer: str, weighing: Weighing, part: slice) -> RunArray:
    """Returns the counted runs of some consecutive rows, with the other series attached."""
    found = {role: read_block(tiles, explainer, role, part) for role in get_args(Role)}
    by_role = {role: runs for role, runs in found.items() if runs is not None}
    first = weighing.first_varied.of(part) if weighing.first_varied else None
    return join_series(
        by_role,
        weighing.varies,
        sequential=weighing.sequential,
        samples=weighing.samples,
        first_varied=first,
    )


def given_reference(
    name: str, hypotheses: Hypotheses, observed: Mapping[str, RunArray]
) -> Ints | None:
    """Returns the reference of the hypothesis `name`, or None if it comes from its own runs."""
    hypothesis = hypotheses.by_name[name]
    if not isinstance(reference := hypothesis.options.reference, ExplainerReference):
        return hypotheses.references.get(name)
    other = observed[reference.explainer]
    # The reference must not change as more runs are added.
    values = other.values[:, :REFERENCE_RUNS] if other.sequential else other.values
    values = values if other.held_out is None else other.held_out
    return mean_reference(values, hypothesis, other.predictions)


def _is_own_reference(
    own: PlannedExplainer, hypothesis: Hypothesis, planned: Mapping[str, PlannedExplainer]
) -> bool:
    """Equal options on models that predict alike give equal runs, under whatever name."""
    reference = hypothesis.options.reference
    if not isinstance(reference, ExplainerReference):
        return False
    other = planned[reference.explainer]
    if own.options.model_copy(update={"model": other.options.model}) != other.options:
        return False
    if own.model is None or other.model is None:
        return True
    same_in_training = own.model.summary.predictions_hash == other.model.summary.predictions_hash
    return same_in_training and np.array_equal(own.model.predictions(), other.model.predictions())
