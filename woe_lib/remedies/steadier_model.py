"""Defines the remedy for reasons that depend on how the model happened to be fitted."""

from woe_lib.checks.result import HypothesisResult
from woe_lib.remedies.challenger.spec import is_refitted
from woe_lib.remedies.remedy import Remedy


class SteadierModel(Remedy):
    """Fits a model that varies less. `woe tune` tries it last, in `challenger/`."""

    obstacles = ("model",)
    tuned = True

    def advice(self, result: HypothesisResult) -> str:
        opening = "Failing that, a" if result.hints.regrouping else "A"
        cure = (
            f"{opening} model that is more regularised, or is a mean of refits, gives steadier "
            "reasons."
        )
        if not is_refitted(result.options):
            return cure
        return (
            f"{cure} `woe tune` tries steadier settings, and shows what each costs on held-out "
            "rows."
        )
