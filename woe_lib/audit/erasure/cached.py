"""Copies the cache folders that an audit needs, without the people who are to go.

A copy has a name that no stage has, so a later audit never takes it for the whole.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from woe_lib.audit.data import Data
from woe_lib.audit.erasure import frames
from woe_lib.audit.erasure.plan import ErasurePlan
from woe_lib.hashing import digest
from woe_lib.store.cache import checksums_match, creating
from woe_lib.store.schemas import Line, lists_of, matrix_of, read_table, write_parquet
from woe_lib.store.stored_audit import StoredAudit

_BY_ID = ("selections", "attributions")


@dataclass
class Copies:
    """Makes the copies for one plan, each once, however many audits share it."""

    plan: ErasurePlan
    _made: set[str] = field(default_factory=set)

    def parts(self, audit: StoredAudit) -> Iterator[tuple[Line, Line | None]]:
        """Yields each of the audit's `parts`, with its replacement or None if it needs none."""
        plan, holds = self.plan, audit.id in self.plan.holders
        sampled = holds and plan.row_id in audit.row_ids
        at = audit.row_ids.index(plan.row_id) if sampled and plan.row_id else None
        used = self._places_used(audit)
        for part in read_table(audit.folder.table("parts")).to_pylist():
            kind, old = part["kind"], audit.store.cache / part["folder"]
            new: Line | None = part
            if holds and plan.row_id is None:
                new = part if kind == "model" else None
            elif places := plan.data.get(old.name):
                fill = partial(frames.copy_without, Data(old), places)
                new = part | {"folder": self._copy(old, places, fill)}
            elif kind == "tiles" and plan.tiles.get(old.name, set()) - used.get(old.name, set()):
                kept = sorted(used.get(old.name, ()))
                fill = partial(_copy_tile, old, kept, _name(old, kept))
                new = part | {"folder": self._copy(old, kept, fill)} if kept else None
            elif kind in _BY_ID and at is not None:
                new = self._without_lines(part, old, at)
            elif holds and kind not in ("model", "data", "table", "tiles", *_BY_ID):
                new = None
            yield part, new

    def _places_used(self, audit: StoredAudit) -> dict[str, set[int]]:
        """Returns the places that the audit goes on using, in the tiles that have the people."""
        names = [tile.name for tile in audit.cache_folders(kind="tiles")]
        if not (names := [name for name in names if name in self.plan.tiles]):
            return {}
        lines = read_table(audit.folder.table("tile_rows"), ["row_id", "tile", "place"])
        if audit.id in self.plan.holders:
            lines = lines.filter(pc.invert(self.plan.gone(lines)))
        grouped = lines.group_by("tile").aggregate([("place", "distinct")]).to_pylist()
        return {line["tile"]: set(line["place_distinct"]) for line in grouped}

    def _without_lines(self, part: Line, old: Path, at: int) -> Line | None:
        """The views join these files by `series`, so all of one series get a new one."""
        file, series = f"{part['kind']}.parquet", digest(part["series"], at)[:32]

        def change(lines: pa.Table) -> pa.Table:
            kept = lines.filter(pc.invert(self.plan.gone(lines)))
            return with_column(kept, "series", pa.repeat(series, len(kept)))

        name = self._copy(old, at, lambda folder: copy_table(old / file, folder / file, change))
        if (new := old.with_name(name) / file).exists() and not pq.read_metadata(new).num_rows:
            return None
        return part | {"folder": name, "series": series}

    def _copy(self, old: Path, change: object, fill: Callable[[Path], None]) -> str:
        """Returns the copy's name. A damaged folder gets no copy, so that its loss stays seen."""
        if (name := _name(old, change)) not in self._made and checksums_match(old):
            with creating(old.with_name(name)) as draft:
                fill(draft)
        self._made.add(name)
        return name


def copy_table(old: Path, new: Path, change: Callable[[pa.Table], pa.Table]) -> None:
    """Copies a Parquet file with a change, a group of lines at a time."""
    with old.open("rb") as file:
        source = pq.ParquetFile(file)
        groups = (change(source.read_row_group(at)) for at in range(source.num_row_groups))
        write_parquet(new, source.schema_arrow, filter(len, groups))


def with_column(table: pa.Table, name: str, values: object) -> pa.Table:
    """Returns the table with other values in one of its columns."""
    at, column = table.column_names.index(name), table.field(name)
    return table.set_column(at, column, pa.chunked_array([values], column.type))


def _name(old: Path, change: object) -> str:
    return f"kept-{digest(old.name, change)[:32]}"


def _copy_tile(old: Path, kept: list[int], name: str, folder: Path) -> None:
    """Blanks every place but those `kept`. The lines stay, since a tile is read by position."""

    def change(lines: pa.Table) -> pa.Table:
        stays = np.isin(lines["place"].to_numpy(), kept)
        values = np.where(stays[:, None], matrix_of(lines["attributions"]), 0.0)
        lines = with_column(lines, "attributions", lists_of(values))
        for column in ("class_label", "prediction"):
            lines = with_column(
                lines, column, pc.if_else(stays, lines[column].combine_chunks(), None)
            )
        changed = lines["decision_changed"].combine_chunks()
        lines = with_column(lines, "decision_changed", pc.and_(changed, stays))
        return with_column(lines, "tile", pa.repeat(name, len(lines)))

    copy_table(old / "tiles.parquet", folder / "tiles.parquet", change)
