"""Tries the options in order of preference, until one also passes on fresh seeds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile

from woe_lib.errors import InputError
from woe_lib.remedies.budget import LOWER, LargerBudget, budget_of
from woe_lib.remedies.catalog import REMEDIES
from woe_lib.remedies.exact import ExactForm
from woe_lib.remedies.remedy import TunableRemedy
from woe_lib.remedies.tuning.trial import Key, Option, Trial
from woe_lib.remedies.tuning.trial_runner import BRIEF_REFITS, TrialRunner
from woe_lib.spec.edits import pasted

_TUNABLE = [remedy for remedy in REMEDIES if isinstance(remedy, TunableRemedy)]
_EXACT = [remedy for remedy in _TUNABLE if isinstance(remedy, ExactForm)]
_REWEIGHING = [remedy for remedy in _TUNABLE if remedy.reweighs]
_BUDGET = next(remedy for remedy in _TUNABLE if isinstance(remedy, LargerBudget))


@dataclass(frozen=True)
class UnrunBudget:
    """A budget that was not run: `factor` times that of `base`."""

    option: Option
    base: Trial
    factor: float


@dataclass
class Search:
    """The search for one family of explainers, which differ only in `vary`.

    limit: the most seconds that a decision may take.
    trials, refused: by the option's label, in the order tried.
    rejected: by label, why an option that passed was not chosen.
    wanted: the results that the choice must pass. The others are out of any option's reach.
    """

    runner: TrialRunner
    today: Trial
    family: list[str]
    limit: float | None
    trials: dict[str, Trial] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)
    rejected: dict[str, str] = field(default_factory=dict)
    forecast: UnrunBudget | None = None
    wanted: list[Key] = field(default_factory=list)
    chosen: Trial | None = None
    _seconds: dict[str, float] = field(default_factory=dict)

    @property
    def keys(self) -> list[Key]:
        """The keys of the family's results that count towards the verdict and were tested."""
        results = self.today.results
        own = (key for name in self.family for key in results if key[0] == name)
        return [key for key in own if results[key].summary.status != "skipped"]

    @property
    def most_refits(self) -> int | None:
        """Where refits are what falls short, today's number of them. An option gets no more."""
        short = (each for each in self.today.short(self.keys) if each.cause == "model")
        return max((each.summary.runs for each in short), default=None)

    def decide(self) -> None:
        """Runs the search, and sets `chosen` to the first option that is confirmed, if any is."""
        self.trials[self.today.option.label] = self.today
        for aim in self._aims():
            self.wanted = aim
            if chosen := next(filter(None, map(self._confirmed, self._candidates())), None):
                self.chosen = chosen
                break
        self._complete_the_table()

    def attempt(self, option: Option, base: Trial | None = None) -> Trial | None:
        """Tries an option once, on the runs of `base` if given. None means that it was refused."""
        label = option.label
        if label not in self.trials and label not in self.refused:
            self.runner.note(f"{self.family[0]}: trying {label}")
            try:
                spec, runner = pasted(self.today.spec, option.edits), self.runner
                trial = (
                    runner.reweigh(option, spec, base)
                    if base
                    else runner.run(option, spec, most_refits=self.most_refits)
                )
                self.trials[label] = trial
            except InputError as refusal:
                self.refused[label] = str(refusal)
        return self.trials.get(label)

    def seconds(self, trial: Trial, factor: float = 1) -> float:
        """Returns the time to explain one decision at `factor` times the trial's budget."""
        planned = trial.measured.series[self.family[0]].planned
        sizes = budget_of(trial, self.family, self.wanted) if factor != 1 else {}
        own = planned.options.model_copy(update={k: round(v * factor) for k, v in sizes.items()})
        if (key := repr(own)) not in self._seconds:
            self._seconds[key] = self.runner.seconds(planned, own)
        return self._seconds[key]

    def too_slow(self, trial: Trial, factor: float = 1) -> bool:
        """Returns whether `factor` times the trial's budget would exceed the time limit."""
        return self.limit is not None and self.seconds(trial, factor) > self.limit

    def _aims(self) -> Iterator[list[Key]]:
        """Yields the sets of results to aim for: all that are curable, then the unvaried ones."""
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
        """Yields smaller budgets if today's passes, then today's, then each remedy's."""
        today = self.today
        if today.passes(self.keys):
            yield from reversed([*takewhile(self._passes, _BUDGET.ladder(self, today, LOWER))])
        yield today
        for remedy in _TUNABLE:
            for base in [today, *self._exact_trials()] if remedy.reweighs else [today]:
                yield from remedy.trials(self, base)
        # Budgets are slow to try, so only the grouping and the cut that need least get them.
        for remedy in _REWEIGHING:
            if hopeful := [
                b
                for b in remedy.trials(self, today)
                if not b.option.only_shown and _BUDGET.promising(self, b)
            ]:
                yield from _BUDGET.trials(self, min(hopeful, key=partial(_BUDGET.promising, self)))

    def _complete_the_table(self) -> None:
        """Adds the options that cost little to weigh, and forecasts a budget if none was run."""
        today, self.wanted = self.today, self.wanted or self.keys
        short = today.short(self.wanted)
        if short or budget_of(today, self.family, self.keys):
            self._exact_trials()
        if not short:
            return
        for remedy in _REWEIGHING:
            next(filter(self._passes, remedy.trials(self, today)), None)
        was_run = any(each.option.remedies == (_BUDGET,) for each in self.trials.values())
        if not was_run and (found := _BUDGET.to_forecast(self, today)):
            self.forecast = UnrunBudget(found[0], today, found[1])

    def _exact_trials(self) -> list[Trial]:
        return [trial for remedy in _EXACT for trial in remedy.trials(self, self.today)]

    def _passes(self, trial: Trial) -> bool:
        return trial.passes(self.wanted)

    def _confirmed(self, trial: Trial) -> Trial | None:
        """Returns the trial as an audit would run it, or None if it fails or is rejected."""
        label = trial.option.label
        if not self._passes(trial):
            return None
        if trial.option.only_shown:
            self.rejected[label] = "passes, with fewer reasons"
            return None
        if trial.reweighed and not self.too_slow(trial):
            trial = self.trials[label] = self.runner.run(
                trial.option, trial.spec, most_refits=self.most_refits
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
            return f'makes "{harmed.name}" fall short for "{harmed.explainer}"'
        # The search picked it for its luck on the spec's seeds as well as for its merit.
        self.runner.note(f"{self.family[0]}: confirming {trial.option.label} on fresh seeds")
        only = [*dict.fromkeys(name for name, _ in self.wanted)]
        most = self.most_refits and max(self.most_refits, BRIEF_REFITS)
        again = self.runner.run(
            trial.option, trial.spec, only=only, new_seeds=True, most_refits=most
        )
        return None if self._passes(again) else "falls short on fresh seeds"
