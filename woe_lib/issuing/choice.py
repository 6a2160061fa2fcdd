"""Reduces a spec to the part that says how reasons are given."""

from woe_lib.errors import InputError, suggest
from woe_lib.spec.audit import Spec
from woe_lib.spec.hypotheses import ColumnsReference

_CHECKED_ROWS = 50


def issuing_spec(spec: Spec, explainer: str | None, hypothesis: str | None) -> Spec:
    """Returns the spec with one explainer, unvaried, and only the cut and sign of one hypothesis.

    The defaults are the first explainer, and the first hypothesis that applies to it.
    """
    explainer = _known("--explainer", explainer, [*spec.explainers])
    if explainer in spec.imported:
        raise InputError(
            f'the runs of "{explainer}" are imported, so it cannot explain other rows. Name '
            "another explainer with --explainer."
        )
    names = sorted(
        spec.hypotheses, key=lambda name: not spec.hypotheses[name].applies_to(explainer)
    )
    hypothesis = _known("--hypothesis", hypothesis, names)
    stated = spec.hypotheses[hypothesis]
    reference, top_k = stated.reference, stated.top_k
    listed = reference.columns if isinstance(reference, ColumnsReference) else reference
    if isinstance(listed, list) and not (top_k or stated.tau):
        top_k = len(listed)
    return spec.changed(
        explainers={explainer: spec.explainers[explainer].model_copy(update={"vary": None})},
        hypotheses={hypothesis: {"top_k": top_k, "tau": stated.tau, "sign": stated.sign}},
        rows=_CHECKED_ROWS,
    )


def _known(flag: str, name: str | None, names: list[str]) -> str:
    if name is not None and name not in names:
        raise InputError(f'{flag} is "{name}", which is not in the spec. {suggest(name, names)}')
    return names[0] if name is None else name
