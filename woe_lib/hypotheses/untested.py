"""Decides when comparing an explainer's runs with a reference could show nothing."""

from typing import Literal

from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.run_array import Variation

Untested = Literal["itself", "no_vary", "same_refits", "other_refits"]
"""Why a hypothesis was not tested.

itself: the reference is this explainer.
no_vary: the reference is `unvaried`, and the explainer varies nothing.
same_refits: only the model varies, and the refits all came out the same.
other_refits: fitting the model again does not give this model.
"""


def why_untested(
    hypothesis: Hypothesis,
    varies: tuple[Variation, ...],
    *,
    is_own_reference: bool,
    refits: Untested | None,
) -> Untested | None:
    """Returns why the hypothesis shows nothing for this explainer, or None if it does.

    `refits` is what the checks on its refits found, if anything.
    """
    if refits == "other_refits":
        return refits
    if hypothesis.kind == "explainer":
        return "itself" if is_own_reference else None
    if not varies:
        return "no_vary" if hypothesis.kind == "unvaried" else None
    only_refits = refits == "same_refits" and "input" not in varies
    return "same_refits" if only_refits and hypothesis.about_variation else None
