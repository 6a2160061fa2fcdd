"""Trying the options in order of preference, until one passes on fresh seeds too."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Protocol

from woe_lib.audit.measurements import Measured
from woe_lib.audit.stages.aggregate import Totals
from woe_lib.audit.stages.plan import Planned
from woe_lib.errors import InputError
from woe_lib.remedies import catalog as options
from woe_lib.remedies.tuning.trial import Key, Option, Trial
from woe_lib.remedies.tuning.variants import narrowed
from woe_lib.spec.audit import Spec
from woe_lib.spec.edits import pasted

LOWER = (1 / 2, 1 / 4, 1 / 8)
HIGHER = (2, 4, 8, 16)
_MOST_JOINS = 3


class Bench(Protocol):
    """What does the work."""

    def run(self, spec: Spec, *, fresh: bool = False) -> tuple[Measured, Totals]:
        """As an audit would, or on seeds that no audit of this spec uses."""

    def reweigh(self, spec: Spec, stored: Measured) -> tuple[Measured, Totals]:
        """Under other groups or cuts, with nothing explained again."""

    def seconds(self, planned: Planned) -> float:
        """For one decision."""

    def note(self, text: str) -> None: ...


@dataclass(frozen=True)
class Forecast:
    """A budget that was not run: `factor` times that of `base`."""

    option: Option
    base: Trial
    factor: float


@dataclass
class Search:
    """For one family of explainers.

    limit: the most seconds that a decision may take.
    trials, refused: by the option's label, in the order tried.
    rejected: by label, why an option that passed was not chosen.
    wanted: the results that the choice must pass. The others are out of any option's reach.
    """

    bench: Bench
    today: Trial
    family: list[str]
    limit: float | None
    trials: dict[str, Trial] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)
    rejected: dict[str, str] = field(default_factory=dict)
    forecast: Forecast | None = None
    wanted: list[Key] = field(default_factory=list)
    chosen: Trial | None = None
    _seconds: dict[str, float] = field(default_factory=dict)

    @property
    def keys(self) -> list[Key]:
        """The family's results that count and were tested."""
        results = self.today.results
        own = (key for name in self.family for key in results if key[0] == name)
        return [key for key in own if results[key].summary.status != "skipped"]

    def decide(self) -> None:
        self.trials[self.today.option.label] = self.today
        for aim in self._aims():
            self.wanted = aim
            if chosen := next(filter(None, map(self._confirmed, self._candidates())), None):
                self.chosen = chosen
                break
        self._complete_the_table()

    def seconds(self, trial: Trial, factor: float = 1) -> float:
        """For one decision at `factor` times the trial's budget, which need not have been run."""
        planned = trial.measured.series[self.family[0]].planned
        sizes = options.budget_of(trial, self.family, self.wanted) if factor != 1 else {}
        own = planned.options.model_copy(update={k: round(v * factor) for k, v in sizes.items()})
        if (key := repr(own)) not in self._seconds:
            assert planned.method is not None
            method = replace(planned.method, options=own)
            self._seconds[key] = self.bench.seconds(replace(planned, options=own, method=method))
        return self._seconds[key]

    def too_slow(self, trial: Trial, factor: float = 1) -> bool:
        return self.limit is not None and self.seconds(trial, factor) > self.limit

    def _aims(self) -> Iterator[list[Key]]:
        """All that can be mended, and failing that, what does not depend on a nudge or a refit."""
        results = self.today.results
        # To shop for a method or a cut that hides a prohibited or a wrong reason is no cure.
        aim = [
            key
            for key in self.keys
            if results[key].hypothesis.about_variation
            or not (results[key].short and results[key].cause == "different_answer")
        ]
        unvaried = [key for key in aim if not self.today.spec.explainers[key[0]].vary]
        yield from filter(None, [aim, unvaried] if unvaried != aim else [aim])

    def _candidates(self) -> Iterator[Trial]:
        """Those that change least of what the reasons mean come first."""
        today = self.today
        if today.passes(self.keys):
            lower = [*takewhile(self._passes, self._ladder(today, LOWER))]
            yield from reversed(lower)
        yield today
        exact = self._exact()
        yield from (each for each in exact if "exact" in each.option.kinds)
        yield from self._higher(today)
        yield from (each for each in exact if "method" in each.option.kinds)
        bases = [today, *exact]
        for base in bases:
            yield from self._regroupings(base)
        for base in bases:
            yield from self._cuts(base)
        # Budgets are slow to try, so only the grouping and the cut that need least get them.
        for tried in (self._regroupings(today), self._cuts(today)):
            if hopeful := [base for base in tried if self._reach(base)]:
                yield from self._higher(min(hopeful, key=self._reach))

    def _complete_the_table(self) -> None:
        """Add the options that cost little to weigh, and a forecast if no larger budget was run."""
        today, self.wanted = self.today, self.wanted or self.keys
        if not today.short(self.wanted):
            if options.budget_of(today, self.family, self.keys):
                self._exact()
            return
        self._exact()
        for tried in (self._regroupings(today), self._cuts(today)):
            next(filter(self._passes, tried), None)
        if not any(each.option.kinds == {"budget"} for each in self.trials.values()):
            possible = self._accepted(today)
            for factor in [f for f in possible if self._within_reach(today, f)][:1] or possible[
                -1:
            ]:
                option = options.scaled(today, self.family, self.wanted, factor)
                self.forecast = Forecast(option, today, factor) if option else None

    def _exact(self) -> list[Trial]:
        found = map(self._try, options.exact_methods(self.today, self.family, self.keys))
        return sorted(filter(None, found), key=lambda each: "exact" not in each.option.kinds)

    def _higher(self, base: Trial) -> Iterator[Trial]:
        """From the first budget that is forecast to pass, for as long as a larger one could."""
        reach = self._reach(base)
        for factor, trial in zip(reach, self._ladder(base, reach), strict=False):
            yield trial
            if not self._within_reach(trial, reach[-1] / factor):
                return

    def _reach(self, base: Trial) -> list[int]:
        """The multiples of its budget that could pass within the time limit."""
        hopeful = (f for f in self._accepted(base) if self._within_reach(base, f))
        return [*takewhile(lambda factor: not self.too_slow(base, factor), hopeful)]

    def _accepted(self, base: Trial) -> list[int]:
        return [f for f in HIGHER if options.scaled(base, self.family, self.wanted, f)]

    def _within_reach(self, trial: Trial, factor: float) -> bool:
        return all(each.within_reach(factor) for each in trial.short(self.wanted))

    def _ladder(self, base: Trial, factors: list[int] | tuple[float, ...]) -> Iterator[Trial]:
        for factor in factors:
            option = options.scaled(base, self.family, self.wanted, factor)
            if option is None or (trial := self._try(option)) is None:
                return
            yield trial

    def _regroupings(self, base: Trial) -> Iterator[Trial]:
        """The finding's group, and then the next finding's, for as long as that helps."""
        last = base
        for _ in range(_MOST_JOINS):
            option = options.regrouped(base, last, self.wanted)
            if option is None or (trial := self._try(option, base)) is None:
                return
            yield trial
            if trial.supported(self.wanted) <= last.supported(self.wanted):
                return
            last = trial

    def _cuts(self, base: Trial) -> Iterator[Trial]:
        return filter(None, (self._try(each, base) for each in options.cuts(base, self.wanted)))

    def _try(self, option: Option, stored: Trial | None = None) -> Trial | None:
        """None if the spec would be refused with those lines in it."""
        label = option.label
        if label not in self.trials and label not in self.refused:
            self.bench.note(f"{self.family[0]}: trying {label}")
            try:
                spec = pasted(self.today.spec, option.edits)
                found = (
                    self.bench.reweigh(spec, stored.measured) if stored else self.bench.run(spec)
                )
                self.trials[label] = Trial.of(option, spec, found, stored)
            except InputError as refusal:
                self.refused[label] = str(refusal)
        return self.trials.get(label)

    def _passes(self, trial: Trial) -> bool:
        return trial.passes(self.wanted)

    def _confirmed(self, trial: Trial) -> Trial | None:
        """The trial as an audit would run it, if nothing speaks against it."""
        label = trial.option.label
        if not self._passes(trial):
            return None
        if trial.reweighed and not self.too_slow(trial):
            trial = self.trials[label] = Trial.of(
                trial.option, trial.spec, self.bench.run(trial.spec)
            )
            if not self._passes(trial):
                return None
        if objection := self._objection(trial):
            self.rejected[label] = objection
            return None
        self.rejected.pop(label, None)
        return trial

    def _objection(self, trial: Trial) -> str | None:
        if self.too_slow(trial):
            return "is over the time limit"
        passed = [key for key in self.today.results if self.today.passes([key])]
        for harmed in trial.short(passed):
            return (
                f'makes "{harmed.setting.hypothesis}" fall short for "{harmed.setting.explainer}"'
            )
        # The search picked it for its luck on the spec's seeds as well as for its merit.
        self.bench.note(f"{self.family[0]}: confirming {trial.option.label} on fresh seeds")
        spec = narrowed(trial.spec, [*dict.fromkeys(name for name, _ in self.wanted)])
        again = Trial.of(trial.option, spec, self.bench.run(spec, fresh=True))
        return None if self._passes(again) else "falls short on fresh seeds"
