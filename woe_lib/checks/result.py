"""What the wording of a result, and above all its advice, must fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from woe_lib.hypotheses.regrouping import Regrouping
from woe_lib.hypotheses.untested import Untested
from woe_lib.spec.method import MethodOptions


@dataclass(frozen=True, kw_only=True)
class Setting:
    """One explainer under one hypothesis, and what else the spec and the model allow.

    runs_from: what sets the number of runs: the spec's `runs`, `runs: auto`, or the user's files.
    most_samples: the largest budget that would be accepted.
    passing_samples: the least larger budget that is forecast to pass, if any is.
    exact_methods: those without sampling noise that can read the model.
    possible_vary: a `vary` that would be accepted for this explainer, if any would.
    twins: the other explainers of the spec that differ from this one only in `vary`.
    varied_twin: another explainer of the spec that is this one with a `vary`.
    taken: the names of the spec's explainers and hypotheses.
    swapped: the two features that most often trade places under the variation.
    """

    explainer: str
    hypothesis: str
    options: MethodOptions
    untested: Untested | None = None
    runs_from: Literal["spec", "auto", "files"] = "spec"
    most_samples: int | None = None
    passing_samples: int | None = None
    exact_methods: Sequence[str] = ()
    possible_vary: dict[str, Any] | None = None
    classifier: bool = False
    twins: Mapping[str, MethodOptions] = field(default_factory=dict)
    varied_twin: str | None = None
    taken: Sequence[str] = ()
    swapped: Sequence[str] = ()
    regrouping: Regrouping | None = None
