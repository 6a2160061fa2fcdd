"""Checks every row of the audited table: its letter and, with an exact explainer, its reasons."""

import math
import operator
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from woe_lib.arrays import Bools, Floats
from woe_lib.audit.cache.stage import CachedStage, Runner, read_summary, write_summary
from woe_lib.audit.data import Data, WholeTable
from woe_lib.audit.explainer_setup import ExplainerSetup, ReasonerConfig
from woe_lib.audit.hypotheses import Hypotheses
from woe_lib.audit.stages.check_model import CheckedModel
from woe_lib.audit.stages.plan import PlannedExplainer
from woe_lib.explainers.approved import approved_medians
from woe_lib.hypotheses.census import Census
from woe_lib.hypotheses.codes import Codebook
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.hypotheses.table_batch import TableBatch
from woe_lib.spec.audit import Spec

_BATCH_CELLS = 1_000_000
Key = tuple[str, str]


@dataclass(frozen=True)
class _Found:
    censuses: dict[str, dict[str, Census]]


@dataclass(frozen=True)
class BatchChecked:
    """What was found in one batch. Its files have a line for each fault, and each reason given."""

    folder: Path
    censuses: dict[str, dict[str, Census]]

    @property
    def cache_key(self) -> str:
        return self.folder.name

    def faults(self) -> pd.DataFrame:
        """Returns the lines of `wrong_reasons`, with the `explainer` and `hypothesis` of each."""
        return pd.read_parquet(self.folder / "faults.parquet")

    def reasons(self, explainer: int) -> Bools | None:
        """Returns the reasons of the explainer at this position as (row, feature), if it ran.

        A row that does not meet `data.where` has none.
        """
        with np.load(self.folder / "reasons.npz") as arrays:
            return np.asarray(arrays[str(explainer)]) if str(explainer) in arrays else None


@dataclass(frozen=True)
class WholeTableResults:
    """The checks on every row. There are no `batches` where no hypothesis called for them."""

    batches: list[BatchChecked]
    censuses: dict[Key, Census]


def check_whole_table(
    runner: Runner,
    table: WholeTable | None,
    data: Data,
    hypotheses: Hypotheses,
    planned: list[PlannedExplainer],
    model: CheckedModel | None,
    spec: Spec,
) -> WholeTableResults:
    """Reads every letter, and explains every row where a hypothesis is about everybody."""
    stated = {name: each for name, each in hypotheses.by_name.items() if _is_about_all(each)}
    if table is None or not stated:
        return WholeTableResults([], {})
    by_name = Hypotheses(
        stated,
        {k: v for k, v in hypotheses.references.items() if v.ndim == 1},
        hypotheses.grouping,
        auto_rows=False,
    )
    unused = {
        each.name: each.model.summary.unused_features if each.model else None for each in planned
    }
    exact = {each.name: _unvaried(each) for each in planned}
    size, rows = max(1, _BATCH_CELLS // len(data.summary().features)), len(table)
    size = math.ceil(rows / math.ceil(rows / size))
    stages = [
        CheckRows(
            table,
            slice(at, min(at + size, rows)),
            by_name,
            exact,
            unused,
            model,
            spec.output,
            bool(spec.data.where),
        )
        for at in range(0, rows, size)
    ]
    batches = runner.map(stages)
    totals = {
        (explainer, name): reduce(
            operator.add, (each.censuses[explainer][name] for each in batches)
        )
        for explainer, own in batches[0].censuses.items()
        for name in own
    }
    return WholeTableResults(batches, totals)


def _is_about_all(hypothesis: Hypothesis) -> bool:
    """Letters are facts, and "nobody" can be shown only by looking at everybody."""
    nobody = hypothesis.tolerance == 0 and hypothesis.kind in ("list", "model")
    return (
        nobody
        or hypothesis.kind == "columns"
        or (hypothesis.options.match == "excludes" and hypothesis.kind == "list")
    )


def _unvaried(planned: PlannedExplainer) -> ExplainerSetup | None:
    """Returns the explainer with nothing varied, if it can be run on a whole table."""
    setup = planned.setup
    if setup is None or not setup.options.is_exact or setup.model.source.rows_are_costly:
        return None
    return replace(setup, options=setup.options.unvaried)


@dataclass(frozen=True)
class CheckRows(CachedStage[BatchChecked]):
    """Checks one batch of the table under each hypothesis that is about all of its rows.

    exact: by explainer, how to run it on every row, or None if it cannot be.
    unused: by explainer, the features that its model cannot use, if they are known.
    filtered: whether the spec has a `data.where`.
    """

    name = "census"
    version = 3
    title = "Checking every row"

    table: WholeTable
    part: slice
    hypotheses: Hypotheses
    exact: dict[str, ExplainerSetup | None]
    unused: dict[str, list[str] | None]
    model: CheckedModel | None
    output: Any
    filtered: bool

    @property
    def label(self) -> str:
        return f"check rows {self.part.start + 1}-{self.part.stop}"

    def compute(self, folder: Path) -> None:
        rows = self.table.frame("rows", self.part)
        batch, censuses, reasons = self._batch(rows), {}, dict[str, Any]()
        for at, (explainer, setup) in enumerate(self.exact.items()):
            own = self.hypotheses.of(explainer)
            unused = self.unused[explainer] or []
            runs = None
            if setup and (first := next(iter(own.values()), None)):
                config = ReasonerConfig(setup.model.on_data, setup, first, self.output)
                runs = batch.explained(partial(_attributions, config, rows))
                reasons[str(at)] = batch.reasons(
                    runs, replace(first, grouping=self.hypotheses.grouping)
                )
                setup.model.check_unchanged()
            censuses[explainer] = {
                name: batch.census(explainer, name, runs, unused) for name in own
            }
        batch.fault_lines().to_parquet(folder / "faults.parquet")
        np.savez_compressed(folder / "reasons.npz", **reasons)
        write_summary(folder, _Found(censuses))

    def read(self, folder: Path) -> BatchChecked:
        return BatchChecked(folder, read_summary(folder, _Found).censuses)

    def _batch(self, rows: pd.DataFrame) -> TableBatch:
        table, part = self.table, self.part
        ids = table.frame("ids", part)
        cells = table.frame("cells", part) if table.has("cells") else ids[[]]
        codes, meets = Data(table.folder).summary().codes, ids["meets"].to_numpy()
        problem = self.model.on_data.open().problem if self.model else None
        medians: dict[Any, float] = {}
        if any(line.direction for line in codes):
            training = Data(table.folder).features("training")
            medians = (
                approved_medians(problem, self.output)
                if problem
                else training.median(numeric_only=True).to_dict()
            )

        def due(blank: Bools) -> Bools | None:
            if problem is None or problem.cutoff is None:
                return meets if self.filtered else None
            found = np.zeros(len(rows), dtype=bool)
            if blank.any():
                predictor = problem.predictor
                found[blank] = predictor.decisions(predictor.on_frame(rows[blank]), problem.cutoff)
            return found

        return TableBatch(
            ids["row_id"],
            table.features(part),
            cells,
            meets,
            self.hypotheses.by_name,
            self.hypotheses.references,
            Codebook(codes, self.hypotheses.grouping.groups(), medians),
            due,
        )


def _attributions(
    config: ReasonerConfig, rows: pd.DataFrame, some: pd.DataFrame
) -> tuple[Floats, Floats]:
    """Explains those of the raw `rows` whose features are `some`."""
    return config.open().attributions(rows.loc[some.index])
