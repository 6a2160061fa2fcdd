"""How each explainer's runs are weighed, and reading them for that."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from woe_lib.arrays import Ints
from woe_lib.audit.hypotheses import Hypotheses
from woe_lib.audit.plan import Planned
from woe_lib.audit.series import Role
from woe_lib.audit.tiling import Tile, read_block
from woe_lib.checks.check import Check
from woe_lib.checks.refits import Refits
from woe_lib.checks.setting import Untested
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.hypotheses.observed import Observed, Variation
from woe_lib.hypotheses.references import mean_reference
from woe_lib.spec.audit import Spec
from woe_lib.spec.hypotheses import ExplainerReference
from woe_lib.stats.looks import REFERENCE_RUNS
from woe_lib.store.tiles import Block


@dataclass(frozen=True, kw_only=True)
class Weighing:
    """How one explainer's runs are weighed.

    sequential: they are added look by look. Runs from the user's files are not.
    needs_reference: its `mean` set is a reference, which uncounted runs must choose.
    untested: by hypothesis, why a comparison would show nothing.
    """

    samples: int | None
    varies: tuple[Variation, ...]
    sequential: bool
    needs_reference: bool
    untested: dict[str, Untested]

    @property
    def forecast(self) -> bool:
        """Whether another budget's results can be forecast. Samples undo no nudge or refit."""
        return bool(self.samples) and not self.varies


def weighings_of(
    spec: Spec,
    planned: Iterable[Planned],
    hypotheses: Hypotheses,
    checks: Mapping[str, Iterable[Check]],
) -> dict[str, Weighing]:
    """In the spec's order. `checks` are each explainer's, of which those on refits are read."""
    weighings = {}
    for each in planned:
        name, vary, own = each.name, each.options.vary, hypotheses.of(each.name)
        sequential = spec.runs == "auto" and bool(each.method) and not (vary and vary.files)
        same = any(isinstance(check, Refits) and check.all_same for check in checks.get(name, ()))
        reasons = {key: _why_untested(spec, name, stated, same) for key, stated in own.items()}
        referred_to = any(other.options.refers_to(name) for other in hypotheses.by_name.values())
        kinds: tuple[Variation, ...] = ("input", "model")
        weighings[name] = Weighing(
            samples=each.plan.samples,
            varies=tuple(kind for kind in kinds if getattr(vary, kind, None)),
            sequential=sequential,
            needs_reference=sequential
            and (referred_to or any(stated.kind == "mean" for stated in own.values())),
            untested={key: reason for key, reason in reasons.items() if reason},
        )
    return weighings


def read_observed(
    tiles: list[Tile], explainer: str, weighing: Weighing, part: slice
) -> tuple[Block, Observed]:
    """The counted runs of some consecutive rows, alone and with all that goes with them."""
    roles: tuple[Role, ...] = ("counted", "fixed", "reference", "unvaried")
    block, fixed, held_out, unvaried = (read_block(tiles, explainer, role, part) for role in roles)
    assert block is not None
    return block, Observed(
        values=block.values,
        predictions=block.predictions,
        deterministic=block.deterministic,
        counts=block.runs,
        sequential=weighing.sequential,
        samples=weighing.samples,
        fixed_background=None if fixed is None else fixed.values,
        held_out=None if held_out is None else held_out.values,
        varies=weighing.varies,
        unvaried=None
        if unvaried is None or not weighing.varies
        else Observed(
            values=unvaried.values,
            predictions=unvaried.predictions,
            deterministic=unvaried.deterministic,
        ),
        decision_changed=block.decision_changed,
    )


def given_reference(
    name: str, hypotheses: Hypotheses, observed: Mapping[str, Observed]
) -> Ints | None:
    """The reference of the hypothesis `name`, where it does not come from the runs weighed."""
    hypothesis = hypotheses.by_name[name]
    if not isinstance(reference := hypothesis.options.reference, ExplainerReference):
        return hypotheses.references.get(name)
    other = observed[reference.explainer]
    # It must not move from one look to the next.
    values = other.values[:, :REFERENCE_RUNS] if other.sequential else other.values
    values = values if other.held_out is None else other.held_out
    return mean_reference(values, hypothesis, other.predictions)


def _why_untested(
    spec: Spec, explainer: str, hypothesis: Hypothesis, same_refits: bool
) -> Untested | None:
    options, reference = spec.explainers[explainer], hypothesis.options.reference
    if isinstance(reference, ExplainerReference):
        # Equal options and equal seeds give equal runs, under whatever name.
        return "itself" if spec.explainers[reference.explainer] == options else None
    if options.vary is None:
        return "no_vary" if hypothesis.kind == "unvaried" else None
    only_refits = same_refits and not options.vary.input
    return "same_refits" if only_refits and hypothesis.about_variation else None
