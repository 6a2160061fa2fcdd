"""Checks on the model itself."""

from collections.abc import Iterable, Mapping

from woe_lib.errors import listed
from woe_lib.findings.finding import Finding


def saved_versions(mismatches: Iterable[tuple[str, str, str]]) -> list[Finding]:
    """A finding for each (library, version that saved the model, version installed)."""
    return [
        Finding(
            "model_version",
            "warn",
            f"The model was saved with {library} {saved} and loaded with {installed}, so its "
            "predictions may differ from those in production.",
            f"Run the audit with {library} {saved}, or save the model again with {installed}.",
        )
        for library, saved, installed in mismatches
    ]


def unseen_by_model(unseen: Mapping[str, list[object]] | None) -> list[Finding]:
    """From `Model.unseen_levels`. Nothing where the model records no categories."""
    if unseen is None:
        return []
    code = "model_categories"
    if not unseen:
        return [Finding(code, "pass", "The model knows every category in the training data.")]
    shown = [f'"{name}" has {listed(values, most=3)}' for name, values in list(unseen.items())[:5]]
    more = f"; and {len(unseen) - len(shown)} more columns" if len(unseen) > len(shown) else ""
    return [
        Finding(
            code,
            "warn",
            "The training data holds categories that the model was not fitted on, and explainers "
            f"sample them: {'; '.join(shown)}{more}.",
            "Point `data.training` at the rows that the model was fitted on, and list any marker "
            "for a missing value under `data.missing`.",
        )
    ]


def output_ignored(output: object) -> Finding:
    return Finding(
        "output_ignored",
        "warn",
        f'`output` is "{output}", but the model returns one number per row and no classes. That '
        "number was explained, so `sign: positive` means what raises it.",
        "Remove `output`. To choose a class, have the model return a probability for each.",
        gate=False,
    )


def tree_shap_sum(gap: float, scale: str) -> Finding:
    """TreeSHAP's values miss the model's output by `gap`."""
    return Finding(
        "tree_shap_sum",
        "warn",
        f"shap's TreeExplainer does not read this model exactly: on training rows, its values "
        f"miss the model's output by up to {gap:.3g} ({scale}), where they should add up to it.",
        "Use `kernel_shap`, which calls the model itself.",
    )
