"""Reduces a spec to the part that says how reasons are given."""

from woe_lib.errors import InputError, suggest
from woe_lib.hashing import digest
from woe_lib.hypotheses.codes import NEEDS_A_SIGN
from woe_lib.spec.audit import Spec
from woe_lib.spec.hypotheses import ColumnsReference
from woe_lib.store.history import completed_audits
from woe_lib.store.layout import Store
from woe_lib.store.stored_audit import StoredAudit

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
    if spec.data.reasons is not None and "sign" not in stated.model_fields_set:
        raise InputError(f"hypotheses.{hypothesis}: data.reasons {NEEDS_A_SIGN}")
    reference, top_k = stated.reference, stated.top_k
    listed = reference.columns if isinstance(reference, ColumnsReference) else reference
    if isinstance(listed, list) and not (top_k or stated.tau):
        top_k = len(listed)
    return spec.changed(
        explainers={explainer: spec.explainers[explainer].unvaried},
        hypotheses={hypothesis: {"top_k": top_k, "tau": stated.tau, "sign": stated.sign}},
        rows=_CHECKED_ROWS,
    )


def _known(flag: str, name: str | None, names: list[str]) -> str:
    if name is not None and name not in names:
        raise InputError(f'{flag} is "{name}", which is not in the spec. {suggest(name, names)}')
    return names[0] if name is None else name


def audited_explainer(
    spec: Spec, store: Store, explainer: str | None
) -> tuple[str | None, str | None]:
    """Returns the explainer to give reasons with, and a warning if no audit vouches for it.

    Unless one is named, it is the first that passed the latest audit of this spec.
    """
    same = [
        each
        for each in completed_audits(store, spec.name)
        if each.spec_hash == digest(spec.stored())
    ]
    if not same:
        return (
            explainer,
            "This spec has no audit in the store, so nothing shows that its reasons hold.",
        )
    latest = StoredAudit(store, store.located(max(same, key=lambda each: each.started_at).audit_id))
    counted = [each for each in latest.verdicts if each.gate and each.status != "skipped"]

    def passed(name: str) -> bool:
        plain = spec.explainers[name].unvaried
        twins = [k for k, v in spec.explainers.items() if v.unvaried == plain]
        return {each.status for each in counted if each.explainer in twins} == {"pass"}

    usable = [k for k, v in spec.explainers.items() if k not in spec.imported and not v.model]
    wanted = [explainer] if explainer else usable
    if chosen := next((name for name in wanted if name in spec.explainers and passed(name)), None):
        return chosen, None
    which = f'"{explainer}" did not pass' if explainer else "No explainer passed"
    return (
        explainer,
        f"{which} audit {latest.id}, the latest of this spec. These reasons may not hold.",
    )
