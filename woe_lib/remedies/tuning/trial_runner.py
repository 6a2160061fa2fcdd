"""The stages of an audit, as the search of `woe tune` calls for them."""

from dataclasses import replace
from pathlib import Path

from woe_lib.audit.hypotheses import check_explainers
from woe_lib.audit.measure import examined, measure, plans, read_inputs
from woe_lib.audit.measurements import Inputs, Measured
from woe_lib.audit.stages.aggregate import Totals
from woe_lib.audit.stages.extract import row_ranges
from woe_lib.audit.stages.plan import Planned
from woe_lib.remedies.tuning.decision import duration
from woe_lib.remedies.tuning.search import HIGHER
from woe_lib.remedies.tuning.timing import pass_seconds
from woe_lib.remedies.tuning.variants import restated
from woe_lib.spec.audit import Spec
from woe_lib.stats.looks import ROW_LOOKS, RUN_LOOKS
from woe_lib.store.files import digest
from woe_lib.tasks.aggregate import aggregate
from woe_lib.tasks.execution.session import Session
from woe_lib.tasks.extract import extract
from woe_lib.tasks.tune import time_decision
from woe_lib.tasks.validate import sample

# For checking, weighing and timing some ten options.
_BESIDES_SECONDS = 10


class SessionBench:
    """The user's files are read once for each grouping that is run."""

    def __init__(self, session: Session, folder: Path) -> None:
        self._session, self._folder, self._progress = session.silent(), folder, session.progress
        self._read: dict[str, Inputs] = {}

    def say_how_long(self, spec: Spec) -> None:
        session, inputs = self._session, self._inputs(spec)
        more = spec.rows == "auto" and inputs.data.summary().rows > ROW_LOOKS[0]
        if more:
            inputs = replace(inputs, data=session.run(sample, inputs.data, ROW_LOOKS[0]))
        rows = inputs.data.summary().rows
        planned = plans(session, spec, inputs, examined(session, spec, inputs, "model"), 0)
        work = sum(pass_seconds(spec, each, rows) for each in planned)
        once = max(1, work / session.pool.workers)
        usual, most = (_BESIDES_SECONDS + n * once for n in (3, 1 + sum(HIGHER) + HIGHER[-1]))
        self.note(
            f"Explaining {rows:,} rows takes about {duration(once)}, unless an audit has done it. "
            f"Tuning takes about {duration(usual)}, or up to "
            f"{duration(most)} if larger budgets must be run."
            + " `rows: auto` may take more rows, and time in proportion."
            * more
        )

    def run(self, spec: Spec, *, fresh: bool = False) -> tuple[Measured, Totals]:
        runs = RUN_LOOKS[-1] if spec.runs == "auto" else spec.runs
        return measure(self._session, spec, self._inputs(spec), first_run=runs * fresh)

    def reweigh(self, spec: Spec, stored: Measured) -> tuple[Measured, Totals]:
        session, data, weighings = self._session, stored.data, stored.extracted[0].weighings
        hypotheses, planned = restated(spec, data), [s.planned for s in stored.series.values()]
        check_explainers(hypotheses, planned, spec.output)
        extracted = session.map(extract, [*row_ranges(stored.tiles, hypotheses, weighings, data)])
        totals = session.run(aggregate, extracted, planned, hypotheses, data)
        return replace(stored, hypotheses=hypotheses, extracted=extracted), totals

    def seconds(self, planned: Planned) -> float:
        return self._session.run(time_decision, planned)

    def note(self, text: str) -> None:
        self._progress.note(text)

    def _inputs(self, spec: Spec) -> Inputs:
        if (key := digest(spec.data.groups)) not in self._read:
            self._read[key] = read_inputs(self._session, spec, self._folder)
        return self._read[key]
