"""Describes the changes to a spec that advice suggests, and applies them as a user would."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

from ruamel.yaml import YAML

from woe_lib.spec.audit import Spec
from woe_lib.spec.explainers import METHODS
from woe_lib.spec.lines import spec_line, stated
from woe_lib.spec.method import MethodOptions

_EXACT_FORMS = {
    "lime": ("exact_lime",),
    "kernel_shap": ("tree_shap", "linear_shap", "additive_shap"),
    "permutation_shap": ("tree_shap", "linear_shap", "additive_shap"),
}


@dataclass(frozen=True)
class Edit:
    """Adds one whole entry to a section if `new`, and else replaces the entry with that key."""

    section: Literal["explainers", "hypotheses", "data.groups"]
    key: str
    value: dict[str, Any] | list[str]
    new: bool = False

    @property
    def line(self) -> str:
        """Returns the entry as one line of YAML."""
        return spec_line(self.key, self.value)

    @property
    def action(self) -> str:
        """Returns the instruction that comes before `line` in the advice."""
        verb = "add" if self.new else f'replace all of "{self.key}" with'
        return f"`{self.section}`, {verb}"

    def __str__(self) -> str:
        return f"Under {self.action} `{self.line}`."


def pasted(spec: Spec, edits: Iterable[Edit]) -> Spec:
    """Returns the spec with the edits' printed lines applied.

    Raises InputError if it is invalid.
    """
    sections: dict[str, dict[str, Any]] = {
        "explainers": dict(spec.explainers),
        "hypotheses": dict(spec.hypotheses),
        "data.groups": dict(spec.data.groups),
    }
    for edit in edits:
        sections[edit.section] |= YAML(typ="safe", pure=True).load(edit.line)
    data = dict(spec.data) | {"groups": sections.pop("data.groups")}
    return spec.changed(data=data, **sections)


def merged(edits: Iterable[Edit]) -> list[Edit]:
    """Returns one edit for each entry, with the effect of all of them in turn."""
    last: dict[tuple[str, str], Edit] = {}
    for edit in edits:
        place = (edit.section, edit.key)
        last[place] = replace(edit, new=last.get(place, edit).new)
    return [*last.values()]


def spelled_out(spec: Spec, edits: list[Edit]) -> list[Edit]:
    """Returns the edits, plus the default entries of any edited section that the file omits."""
    defaults = (
        Edit(section, key, stated(options), new=True)
        for section in ("explainers", "hypotheses")
        if section not in spec.model_fields_set and any(e.section == section for e in edits)
        for key, options in getattr(spec, section).items()
    )
    return merged([*defaults, *edits])


def is_exact_form(method: str, options: MethodOptions) -> bool:
    """Returns whether `method` computes without noise what `options` estimate."""
    slopes = getattr(options, "discretizer", None) == "none"
    return method in _EXACT_FORMS.get(options.method, ()) and not slopes


def with_method(options: MethodOptions, method: str) -> dict[str, Any]:
    """Returns an explainer's entry for another method, with the options that still apply."""
    own = stated(options)
    if not is_exact_form(method, options):
        own = {key: own[key] for key in ("vary", "model") if key in own}
    elif background := getattr(options, "background", None):
        own["background"] = background
    dropped = ("method", "engine", "resample_background")
    kept = {k: v for k, v in own.items() if k in METHODS[method].model_fields and k not in dropped}
    return {"method": method} | kept
