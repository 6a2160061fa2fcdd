"""Defines the remedy of more `samples`, or of a larger `background` where that is resampled."""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import TYPE_CHECKING

from woe_lib import limits
from woe_lib.checks.result import BudgetForecast, HypothesisResult
from woe_lib.remedies.remedy import TunableRemedy
from woe_lib.remedies.tuning.trial import Key, Option, Trial
from woe_lib.spec.edits import Edit
from woe_lib.spec.lines import stated
from woe_lib.stats.forecast import FACTORS
from woe_lib.stats.selection import ROUNDING

if TYPE_CHECKING:
    from woe_lib.remedies.tuning.search import Search

LOWER = (1 / 2, 1 / 4, 1 / 8)
HIGHER = (2, 4, 8, 16)
_FEWEST_SAMPLES = 100


class LargerBudget(TunableRemedy):
    """Spends more on each explanation, which reduces its noise."""

    obstacles = ("sampling_noise", "background")

    def advice(self, result: HypothesisResult) -> str:
        if result.cause == "background":
            can_grow = getattr(result.options, "background", 0) < limits.BACKGROUND_ROWS
            first = "Raise `background`, or turn" if can_grow else "Turn"
            return f"{first} off `resample_background`."
        if (needed := result.summary.samples_needed) is None:
            return ""
        enough = 1 - result.hypothesis.tolerance - ROUNDING
        larger = (each for factor, each in result.forecast.items() if factor > 1)
        passing = next((each.samples for each in larger if each.supported >= enough), None)
        if result.most_samples is not None and (passing or needed) > result.most_samples:
            return (
                "Mending that is forecast to take more samples than the limit of "
                f"{result.most_samples:,}. Give fewer reasons, or group the features that "
                "`woe sql swapped_reasons` lists."
            )
        if passing:
            return (
                f"More samples reduce the noise: `samples: {passing}` is the least that is "
                "forecast to pass."
            )
        return (
            f"`samples: {needed}` is forecast to mend those rows, but no budget up to "
            f"{FACTORS[-1]} times this one is forecast to pass."
        )

    def trials(self, search: "Search", base: Trial) -> Iterator[Trial]:
        """Starts at the first budget that is forecast to pass, and goes on while one could."""
        factors = self.promising(search, base)
        for factor, trial in zip(factors, self.ladder(search, base, factors), strict=False):
            yield trial
            if not all(
                within_reach(each, factors[-1] / factor) for each in trial.short(search.wanted)
            ):
                return

    def promising(self, search: "Search", base: Trial) -> list[int]:
        """Returns the multiples of the budget that could pass within the time limit."""
        return [*takewhile(lambda f: not search.too_slow(base, f), self._hopeful(search, base))]

    def ladder(self, search: "Search", base: Trial, factors: Iterable[float]) -> Iterator[Trial]:
        """Tries each multiple of the budget in turn, until one would be refused."""
        for factor in factors:
            option = self._scaled(search, base, factor)
            if option is None or (trial := search.attempt(option)) is None:
                return
            yield trial

    def to_forecast(self, search: "Search", base: Trial) -> tuple[Option, int] | None:
        """Returns the first multiple that could pass, or else the largest that is accepted."""
        accepted = [factor for factor in HIGHER if self._scaled(search, base, factor)]
        for factor in self._hopeful(search, base)[:1] or accepted[-1:]:
            if option := self._scaled(search, base, factor):
                return option, factor
        return None

    def _hopeful(self, search: "Search", base: Trial) -> list[int]:
        short = base.short(search.wanted)
        accepted = (factor for factor in HIGHER if self._scaled(search, base, factor))
        return [f for f in accepted if all(within_reach(each, f) for each in short)]

    def _scaled(self, search: "Search", base: Trial, factor: float) -> Option | None:
        """Returns `factor` times the budget, if there is a budget and that would be accepted."""
        family, keys = search.family, search.wanted
        sizes = {key: round(size * factor) for key, size in budget_of(base, family, keys).items()}
        bounds = {
            "samples": (_FEWEST_SAMPLES if factor < 1 else 0, base.results[keys[0]].most_samples),
            "background": (1, limits.BACKGROUND_ROWS),
        }
        if not sizes or any(
            not bounds[key][0] <= size <= (bounds[key][1] or size) for key, size in sizes.items()
        ):
            return None
        label = ", ".join(f"{key} {size:,}" for key, size in sizes.items())
        edits = (Edit("explainers", e, stated(base.spec.explainers[e]) | sizes) for e in family)
        return base.option.then(label, self, edits)


def budget_of(trial: Trial, family: list[str], keys: list[Key]) -> dict[str, int]:
    """Returns the options that reduce this explainer's noise, and their sizes."""
    planned = trial.measured.series[family[0]].planned
    summaries = [trial.results[key].summary for key in keys]
    samples = {"samples": planned.plan.samples} if planned.plan.samples else {}
    background = getattr(planned.options, "background", None)
    if background and getattr(planned.options, "resample_background", False):
        noisy = any(s.causes["sampling_noise"] > s.causes["background"] for s in summaries)
        return {"background": background} | (samples if noisy else {})
    return {} if any(0 < s.rows == s.deterministic for s in summaries) else samples


def most_supported(result: HypothesisResult) -> int:
    """Returns how many rows the largest budget could support. None mends what a `vary` causes."""
    mended = ["sampling_noise", "background"]
    if _resamples(result):
        # Such a tie is only too close to call at this size of background.
        mended.append("near_tie")
    return result.summary.verdicts["supported"] + sum(result.summary.causes[c] for c in mended)


def forecast_at(result: HypothesisResult, factor: float) -> BudgetForecast | None:
    """Returns the forecast for `factor` times the samples. A resampled background has none."""
    return None if _resamples(result) else result.forecast.get(factor)


def within_reach(result: HypothesisResult, factor: float) -> bool:
    """Returns whether `factor` times the budget could bring a pass."""
    forecast = forecast_at(result, factor)
    supported = forecast.supported if forecast else most_supported(result) / result.summary.rows
    return bool(round(1 - supported, 9) <= result.hypothesis.tolerance)


def _resamples(result: HypothesisResult) -> bool:
    return bool(getattr(result.options, "resample_background", False))
