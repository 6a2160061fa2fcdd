"""Extracting each run's set of features and weighing the runs, a range of rows at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from woe_lib.arrays import Bools, Floats
from woe_lib.audit.data import Data
from woe_lib.audit.hypotheses import Hypotheses
from woe_lib.audit.jobs import Job, cache_name
from woe_lib.audit.tiling import TILE_VALUES, Tile, read_block
from woe_lib.hypotheses.block import Weighed, forecast_block, weigh_block
from woe_lib.hypotheses.groups import Grouping
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.hypotheses.measures import disagreement_block, mean_shares
from woe_lib.hypotheses.references import mean_reference
from woe_lib.hypotheses.table import feature_sets
from woe_lib.spec.hypotheses import ExplainerReference
from woe_lib.stats.disagreement import MEASURES
from woe_lib.store.files import digest
from woe_lib.store.schemas import lists_of, table_of, write_tables
from woe_lib.store.tiles import Block

VERSION = 2
# The budget forecast weighs every row six more times, so a large audit forecasts a sample.
_FORECAST_ROWS = 1000


@dataclass(frozen=True, eq=False)
class RowRange:
    """Some consecutive rows, and all but the runs that weighing them needs.

    series: the same for every range of one audit.
    budgets: each explainer's `samples`, in the spec's order.
    stride: one row in this many gets a forecast.
    """

    series: str
    part: slice
    row_ids: list[str]
    hypotheses: Hypotheses
    budgets: dict[str, int | None]
    stride: int

    @property
    def label(self) -> str:
        return f"rows {self.part.start + 1}-{self.part.stop}"


@dataclass(frozen=True)
class Extracted:
    """One range's output: its `selections`, `evidence` and `shares`, and in arrays.npz what
    `aggregate` adds up, by the positions of explainers and hypotheses."""

    series: str
    folder: Path

    def array(self, *name: str | int) -> Any:
        with np.load(self.folder / "arrays.npz") as arrays:
            return arrays[_array_name(*name)]


def row_ranges(
    tiles: list[Tile], hypotheses: Hypotheses, budgets: dict[str, int | None], data: Data
) -> Iterator[tuple[RowRange, list[Tile]]]:
    """Each range with the tiles that it reads."""
    ids = data.row_ids().tolist()
    references = {name: np.packbits(sets).tolist() for name, sets in hypotheses.references.items()}
    stated = [*hypotheses.by_name.items(), references, *budgets.items()]
    series = digest(VERSION, [*map(_content, tiles)], data.summary().rows_key, stated)[:32]
    counted = [tile for tile in tiles if tile.role == "counted"]
    runs = sum(max(t.cells.stop.max() for t in counted if t.explainer == e) for e in budgets)
    size = max(1, TILE_VALUES // (int(runs) * len(hypotheses.grouping.columns)))
    stride = math.ceil(len(ids) / _FORECAST_ROWS)
    for start in range(0, len(ids), size):
        part = slice(start, min(start + size, len(ids)))
        rows = RowRange(series, part, ids[part], hypotheses.for_rows(part), budgets, stride)
        yield rows, [tile for tile in tiles if tile.cells.overlaps(part)]


def extract_job(rows: RowRange, tiles: list[Tile]) -> Job[Extracted]:
    name = cache_name("extract", VERSION, ["scipy"], rows.series, rows.part.start)
    label = f"extract sets, {rows.label}"
    return Job(name, label, _extract, (rows, tiles), lambda folder: Extracted(rows.series, folder))


def _content(tile: Tile) -> list[Any]:
    cells = tile.cells
    taken = np.r_[cells.rows, cells.places, cells.first, cells.stop].tobytes().hex()
    return [tile.explainer, tile.role, cells.folder.name, cells.offset, digest(taken)]


def _extract(output: Path, rows: RowRange, tiles: list[Tile]) -> None:
    hypotheses, part = rows.hypotheses, rows.part
    found = {name: read_block(tiles, name, "counted", part) for name in rows.budgets}
    blocks = {name: block for name, block in found.items() if block}
    arrays: dict[str, Any] = _disagreement(list(blocks.values()), hypotheses)
    evidence = []

    def selections() -> Iterator[pa.Table]:
        for e, (explainer, block) in enumerate(blocks.items()):
            held = read_block(tiles, explainer, "fixed", part)
            fixed, samples = held.values if held else None, rows.budgets[explainer]
            for h, (name, hypothesis) in enumerate(hypotheses.by_name.items()):
                reference = _reference(hypothesis, hypotheses.references.get(name), blocks)
                weighed = weigh_block(
                    block.values,
                    hypothesis,
                    predictions=block.predictions,
                    deterministic=block.deterministic,
                    samples=samples,
                    reference=reference,
                    fixed_background=fixed,
                )
                names = {"explainer": explainer, "hypothesis": name}
                evidence.append(_evidence(names | {"row_id": rows.row_ids}, block, weighed))
                arrays[_array_name("matched", e, h)] = weighed.matched
                arrays[_array_name("frequency", e, h)] = weighed.frequency.astype(np.float64)
                if samples:
                    some = slice(-part.start % rows.stride, None, rows.stride)
                    forecast = _forecast(block, hypothesis, reference, fixed, some)
                    arrays[_array_name("forecast", e, h)] = forecast
                yield _selections(
                    {"series": rows.series, **names}, rows.row_ids, weighed, hypothesis
                )

    write_tables(output / "selections.parquet", "selections", selections())
    write_tables(output / "evidence.parquet", "evidence", evidence)
    shares = (_shares(e, rows.row_ids, block, hypotheses.grouping) for e, block in blocks.items())
    write_tables(output / "shares.parquet", "shares", shares)
    np.savez_compressed(output / "arrays.npz", **arrays)


def _reference(
    hypothesis: Hypothesis, given: Bools | None, blocks: dict[str, Block]
) -> Bools | None:
    if isinstance(other := hypothesis.options.reference, ExplainerReference):
        block = blocks[other.explainer]
        return mean_reference(block.values, hypothesis, block.predictions)
    rows = len(next(iter(blocks.values())).values)
    return None if given is None else np.broadcast_to(given, (rows, len(hypothesis.features)))


def _selections(
    names: dict[str, str], row_ids: list[str], weighed: Weighed, hypothesis: Hypothesis
) -> pa.Table:
    rows, runs, width = weighed.selected.shape
    applies = weighed.evidence["matches"].is_valid().to_numpy().astype(bool)
    columns = {
        "row_id": pa.array(row_ids).take(np.repeat(np.arange(rows), runs)),
        "run": np.tile(np.arange(runs), rows),
        "features": feature_sets(weighed.selected.reshape(-1, width), hypothesis.features),
        "matched": pa.array(weighed.matched.ravel(), mask=np.repeat(~applies, runs)),
    }
    return table_of("selections", names | columns, rows * runs)


def _evidence(names: dict[str, Any], block: Block, weighed: Weighed) -> pa.Table:
    columns = {
        **{name: weighed.evidence[name].combine_chunks() for name in weighed.evidence.column_names},
        "class_label": block.class_labels,
        "prediction": block.predictions,
        "frequency": lists_of(weighed.frequency),
    }
    return table_of("evidence", names | columns, len(block.values))


def _shares(explainer: str, row_ids: list[str], block: Block, grouping: Grouping) -> pa.Table:
    shares = lists_of(mean_shares(block.values, grouping, block.predictions))
    columns = {"explainer": explainer, "row_id": row_ids, "shares": shares}
    return table_of("shares", columns, len(shares))


def _forecast(
    block: Block, hypothesis: Hypothesis, reference: Bools | None, fixed: Floats | None, some: slice
) -> Any:
    """(row, 2, factor): the forecast agreement, and the forecast verdict's position."""
    forecast = forecast_block(
        block.values[some],
        hypothesis,
        predictions=block.predictions[some],
        deterministic=block.deterministic[some],
        reference=None if reference is None else reference[some],
        fixed_background=None if fixed is None else fixed[some],
    )
    return np.stack([forecast.agreement, forecast.verdicts], axis=1)


def _disagreement(blocks: list[Block], hypotheses: Hypotheses) -> dict[str, Any]:
    """For each pair of explainers, (row, measure)."""
    arrays = {}
    for a, b in combinations_with_replacement(range(len(blocks)), 2):
        measures = disagreement_block(
            blocks[a].values,
            None if a == b else blocks[b].values,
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
