"""Defines the remedy of giving another number of reasons."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from woe_lib.checks.result import HypothesisResult
from woe_lib.remedies.remedy import FREE_REFERENCES, TunableRemedy
from woe_lib.remedies.tuning.trial import Trial
from woe_lib.spec.edits import Edit
from woe_lib.spec.lines import stated

if TYPE_CHECKING:
    from woe_lib.remedies.tuning.search import Search

_USUAL_REASONS = 4
_MOST_CUTS = 4


class OtherCut(TunableRemedy):
    """Changes `top_k`, in every hypothesis that shares the cut that falls short."""

    obstacles = ("near_tie",)
    reweighs = True
    caveat = (
        "That is another claim than today's, so take it only if you may give that many reasons."
    )

    def advice(self, result: HypothesisResult) -> str:
        return f"Another `{'top_k' if result.hypothesis.top_k else 'tau'}` may help."

    def trials(self, search: "Search", base: Trial) -> Iterator[Trial]:
        """Tries one more reason, and then shows fewer, which only the model's owner may choose."""
        short = [
            r.hypothesis for r in base.short(search.wanted) if r.hypothesis.kind in FREE_REFERENCES
        ]
        if not short:
            return
        top_k, tau = short[0].top_k, short[0].tau
        every = base.measured.hypotheses.by_name
        sharing = {
            name: each.options
            for name, each in every.items()
            if (each.top_k, each.tau) == (top_k, tau) and each.kind in FREE_REFERENCES
        }
        counts = [*range(top_k - 1 if top_k else _USUAL_REASONS, 0, -1)]
        # A prohibition was checked only as far as its own cut.
        checked = [each.top_k or 0 for each in every.values() if each.options.match == "excludes"]
        # Under another match, more reasons would only make the claim easier to meet.
        if top_k and all(each.match == "exact" for each in sharing.values()):
            counts.insert(0, top_k + 1)
        for count in [n for n in counts if n <= min(checked, default=n)][:_MOST_CUTS]:
            edits = (
                Edit("hypotheses", k, _with_top_k(stated(v), count)) for k, v in sharing.items()
            )
            option = base.option.then(f"top_k {count}", self, edits)
            fewer = count < (top_k or _USUAL_REASONS)
            if trial := search.attempt(
                replace(option, only_shown=option.only_shown or fewer), base
            ):
                yield trial


def _with_top_k(entry: dict[str, Any], count: int) -> dict[str, Any]:
    return {"reference": "mean"} | {k: v for k, v in entry.items() if k != "tau"} | {"top_k": count}
