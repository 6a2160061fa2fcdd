"""Checks on the explainers themselves."""

from typing import NamedTuple

from woe_lib.errors import listed
from woe_lib.findings.finding import Finding


class Misplaced(NamedTuple):
    """LIME sends `sent` in place of `value`, in `share` of its samples."""

    value: float
    sent: float
    share: float


def impossible_values(faults: dict[str, Misplaced]) -> list[Finding]:
    code = "lime_impossible_values"
    if not faults:
        return [Finding(code, "pass", "LIME sends the model only values inside their own bins.")]
    worst = sorted(faults.items(), key=lambda item: -item[1].share)
    cases = "; ".join(
        f'"{name}" gets {fault.sent:.3g} in place of {fault.value:g} ({fault.share:.0%} of samples)'
        for name, fault in worst
    )
    return [
        Finding(
            code,
            "warn",
            f"LIME sends the model wrong values wherever a bin has no width: {cases}. No sample "
            "should have one. The audit keeps lime's numbers.",
            f"List {listed(faults, most=len(faults))} under `data.categorical`, and under "
            "`categorical_features` in production.",
        )
    ]


def spot_check(engine: str, difference: float, tolerance: float, pairs: int) -> Finding:
    """`engine` is the fast engine that was tried."""
    compared = (
        f"On {pairs} explanations, the {engine} engine differed from the stock library by at most "
        f"{difference:.1e} (allowed: {tolerance:.1e})."
    )
    if difference <= tolerance:
        return Finding("engine_check", "pass", compared)
    return Finding(
        "engine_check",
        "warn",
        f"{compared} The stock engine ran instead, so the results are the library's own.",
        "If the slower audit matters, install the library versions in constraints.txt.",
        gate=False,
    )


def unused_reasons(rows_by_feature: dict[str, int] | None, rows: int) -> Finding:
    """`rows_by_feature`: for each unused feature, the rows in which some run selected it."""
    code = "unused_feature_selected"
    if rows_by_feature is None:
        message = "The model's structure does not show which features it uses."
        return Finding(code, "skipped", message)
    chosen = sorted((item for item in rows_by_feature.items() if item[1]), key=lambda i: -i[1])
    if not chosen:
        return Finding(code, "pass", "No run selected a feature that the model never uses.")
    cases = ", ".join(f'"{name}" in {count:,} of {rows:,} rows' for name, count in chosen[:5])
    more = f", and {len(chosen) - 5} more" if len(chosen) > 5 else ""
    return Finding(
        code,
        "warn",
        f"Some runs selected a feature that the model never uses, which should happen in no row: "
        f"{cases}{more}.",
        "These reasons are sampling noise. Raise `samples`, give fewer reasons, or remove the "
        "features from the model's inputs.",
    )
