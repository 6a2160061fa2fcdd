"""Defines the remedy for reasons that depend on how the model happened to be fitted."""

from woe_lib.checks.result import HypothesisResult
from woe_lib.remedies.remedy import Remedy


class SteadierModel(Remedy):
    """Fits a model that varies less, where no grouping would do instead."""

    obstacles = ("model",)

    def advice(self, result: HypothesisResult) -> str:
        if result.hints.regrouping:
            return ""
        return "A model that is more regularised, or is a mean of refits, gives steadier reasons."
