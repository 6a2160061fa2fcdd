"""Runs a candidate spec through an audit's stages, for the search of `woe tune`."""

from dataclasses import replace
from pathlib import Path

from woe_lib.audit.cache.stage import Runner
from woe_lib.audit.hypotheses import check_explainers
from woe_lib.audit.measure import checked_model, measure, plan_explainers, read_inputs, weigh_tiles
from woe_lib.audit.measurements import AuditInputs, Measurements
from woe_lib.audit.stages.plan import PlannedExplainer
from woe_lib.audit.stages.sample import TakeRows
from woe_lib.checks.result import HypothesisResult
from woe_lib.hashing import digest
from woe_lib.progress import Progress
from woe_lib.remedies.budget import HIGHER
from woe_lib.remedies.gather import results_of
from woe_lib.remedies.tuning.timing import TimeDecision, duration, pass_seconds
from woe_lib.remedies.tuning.trial import Key, Option, Trial
from woe_lib.remedies.tuning.variants import narrowed, restated
from woe_lib.spec.audit import Spec
from woe_lib.spec.method import MethodOptions
from woe_lib.stats.looks import ROW_LOOKS, RUN_LOOKS

# The seconds that checking, weighing and timing some ten options take.
_BESIDES_SECONDS = 10
# An option that needs more refits or rows than these is too near the limit to be worth the wait.
BRIEF_REFITS, _BRIEF_ROWS = RUN_LOOKS[2], ROW_LOOKS[2]


class TrialRunner:
    """Makes trials. The user's files are read once for each grouping and model that is run.

    `stages` runs the stages, which show no progress of their own. Notes go to `progress`.
    """

    def __init__(self, runner: Runner, progress: Progress, folder: Path) -> None:
        self.stages, self._folder, self.note = runner, folder, progress.note
        self._read: dict[str, AuditInputs] = {}

    def inputs(self, spec: Spec) -> AuditInputs:
        """Returns the cached copies of the spec's data and models."""
        if (key := digest(repr(spec.data), repr(spec.model))) not in self._read:
            self._read[key] = read_inputs(self.stages, spec, self._folder)
        return self._read[key]

    def say_how_long(self, spec: Spec) -> None:
        """Notes how long one pass over the rows should take, and the whole search."""
        runner, inputs = self.stages, self.inputs(spec)
        more = ""
        if spec.rows == "auto" and inputs.data.summary().rows > ROW_LOOKS[0]:
            inputs = replace(inputs, data=runner.run(TakeRows(inputs.data, ROW_LOOKS[0])))
            more = " `rows: auto` may take more rows, and time in proportion."
        rows, model = inputs.data.summary().rows, checked_model(runner, spec, inputs, "model")
        planned = plan_explainers(runner, spec, inputs, model)
        work = sum(pass_seconds(spec, each, rows) for each in planned)
        once = max(1, work / runner.caller.workers)
        usual, most = (_BESIDES_SECONDS + n * once for n in (3, 1 + sum(HIGHER) + HIGHER[-1]))
        self.note(
            f"Explaining {rows:,} rows takes about {duration(once)}, unless an audit has done it. "
            f"Tuning takes about {duration(usual)}, or up to {duration(most)} if larger budgets "
            f"must be run.{more}"
        )

    def run(
        self,
        option: Option,
        spec: Spec,
        *,
        only: list[str] | None = None,
        new_seeds: bool = False,
        most_refits: int | None = None,
    ) -> Trial:
        """Measures a spec as an audit would, or on seeds that no audit of it uses.

        `only` names the explainers that are wanted. `most_refits` ends `runs: auto` early for
        refits and, with `only`, `rows: auto` too. What passes then would pass without it.
        """
        inputs, runs = self.inputs(spec), RUN_LOOKS[-1] if spec.runs == "auto" else spec.runs
        if (
            most_refits
            and only
            and spec.rows == "auto"
            and inputs.data.summary().rows > _BRIEF_ROWS
        ):
            inputs = replace(inputs, data=self.stages.run(TakeRows(inputs.data, _BRIEF_ROWS)))
        wanted, first = narrowed(spec, only) if only else spec, runs if new_seeds else 0
        measured = measure(self.stages, wanted, inputs, first, most_refits or RUN_LOOKS[-1])
        return Trial(option, spec, measured, self._results(measured), reweighed=False)

    def reweigh(self, option: Option, spec: Spec, base: Trial) -> Trial:
        """Weighs the runs of `base` under other groups or cuts, and explains nothing again."""
        stored, data = base.measured, base.measured.data
        hypotheses, planned = restated(spec, data), [s.planned for s in stored.series.values()]
        check_explainers(hypotheses, planned, spec.output)
        extracted, totals = weigh_tiles(
            self.stages, stored.tiles, planned, hypotheses, stored.weighings, data, stored.whole
        )
        measured = replace(stored, hypotheses=hypotheses, extracted=extracted, totals=totals)
        return Trial(option, spec, measured, base.results | self._results(measured), reweighed=True)

    def seconds(self, planned: PlannedExplainer, options: MethodOptions) -> float:
        """Returns how long one decision takes to explain, with these options."""
        assert planned.setup is not None
        setup, nonce = replace(planned.setup, options=options), self.stages.caller.cache_nonce
        return self.stages.run(TimeDecision(planned.name, setup, planned.plan.engine, nonce))

    def _results(self, measured: Measurements) -> dict[Key, HypothesisResult]:
        results = results_of(self.stages, measured)
        return {key: result for key, result in results.items() if result.hypothesis.gate}
