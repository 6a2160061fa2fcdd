"""Covers a series with tiles of rows by runs, and reuses the tiles that the cache has."""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from woe_lib.arrays import Ints
from woe_lib.audit.cache.series import Series
from woe_lib.explainers.registry import EXPLAINERS
from woe_lib.explainers.row_keys import Keys
from woe_lib.explainers.run import Role
from woe_lib.hashing import digest
from woe_lib.run_array import RunArray
from woe_lib.store.cache import checksums_match
from woe_lib.store.tiles import TILE_VALUES, TileSlice, read_cells

_MOST_TILES = 500
# Reading a tile for a smaller share of its rows than this costs more than explaining them.
_LEAST_USE = 0.1
_FEW_TILES = 8
_RUNS_APART = 10
_REFITS_TOGETHER = 5


@dataclass(frozen=True, eq=False)
class Tile:
    """The part of one cache folder that a series uses. `stored` is true if it was cached before."""

    explainer: str
    role: Role
    cells: TileSlice
    stored: bool

    @property
    def cache_key(self) -> object:
        cells = self.cells
        taken = np.r_[cells.rows, cells.places, cells.first, cells.stop]
        return self.explainer, self.role, cells.folder.name, cells.offset, taken

    @property
    def size(self) -> int:
        """The number of explanations that it gives, each one run of one row."""
        return int((self.cells.stop - self.cells.first).sum())

    @property
    def label(self) -> str:
        cells, role = self.cells, "" if self.role == "counted" else f" ({self.role})"
        rows, runs = (cells.rows[0], cells.rows[-1] + 1), (cells.first.min(), cells.stop.max())
        return f"{self.explainer}{role}, rows {rows[0] + 1}-{rows[1]}, runs {runs[0] + 1}-{runs[1]}"


def cover(
    series: Series, wanted: Ints, cache: Path, claim: Callable[[Iterable[Path]], None]
) -> list[Tile]:
    """Returns tiles that hold each row's first `wanted` runs exactly once. `wanted` is (row,).

    `claim` is called on a cached folder before it is checked, so that nothing prunes it meanwhile.
    """
    keys, run_keys = series.row_keys(), series.run_keys
    distinct, of_row = np.unique(keys.view("S16"), return_inverse=True)
    have, tiles = np.zeros(len(keys), dtype=np.int64), []
    for stored in sorted(_stored(series, run_keys, cache), key=_Stored.order):
        theirs = stored.keys.view("S16")
        found = np.minimum(np.searchsorted(distinct, theirs), len(distinct) - 1)
        same = np.flatnonzero(distinct[found] == theirs)
        if not len(same):
            continue
        places = np.full(len(distinct), -1)
        places[found[same]] = same
        places, ends = places[of_row], np.minimum(wanted, stored.stop)
        rows = np.flatnonzero((places >= 0) & (have >= stored.first) & (have < ends))
        if len(rows) < _LEAST_USE * len(theirs):
            continue
        claim([stored.folder])
        if checksums_match(stored.folder):
            cells = TileSlice(
                stored.folder, rows, places[rows], have[rows], ends[rows], stored.offset
            )
            tiles.append(Tile(series.planned.name, series.role, cells, stored=True))
            have[rows] = ends[rows]
    for rows, first, stop in _missing(series, have, wanted):
        content = digest(keys[rows].tobytes().hex(), run_keys[first:stop])
        folder, places = cache / f"{_prefix(series)}{content[:16]}", np.arange(len(rows))
        span = (np.full(len(rows), first), np.full(len(rows), stop))
        cells = TileSlice(folder, rows, places, *span, offset=-first)
        tiles.append(Tile(series.planned.name, series.role, cells, stored=False))
    return tiles


def read_block(tiles: Iterable[Tile], explainer: str, role: Role, part: slice) -> RunArray | None:
    """Returns the runs of some consecutive rows, or None if the explainer has none in that role."""
    own = [
        t.cells
        for t in tiles
        if (t.explainer, t.role) == (explainer, role) and t.cells.overlaps(part)
    ]
    return read_cells(own, part) if own else None


def write_index(folder: Path, keys: Keys, run_keys: list[str]) -> None:
    """Writes the keys of a tile's rows and runs, so that later audits can find and reuse it."""
    np.save(folder / "rows.npy", keys)
    (folder / "runs.json").write_text(json.dumps(run_keys))


class _Stored(NamedTuple):
    """A cached tile with runs `first` up to `stop` of a series. Run n is at n + `offset` in it."""

    folder: Path
    keys: Keys
    first: int
    stop: int
    offset: int

    def order(self) -> tuple[int, int, int, str]:
        return self.first, -self.stop, -len(self.keys), self.folder.name


def _prefix(series: Series) -> str:
    return f"explain-{series.key[:16]}"


def _stored(series: Series, run_keys: list[str], cache: Path) -> Iterator[_Stored]:
    known = {key: number for number, key in enumerate(run_keys)}
    for folder in cache.glob(f"{_prefix(series)}*"):
        try:
            numbers = [known.get(key) for key in json.loads((folder / "runs.json").read_bytes())]
            keys = np.load(folder / "rows.npy").view("V16")
        except Exception:  # NumPy has no one class for a damaged file, which is computed again.
            continue
        shared = [(at, number) for at, number in enumerate(numbers) if number is not None]
        if shared:
            start, first = shared[0]
            count = sum(pair == (start + n, first + n) for n, pair in enumerate(shared))
            yield _Stored(folder, keys, first, first + count, start - first)


def _missing(series: Series, have: Ints, wanted: Ints) -> Iterator[tuple[Ints, int, int]]:
    """Yields the rows, first run and stop of each tile that must be computed.

    Sizes follow from the shape alone, so neither timing nor workers can change a result.
    """
    features = len(series.data.summary().features)
    for first, stop in np.unique(np.c_[have, wanted][have < wanted], axis=0).tolist():
        rows = np.flatnonzero((have == first) & (wanted == stop))
        height, width = _shape(series, len(rows), stop - first, features)
        for top in range(0, len(rows), height):
            for left in range(first, stop, width):
                yield rows[top : top + height], left, min(left + width, stop)


def _shape(series: Series, rows: int, runs: int, features: int) -> tuple[int, int]:
    """Returns how many rows and how many runs go in one tile."""
    height, width = series.planned.plan.tile_rows, runs
    if series.models:
        # Each tile opens its runs' models anew, so it takes few of them and many rows.
        width = min(runs, _REFITS_TOGETHER)
        height *= runs // width
    height = min(
        max(height, math.ceil(rows / _MOST_TILES)), max(1, TILE_VALUES // (width * features))
    )
    apart = series.runs[0].nudge or (
        series.setup and EXPLAINERS[type(series.setup.options)].runs_share_no_work
    )
    if apart and rows < _FEW_TILES * height and width >= 3 * _RUNS_APART:
        width = _RUNS_APART
    return height, width
