"""Runs the deletion test on a sample of an audit's rows, for each explainer."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from woe_lib.analyses.deletion.effects import deletion, scores_without
from woe_lib.analyses.deletion.findings import NoDeletion, Obstacle, ReasonsMatter
from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.audit.analysis import AnalysisResult, RunningAudit
from woe_lib.audit.cache.stage import CachedStage, Runner
from woe_lib.audit.data import Data
from woe_lib.audit.stages.check_model import CheckedModel
from woe_lib.audit.stages.extract import ExtractedSets, files_of
from woe_lib.audit.stages.plan import PlannedExplainer
from woe_lib.checks.catalog import read_checks, write_checks
from woe_lib.checks.check import Check, findings_of
from woe_lib.explainers.approved import approved_rows
from woe_lib.explainers.base import Problem
from woe_lib.hypotheses.groups import Grouping
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.store.schemas import Line, lines_of, matrix_of, read_table, write_lines

# This many rows are tested, whatever else the spec asks for.
SAMPLE_ROWS = 50
# Where not every other set can be tried, a greedy search finds the best one for the first rows.
# It calls the model for each feature and each place, so a very wide model does without it.
_GREEDY_ROWS, _MOST_GREEDY_SETS = 10, 5000
_BACKGROUND_ROWS, _MOST_BACKGROUND_ROWS = 24, 50
# An effect this small beside the others of its test is rounding error.
_ROUNDING = 1e-6


def run(runner: Runner, audit: RunningAudit) -> list[AnalysisResult]:
    """Tests each explainer that has a hypothesis, or says why it cannot be tested."""
    measured, stages, skipped = audit.measured, [], []
    for name, series in measured.series.items():
        planned, hypotheses = series.planned, measured.hypotheses
        if not (measured.model and hypotheses.of(name)):
            continue
        if obstacle := _obstacle(planned):
            skipped.append(AnalysisResult(NoDeletion(name, obstacle).findings()))
        else:
            rest = (hypotheses.of(name), hypotheses.grouping, measured.data, measured.extracted)
            stages.append(DeleteReasons(planned, *rest))
    return [*runner.map(stages, after=[measured.totals]), *skipped]


@dataclass(frozen=True)
class DeleteReasons(CachedStage[AnalysisResult]):
    """Takes away each sampled row's reasons, and compares the effect with that of other sets.

    `grouping` is the data's, by which the contributions are stored.
    """

    name = "deletion"
    title = "Testing the reasons"
    version = 3

    planned: PlannedExplainer
    hypotheses: dict[str, Hypothesis]
    grouping: Grouping
    data: Data
    extracted: list[ExtractedSets]

    @property
    def label(self) -> str:
        return f"delete the reasons of {self.planned.name}"

    def compute(self, folder: Path) -> None:
        lines: list[Line] = []
        checks: list[Check] = []
        for names in _by_cut(self.hypotheses):
            tested = self._test(names[0])
            for name in names if len(tested) else ():
                own = tested.assign(reverses=self._reverses(name, tested.index.to_numpy()))
                lines += own.assign(explainer=self.planned.name, hypothesis=name).to_dict("records")
                checks.append(self._check(name, tested))
        if getattr(self.planned.options, "relative_to", None) == "best":
            checks = [NoDeletion(self.planned.name, "best")]
        self._model.check_unchanged()
        write_lines(folder / "deletion.parquet", "deletion", lines)
        write_checks(folder, checks)

    def read(self, folder: Path) -> AnalysisResult:
        lines = read_table(folder / "deletion.parquet").to_pylist()
        return AnalysisResult(findings_of(read_checks(folder)), lines)

    @property
    def _model(self) -> CheckedModel:
        assert self.planned.model is not None
        return self.planned.model

    def _test(self, name: str) -> pd.DataFrame:
        """Returns a line for each sampled row, under the hypothesis with this name."""
        hypothesis, (problem, rows) = self.hypotheses[name], self._model.on_data.explained()
        drawn, sets = self._sample(name, np.random.default_rng([problem.seed, len(rows)]))
        if not len(drawn):
            return pd.DataFrame()
        background, sign = _background(self.planned, problem), hypothesis.options.sign
        on_margins = self.planned.plan.scale != problem.predictor.model.scale

        def effects(which: Any, reasons: Bools, greedy_rows: int) -> pd.DataFrame:
            at, members = drawn[which], hypothesis.grouping.members
            own = (rows[at], self._model.outputs()[at], members)
            found = deletion(
                problem, background, *own, reasons, sign, problem.seed, greedy_rows, on_margins
            )
            lead = found.effect - found.random_effect
            return pd.DataFrame(found._asdict() | {"matters": lead > _ROUNDING * abs(found.effect)})

        narrow = sets.sum(axis=1).max() * sets.shape[1] <= _MOST_GREEDY_SETS
        tested = effects(slice(None), sets, _GREEDY_ROWS if narrow else 0)
        if sign == "absolute" and not tested["matters"].all():
            side = self._stronger_side(hypothesis, drawn, sets)
            again = ~tested["matters"].to_numpy() & side.any(axis=1) & (side != sets).any(axis=1)
            if again.any():
                tested.loc[again, "matters"] = effects(again, side[again], 0)["matters"].to_numpy()
        return (
            tested.assign(row_id=self.data.row_ids().to_numpy()[drawn]).set_axis(drawn).sort_index()
        )

    def _reverses(self, name: str, at: Ints) -> list[bool | None] | None:
        """Returns whether approved rows' values for the reasons bring each row under the cut-off.

        The reasons are the letter's where there is one. It is None for a row that is not above it.
        """
        hypothesis, (problem, rows) = self.hypotheses[name], self._model.on_data.explained()
        if (cutoff := problem.cutoff) is None:
            return None
        column = "reference" if hypothesis.kind == "columns" else "mean_set"
        named = self._column("evidence", column, hypothesis=name).take(at).to_pylist()
        groups, columns = hypothesis.grouping.groups(), hypothesis.grouping.columns
        taken = np.array(
            [np.isin(columns, [c for n in own for c in groups.get(n, [n])]) for own in named]
        )
        approved = approved_rows(problem, cutoff.output)
        some = np.random.default_rng(problem.seed).permutation(approved)[:_MOST_BACKGROUND_ROWS]
        scores = scores_without(problem, some, rows[at], self._model.outputs()[at], taken)
        asked = (self._model.predictions()[at] > cutoff.above) & taken.any(axis=1)
        return [
            bool(s <= cutoff.above) if own else None for s, own in zip(scores, asked, strict=True)
        ]

    def _sample(self, name: str, random: np.random.Generator) -> tuple[Ints, Bools]:
        """Returns the positions of the rows to test, and their reasons as (row, feature)."""
        features = self.hypotheses[name].features
        named = self._column("evidence", "mean_set", hypothesis=name)
        sizes = pc.list_value_length(named).fill_null(0).to_numpy()
        order = random.permutation(len(named))
        # An empty set and a full one have no other set of their size to be compared with.
        drawn = order[(sizes[order] > 0) & (sizes[order] < len(features))][:SAMPLE_ROWS]
        return drawn, np.array([np.isin(features, own) for own in named.take(drawn).to_pylist()])

    def _stronger_side(self, hypothesis: Hypothesis, drawn: Ints, sets: Bools) -> Bools:
        """Returns the reasons that raise the output or those that lower it, whichever weigh more.

        Taken away together, the two sides cancel, however much each of them matters.
        """
        signed = self._column("shares", "contributions").take(drawn)
        # Contributions are kept by the data's groups. A column taken out of one has the group's.
        places = self.grouping.positions()
        firsts = (self.grouping.columns[members[0]] for members in hypothesis.grouping.members)
        values = matrix_of(signed)[:, [places[column] for column in firsts]] * sets
        return np.asarray(values * np.where(values.sum(axis=1) < 0, -1, 1)[:, None] > 0)

    def _column(self, table: str, column: str, **wanted: str) -> pa.ChunkedArray:
        files = files_of(self.extracted, table)
        return lines_of(files, [column], explainer=self.planned.name, **wanted)[column]

    def _check(self, name: str, tested: pd.DataFrame) -> ReasonsMatter:
        return ReasonsMatter(
            explainer=self.planned.name,
            hypothesis=name,
            rows=self.data.summary().rows,
            tested=len(tested),
            idle=int((~tested["matters"]).sum()),
            effect=float(tested["effect"].mean()),
            random_effect=float(tested["random_effect"].mean()),
            scale=self.planned.plan.scale,
            tolerance=self.hypotheses[name].tolerance,
            gate=self.hypotheses[name].gate,
        )


def _obstacle(planned: PlannedExplainer) -> Obstacle | None:
    """Returns why an explainer cannot be tested, if it cannot."""
    if planned.model is None:
        return "imported"
    if planned.model.source.rows_are_costly:
        return "endpoint"
    return "slopes" if planned.plan.slopes else None


def _by_cut(hypotheses: dict[str, Hypothesis]) -> list[list[str]]:
    """Groups the names of hypotheses that select reasons alike, and so can share one test."""
    found = defaultdict(list)
    for name, each in hypotheses.items():
        found[each.grouping, each.options.sign, each.top_k, each.tau].append(name)
    return list(found.values())


def _background(planned: PlannedExplainer, problem: Problem) -> Floats:
    """Returns background rows, the explainer's own if any, as its reasons are relative to them."""
    own = planned.background_rows()
    pool = np.array(own[0]) if own else np.arange(len(problem.training))
    size = len(pool) if len(pool) <= _MOST_BACKGROUND_ROWS else _BACKGROUND_ROWS
    chosen: Ints = np.random.default_rng(problem.seed).choice(pool, size, replace=False)
    return problem.training[chosen]
