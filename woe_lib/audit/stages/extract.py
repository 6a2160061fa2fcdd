"""Extracts each run's set of features and weighs the runs, a range of rows at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from woe_lib.arrays import Floats, Ints
from woe_lib.audit.cache.keys import cache_key
from woe_lib.audit.cache.stage import CachedStage
from woe_lib.audit.cache.tiling import Tile
from woe_lib.audit.data import Data
from woe_lib.audit.hypotheses import Hypotheses
from woe_lib.audit.weighing import Weighing, given_reference, read_observed
from woe_lib.hypotheses.block import WeighedBlock, forecast_block, verdicts_so_far, weigh_block
from woe_lib.hypotheses.groups import Grouping
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.hypotheses.measures import disagreement_block, mean_attributions
from woe_lib.hypotheses.table import feature_sets
from woe_lib.run_array import RunArray
from woe_lib.stats.disagreement import MEASURES
from woe_lib.store.schemas import lists_of, table_in_schema, write_tables
from woe_lib.store.tiles import TILE_VALUES

# The budget forecast weighs every row six more times, so a large audit forecasts a sample.
_FORECAST_ROWS = 1000
# A grouping is tried on this many rows before it is advised.
TRIED_ROWS = 1000


@dataclass(frozen=True, eq=False)
class RowRange:
    """Some consecutive rows, and everything needed to weigh them except their runs.

    series: a cache key that all the ranges of one audit share.
    weighings: how each explainer is weighed, in the spec's order.
    stride: one row in this many gets a forecast.
    """

    series: str
    part: slice
    row_ids: list[str]
    hypotheses: Hypotheses
    weighings: dict[str, Weighing]
    stride: int

    @property
    def label(self) -> str:
        return f"rows {self.part.start + 1}-{self.part.stop}"


@dataclass(frozen=True)
class ExtractedSets:
    """The cache folder with the output for one range of rows.

    It has the tables `selections`, `evidence` and `shares`. Its arrays.npz has what `Aggregate`
    sums, named by the positions of explainers and of each one's hypotheses. `tiles` are the tiles
    that were read, and are left out past the first `TRIED_ROWS` rows.
    """

    series: str
    folder: Path
    part: slice
    weighings: dict[str, Weighing]
    tiles: list[Tile]

    @property
    def cache_key(self) -> str:
        return self.folder.name

    def array(self, *name: str | int) -> Any:
        with np.load(self.folder / "arrays.npz") as arrays:
            return arrays[_array_name(*name)]


def row_ranges(
    tiles: list[Tile], hypotheses: Hypotheses, weighings: dict[str, Weighing], data: Data
) -> Iterator[tuple[RowRange, list[Tile]]]:
    """Yields each range of rows with the tiles that hold its runs."""
    ids = data.row_ids().tolist()
    series = cache_key(ExtractSets.version, tiles, data.summary().rows_key, hypotheses, weighings)[
        :32
    ]
    counted = [tile for tile in tiles if tile.role == "counted"]
    runs = sum(max(t.cells.stop.max() for t in counted if t.explainer == e) for e in weighings)
    size = max(1, TILE_VALUES // (int(runs) * len(hypotheses.grouping.columns)))
    stride = math.ceil(len(ids) / _FORECAST_ROWS)
    for start in range(0, len(ids), size):
        part = slice(start, min(start + size, len(ids)))
        rows = RowRange(series, part, ids[part], hypotheses.for_rows(part), weighings, stride)
        yield rows, [tile for tile in tiles if tile.cells.overlaps(part)]


@dataclass(frozen=True)
class ExtractSets(CachedStage[ExtractedSets]):
    """Selects each run's reasons in a range of rows, and weighs them under every hypothesis."""

    name = "extract"
    title = "Weighing the runs"
    version = 2
    libraries = ("scipy",)

    rows: RowRange
    tiles: list[Tile]
    # By explainer of a score inside its model: the model's own output for these rows.
    outer_predictions: dict[str, Floats]

    @property
    def label(self) -> str:
        return f"extract sets, {self.rows.label}"

    def compute(self, folder: Path) -> None:
        rows, tiles = self.rows, self.tiles
        hypotheses, part = rows.hypotheses, rows.part
        observed = {e: read_observed(tiles, e, own, part) for e, own in rows.weighings.items()}
        references = {
            name: given_reference(name, hypotheses, observed) for name in hypotheses.by_name
        }
        arrays: dict[str, Any] = _disagreement([*observed.values()], hypotheses)
        evidence = []

        def selections() -> Iterator[pa.Table]:
            for e, (explainer, runs) in enumerate(observed.items()):
                weighing = rows.weighings[explainer]
                by_row: dict[str, Any] = {"row_id": rows.row_ids}
                by_row["outer_prediction"] = self.outer_predictions.get(explainer)
                for h, (name, hypothesis) in enumerate(hypotheses.of(explainer).items()):
                    tested = name not in weighing.untested
                    weighed = weigh_block(runs, hypothesis, references[name], tested=tested)
                    names = {"explainer": explainer, "hypothesis": name}
                    evidence.append(_evidence(names | by_row, runs, weighed))
                    arrays[_array_name("matched", e, h)] = weighed.matched
                    arrays[_array_name("frequency", e, h)] = weighed.frequency.astype(np.float64)
                    if weighing.forecast and tested:
                        some = slice(-part.start % rows.stride, None, rows.stride)
                        forecast = _forecast(runs, hypothesis, references[name], some)
                        arrays[_array_name("forecast", e, h)] = forecast
                    stamp = {"series": rows.series, **names}
                    yield _selections(stamp, rows.row_ids, runs.run_counts, weighed, hypothesis)

        write_tables(folder / "selections.parquet", "selections", selections())
        write_tables(folder / "evidence.parquet", "evidence", evidence)
        shares = (
            _shares(e, rows.row_ids, runs, hypotheses.grouping) for e, runs in observed.items()
        )
        write_tables(folder / "shares.parquet", "shares", shares)
        np.savez_compressed(folder / "arrays.npz", **arrays)

    def read(self, folder: Path) -> ExtractedSets:
        rows = self.rows
        tiles = self.tiles if rows.part.start < TRIED_ROWS else []
        return ExtractedSets(rows.series, folder, rows.part, rows.weighings, tiles)


