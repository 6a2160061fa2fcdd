"""Makes each explainer's runs: all at once, or under `runs: auto` in steps called looks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from woe_lib.arrays import Bools, Ints
from woe_lib.audit.cache.series import Series, series_of
from woe_lib.audit.cache.stage import Runner
from woe_lib.audit.cache.tiling import Tile, cover
from woe_lib.audit.data import TrainingData
from woe_lib.audit.hypotheses import Hypotheses
from woe_lib.audit.measurements import AuditInputs
from woe_lib.audit.stages.check_model import CheckedModel
from woe_lib.audit.stages.explain import ExplainTile, forecast_of_work
from woe_lib.audit.stages.extract import JudgeSoFar, row_ranges
from woe_lib.audit.stages.plan import PlannedExplainer
from woe_lib.audit.stages.train import CheckRecipe, CompareRefits, RefitModel
from woe_lib.audit.weighing import Weighing, weighings_of
from woe_lib.checks.check import Check
from woe_lib.checks.refits import untested_by
from woe_lib.errors import located
from woe_lib.explainers.run import plan_series
from woe_lib.models.sources import ModelSource
from woe_lib.spec.audit import Spec
from woe_lib.spec.method import Vary
from woe_lib.stats.looks import RUN_LOOKS
from woe_lib.stats.verdicts import UNDECIDED, Tally

_RUNS_AFTER_A_FAILURE = 50


@dataclass
class RunMaker:
    """Makes an audit's runs, and keeps by explainer those that it has made so far.

    counted: its counted runs, as far as any row has gone.
    counts: each row's own number of them, once rows have begun to stop.
    refits: its refitted models, which are made only as they are needed.
    """

    runner: Runner
    spec: Spec
    inputs: AuditInputs
    first_run: int
    most_refits: int = RUN_LOOKS[-1]
    counted: dict[str, Series] = field(default_factory=dict)
    counts: dict[str, Ints] = field(default_factory=dict)
    refits: dict[str, dict[str, ModelSource]] = field(default_factory=dict)
    by_explainer: dict[str, list[Tile]] = field(default_factory=dict)

    @property
    def tiles(self) -> list[Tile]:
        return [tile for own in self.by_explainer.values() for tile in own]

    def run(
        self,
        planned: list[PlannedExplainer],
        hypotheses: Hypotheses,
        counts: Mapping[str, Ints] | None,
    ) -> dict[str, Weighing]:
        """Makes the runs, and returns how each explainer's are to be weighed.

        `counts` fixes how many runs each row gets under `runs: auto`, in place of the looks.
        """
        for each in planned:
            self.counted[each.name] = next(self._series(each, RUN_LOOKS[0], reference=False))
        weighings = weighings_of(self.spec, planned, hypotheses, self.refit_checks())
        if counts is None:
            self._look_by_look(planned, hypotheses, weighings)
        else:
            self.counts |= {name: own for name, own in counts.items() if weighings[name].sequential}
            for each in planned:
                self._explain([each], int(counts[each.name].max()), weighings)
        return weighings

    def _look_by_look(
        self, going: list[PlannedExplainer], hypotheses: Hypotheses, weighings: dict[str, Weighing]
    ) -> None:
        """Gives more runs to the rows that are undecided, until none is or the looks end."""
        for look, following in zip(RUN_LOOKS, (*RUN_LOOKS[1:], None), strict=True):
            self._explain(going, look, weighings)
            if following is None or not any(weighings[each.name].sequential for each in going):
                return
            undecided = self._undecided(hypotheses, weighings, look)
            going = [each for each in going if undecided[each.name].any()]
            if look >= self.most_refits:
                going = [each for each in going if each.name not in self.refits]
            for name in (each.name for each in going):
                rows = undecided[name]
                self.counts[name] = np.where(rows, following, self.counts.get(name, look))
                self.runner.progress.note(
                    f"{name}: {rows.sum():,} of {len(rows):,} rows undecided after {look} runs."
                )

    def refit_checks(self) -> dict[str, list[Check]]:
        """Returns, for each explainer with refits, how closely they follow the audited model."""
        checks = {}
        for name, series in self.counted.items():
            model, vary = series.planned.model, series.planned.options.vary
            if series.models and model and vary:
                refits = [*series.models.values()]
                with located(f"explainers.{name}."):
                    checks[name] = self.runner.run(CompareRefits(model, refits, vary))
                    # A model that was trained here is refitted by the very recipe that made it.
                    if vary.function or not (vary.files or model.source.options.train):
                        source, function = self._to_refit(model, vary)
                        held = CheckRecipe(model, source, TrainingData(series.data), function)
                        recipe = self.runner.run(held)
                        # Refits of some other model are no test of this one, however they differ.
                        checks[name] = [*recipe, *([] if untested_by(recipe) else checks[name])]
        return checks

    def _explain(
        self, planned: list[PlannedExplainer], look: int, weighings: dict[str, Weighing]
    ) -> None:
        runner, rows = self.runner, self.inputs.data.summary().rows
        work: list[ExplainTile] = []
        for each in planned:
            name, tiles = each.name, []
            had = {tile.cells.folder for tile in self.by_explainer.get(name, ())}
            for series in self._series(each, look, reference=weighings[name].needs_reference):
                if series.role == "counted":
                    self.counted[name] = series
                wanted = np.full(rows, len(series.runs))
                if series.role in ("counted", "fixed"):
                    wanted = self.counts.get(name, wanted)
                covering = cover(series, wanted, runner.cache, runner.claim)
                new = (tile for tile in covering if not (tile.stored and tile.cells.folder in had))
                work += [ExplainTile(tile, series) for tile in new]
                tiles += covering
            self.by_explainer[name] = tiles
        if note := forecast_of_work(work, runner.caller.workers):
            runner.progress.note(note)
        runner.map(work, sizes=[each.tile.size for each in work])

    def _undecided(
        self, hypotheses: Hypotheses, weighings: dict[str, Weighing], look: int
    ) -> dict[str, Bools]:
        """Marks each explainer's rows that are undecided where the result is still open.

        Once an explainer or a twin of it has failed, its other results are open only while they
        can still pass, and only for so many runs.
        """
        data, by_name = self.inputs.data, hypotheses.by_name
        ranges = row_ranges(self.tiles, hypotheses, weighings, data)
        parts = self.runner.map([JudgeSoFar(rows, tiles) for rows, tiles in ranges])
        verdicts = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
        sample = hypotheses.sample_of(data)
        terms = {name: (each.tolerance, sample.level(each)) for name, each in by_name.items()}
        failed = [
            self.spec.explainers[explainer].unvaried
            for (explainer, name), own in verdicts.items()
            if by_name[name].gate and Tally.of(own).status(*terms[name]) == "fail"
        ]
        wanting = {name: np.zeros(data.summary().rows, dtype=np.bool_) for name in weighings}
        for (explainer, name), own in verdicts.items():
            tally = Tally.of(own)
            hopeful = look < _RUNS_AFTER_A_FAILURE and tally.at_best.status(*terms[name]) == "pass"
            lost = self.spec.explainers[explainer].unvaried in failed and not hopeful
            if not tally.supported + tally.failed or not (lost or tally.is_final(*terms[name])):
                wanting[explainer] |= own == UNDECIDED
        return wanting

    def _series(self, planned: PlannedExplainer, look: int, *, reference: bool) -> Iterator[Series]:
        """Yields the explainer's series as far as `look`, with the counted one first."""
        spec = self.spec
        plan = plan_series(
            planned.options,
            spec.seed,
            spec.runs,
            look=look,
            reference=reference,
            first=self.first_run,
        )
        return map(self._with_refits, series_of(planned, self.inputs.data, plan))

    def _with_refits(self, series: Series) -> Series:
        """Returns the series with the model of each run that names one, refitted if need be."""
        planned, seeds = series.planned, {run.model: run.seed for run in series.runs if run.model}
        key = f"explainers.{planned.name}.vary.model: "
        if not (seeds and (vary := planned.options.vary)):
            return series
        if vary.files:
            return replace(series, models={name: self.inputs.models[key + name] for name in seeds})
        known = self.refits.setdefault(planned.name, {})
        new = [name for name in seeds if name not in known]
        assert planned.model is not None
        source, function = self._to_refit(planned.model, vary)
        recipe = (source, TrainingData(series.data), vary.model == "bootstrap")
        stages = [RefitModel(*recipe, seeds[name], function) for name in new]
        with located(key):
            refits = self.runner.map(stages, after=[planned.model, series.data])
        known.update(zip(new, refits, strict=True))
        return replace(series, models={name: known[name] for name in seeds})

    def _to_refit(self, model: CheckedModel, vary: Vary) -> tuple[ModelSource, str | None]:
        """Returns the source to refit, and any function, whose refits no other audit shares."""
        if vary.function is None:
            return model.source, None
        source = model.source.calling_code(self.inputs.folder, self.runner.caller.cache_nonce)
        return source, str(vary.function)
