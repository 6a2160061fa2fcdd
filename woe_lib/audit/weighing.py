"""Decides how each explainer's runs are weighed, and reads the runs for weighing."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import get_args

from woe_lib.arrays import Ints
from woe_lib.audit.cache.tiling import Tile, read_block
from woe_lib.audit.hypotheses import Hypotheses
from woe_lib.audit.stages.plan import PlannedExplainer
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

    @property
    def forecast(self) -> bool:
        """Whether other budgets can be forecast. More samples cannot undo a nudge or a refit."""
        return bool(self.samples) and not self.varies


def weighings_of(
    spec: Spec,
    planned: Iterable[PlannedExplainer],
    hypotheses: Hypotheses,
    checks: Mapping[str, Iterable[Check]],
) -> dict[str, Weighing]:
    """Returns each explainer's `Weighing`, in the spec's order.

    `checks` has each explainer's checks, of which only those on refits are read.
    """
    weighings = {}
    for each in planned:
        name, vary, own = each.name, each.options.vary, hypotheses.of(each.name)
        sequential = spec.runs == "auto" and bool(each.setup) and not (vary and vary.files)
        varies = vary.kinds if vary else ()
        reasons = {
            key: why_untested(
                stated,
                varies,
                is_own_reference=_is_own_reference(spec, name, stated),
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
            untested={key: reason for key, reason in reasons.items() if reason},
        )
    return weighings


def read_observed(tiles: list[Tile], explainer: str, weighing: Weighing, part: slice) -> RunArray:
    """Returns the counted runs of some consecutive rows, with the other series attached."""
    found = {role: read_block(tiles, explainer, role, part) for role in get_args(Role)}
    by_role = {role: runs for role, runs in found.items() if runs is not None}
    return join_series(
        by_role, weighing.varies, sequential=weighing.sequential, samples=weighing.samples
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


def _is_own_reference(spec: Spec, explainer: str, hypothesis: Hypothesis) -> bool:
    """Returns whether the reference explainer has the same options, and hence the same runs."""
    reference = hypothesis.options.reference
    if not isinstance(reference, ExplainerReference):
        return False
    return bool(spec.explainers[reference.explainer] == spec.explainers[explainer])
