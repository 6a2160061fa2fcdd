"""Tries steadier settings of the model, and picks the best that passes on fresh refits too."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from woe_lib.audit.data import TrainingData
from woe_lib.errors import InputError
from woe_lib.models.sources import ModelSource
from woe_lib.models.steadier import Step, steadier_steps
from woe_lib.remedies.challenger.fitting import DescribeLearner, FitSteadier
from woe_lib.remedies.challenger.held_out import CompareModels, Comparison, Standing
from woe_lib.remedies.challenger.spec import challenger_spec, levels_in
from woe_lib.remedies.tuning.trial import Key, Option, Trial
from woe_lib.remedies.tuning.trial_runner import BRIEF_REFITS, TrialRunner
from woe_lib.spec.audit import Spec


@dataclass(frozen=True)
class Candidate:
    """A steadier model, with the contents of its spec, and its results under refits.

    file: the fitted model in the cache, or None where its spec trains it.
    """

    step: Step
    file: Path | None
    contents: dict[str, Any]
    standing: Standing
    trial: Trial


@dataclass
class ModelSearch:
    """The search for a model under which the results `keys` of `today` pass.

    kind: the name of the learner's class.
    refused: by label, why some settings could not be tried.
    rejected: by label, why a candidate that passed was not chosen.
    whole: the chosen one's results under every explainer, and not only under refits.
    """

    runner: TrialRunner
    today: Trial
    keys: list[Key]
    kind: str = ""
    comparison: Comparison | None = None
    candidates: list[Candidate] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)
    rejected: dict[str, str] = field(default_factory=dict)
    chosen: Candidate | None = None
    whole: Trial | None = None

    def decide(self) -> None:
        """Tries each candidate, and confirms those that pass from the best held-out score down."""
        if not (fitted := self._fitted()):
            return
        spec, model = self.today.spec, self.today.measured.model
        inputs = self.runner.inputs(spec)
        assert model and inputs.table and spec.data.target
        models = [(step.settings, source) for step, source in fitted]
        stage = CompareModels(
            model,
            models,
            inputs.data,
            inputs.table,
            spec.data.target,
            spec.output,
            levels_in(spec),
            spec.data.audit is not None,
        )
        self.comparison = self.runner.stages.run(stage)
        for (step, source), standing in zip(fitted, self.comparison.standings[1:], strict=True):
            try:
                self.candidates.append(self._tried(step, source, standing))
            except InputError as refusal:
                self.refused[step.label] = str(refusal)
        passing = [each for each in self.candidates if each.trial.passes(self.keys)]
        passing.sort(key=lambda each: -np.nan_to_num(each.standing.score))
        self.chosen = next(filter(self._confirmed, passing), None)

    @property
    def _explainers(self) -> list[str]:
        return [*dict.fromkeys(name for name, _ in self.keys)]

    def _fitted(self) -> list[tuple[Step, ModelSource]]:
        model, run = self.today.measured.model, self.runner.stages.run
        assert model is not None
        training, fitted = TrainingData(self.today.measured.data), []
        learner, rows = run(DescribeLearner(model.source, training))
        self.kind = learner.kind
        if steps := steadier_steps(learner, rows):
            self.runner.note(f"Fitting and scoring {len(steps)} steadier models.")
        for step in steps:
            try:
                fitted.append((step, run(FitSteadier(model.source, training, step.settings))))
            except InputError as refusal:
                self.refused[step.label] = str(refusal)
        return fitted

    def _tried(self, step: Step, source: ModelSource, standing: Standing) -> Candidate:
        self.runner.note(f"model: trying {step.label}")
        file = None if source.options.train else source.file
        path = str(file.absolute()) if file else ""
        contents = challenger_spec(self.today.spec, step.settings, path, dict(standing.moved))
        spec = Spec.parse(contents, "the spec")
        ours, todays = (
            self.runner.inputs(own).data.frame("rows") for own in (spec, self.today.spec)
        )
        if [*ours.columns] != [*todays.columns]:
            raise InputError("its file would not record which columns it takes, and in what order.")
        trial = self.runner.run(
            Option(step.label), spec, only=self._explainers, most_refits=BRIEF_REFITS
        )
        return Candidate(step, file, contents, standing, trial)

    def _confirmed(self, candidate: Candidate) -> bool:
        label, option, spec = candidate.step.label, candidate.trial.option, candidate.trial.spec
        self.runner.note(f"model: confirming {label} on fresh refits")
        try:
            whole = self.runner.run(option, spec, most_refits=BRIEF_REFITS)
        except InputError as refusal:
            self.rejected[label], self.refused[label] = "cannot be audited", str(refusal)
            return False
        shared = self.today.results.keys() & whole.results.keys()
        for harmed in whole.short(key for key in sorted(shared) if self.today.passes([key])):
            self.rejected[label] = f'makes "{harmed.name}" fall short for "{harmed.explainer}"'
            return False
        again = self.runner.run(
            option, spec, only=self._explainers, new_seeds=True, most_refits=BRIEF_REFITS
        )
        if not again.passes(self.keys):
            self.rejected[label] = "falls short on fresh refits"
            return False
        self.whole = whole
        return True