@dataclass(frozen=True)
class JudgeSoFar(CachedStage[dict[tuple[str, str], Ints]]):
    """Returns a range of rows' verdicts at this look, by explainer and hypothesis."""

    name = "undecided"
    title = "Looking at the runs"
    libraries = ("scipy",)
    version = 2

    rows: RowRange
    tiles: list[Tile]

    @property
    def label(self) -> str:
        return f"look at {self.rows.label}"

    def compute(self, folder: Path) -> None:
        rows, hypotheses = self.rows, self.rows.hypotheses
        observed = {
            e: read_observed(self.tiles, e, w, rows.part) for e, w in rows.weighings.items()
        }
        verdicts = [
            verdicts_so_far(
                observed[e], hypotheses.by_name[h], given_reference(h, hypotheses, observed)
            )
            for e, h in self._keys
        ]
        np.save(folder / "verdicts.npy", verdicts)

    def read(self, folder: Path) -> dict[tuple[str, str], Ints]:
        return dict(zip(self._keys, np.load(folder / "verdicts.npy"), strict=True))

    @property
    def _keys(self) -> list[tuple[str, str]]:
        return [
            (explainer, name)
            for explainer, weighing in self.rows.weighings.items()
            for name in self.rows.hypotheses.of(explainer)
            if weighing.sequential and name not in weighing.untested
        ]


def _selections(
    names: dict[str, str],
    ids: list[str],
    counts: Ints,
    weighed: WeighedBlock,
    hypothesis: Hypothesis,
) -> pa.Table:
    made = np.arange(weighed.matched.shape[1]) < counts[:, None]
    row, run = np.nonzero(made)
    applies = weighed.evidence["matches"].is_valid().to_numpy().astype(bool)
    columns = {
        "row_id": pa.array(ids).take(row),
        "run": run,
        "features": feature_sets(weighed.selected[made], hypothesis.features),
        "matched": pa.array(weighed.matched[made], mask=~applies[row]),
    }
    return table_in_schema("selections", names | columns, len(row))


def _evidence(names: dict[str, Any], block: RunArray, weighed: WeighedBlock) -> pa.Table:
    columns = {
        **{name: weighed.evidence[name].combine_chunks() for name in weighed.evidence.column_names},
        "class_label": block.class_labels,
        "prediction": block.predictions,
        "frequency": lists_of(weighed.frequency),
    }
    return table_in_schema("evidence", names | columns, len(block.values))


def _shares(explainer: str, row_ids: list[str], observed: RunArray, grouping: Grouping) -> pa.Table:
    shares, signed = map(lists_of, mean_attributions(observed, grouping))
    columns = {"explainer": explainer, "row_id": row_ids, "shares": shares, "contributions": signed}
    return table_in_schema("shares", columns, len(shares))


def _forecast(observed: RunArray, hypothesis: Hypothesis, given: Ints | None, some: slice) -> Any:
    """Returns (row, 2, factor): the forecast agreement, and the forecast verdict's index."""
    own = given[some] if given is not None and given.ndim == 2 else given
    forecast = forecast_block(observed.take(some), hypothesis, own)
    return np.stack([forecast.agreement, forecast.verdicts], axis=1)


def _disagreement(blocks: list[RunArray], hypotheses: Hypotheses) -> dict[str, Any]:
    """Returns the disagreement of each pair of explainers, as (row, measure)."""
    arrays, values = {}, [block.values[:, : block.run_counts.min()] for block in blocks]
    for a, b in combinations_with_replacement(range(len(blocks)), 2):
        measures = disagreement_block(
            values[a],
            None if a == b else values[b],
            hypotheses.grouping,
            hypotheses.compared_reasons,
            first_predictions=blocks[a].predictions,
            second_predictions=blocks[b].predictions,
        )
        by_row = np.column_stack([measures[name] for name in MEASURES])
        arrays[_array_name("disagreement", a, b)] = by_row
    return arrays


def _array_name(*parts: str | int) -> str:
    return "-".join(map(str, parts))


def files_of(extracted: list[ExtractedSets], table: str) -> list[Path]:
    """Returns the files that make up the table `selections`, `evidence` or `shares`."""
    return [each.folder / f"{table}.parquet" for each in extracted]
