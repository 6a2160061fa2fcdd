"""Reads and writes the validated data that the cache keeps for the later stages."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow.dataset as ds

from woe_lib.arrays import Floats
from woe_lib.audit.cache.stage import read_summary
from woe_lib.data.columns.spellings import Spellings, Variants
from woe_lib.data.digest import table_digest
from woe_lib.data.sampling import Sampling
from woe_lib.hashing import digest
from woe_lib.hypotheses.codes import ReasonCode

ENGINEERED = "engineered_"
"""Starts the name of a frame that has another's rows as `model.features_from` makes them."""


@dataclass(frozen=True, kw_only=True)
class DataSummary:
    """Facts about the validated data. `training_key` and `rows_key` are its frames' cache keys.

    `unusual_rows` counts, by feature, the audited rows that differ from its commonest value. It is
    None where the features' values are not known. Format 1 lacks the fields that have a default.
    `made_from` has the engineered features that each prohibited raw column goes into.
    """

    features: list[str]
    categorical: list[str]
    groups: dict[str, list[str]]
    rows: int
    unusual_rows: list[int] | None
    imported_runs: dict[str, int]
    training_key: str
    rows_key: str
    training_hash: str | None
    audit_data_hash: str | None
    training_data: str | None
    audit_data: str | None
    sampling_rule: str
    sampling: Sampling | None = None
    target_key: str | None = None
    spellings: Spellings = field(default_factory=dict)
    variants: Variants = field(default_factory=dict)
    backgrounds: dict[str, list[int]] = field(default_factory=dict)
    erased_training: int = 0
    codes: list[ReasonCode] = field(default_factory=list)
    made_from: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Data:
    """A cache folder of validated data.

    Frames: training, rows, ids, cells (the other columns that the spec names, as text), segments
    and draw. Where they are known, also target, weights, audit_target and scores, and when the
    audit trains, holdout and holdout_target.
    training_ids and holdout_ids serve only to erase a person.
    """

    folder: Path

    @property
    def cache_key(self) -> str:
        return self.folder.name

    def summary(self) -> DataSummary:
        return read_summary(self.folder, DataSummary)

    def file(self, name: str) -> Path:
        return self.folder / f"{name}.arrow"

    def frame(self, name: str) -> pd.DataFrame:
        return pd.read_feather(self.file(name))

    def features(self, name: str) -> pd.DataFrame:
        """Returns "training" or "rows" in the columns that reasons are given in."""
        return self.frame(ENGINEERED + name if self.file(ENGINEERED + name).exists() else name)

    def column(self, name: str) -> pd.Series | None:
        """Returns a frame of one column as a series, or None if it was not kept."""
        return self.frame(name).iloc[:, 0] if self.file(name).exists() else None

    def row_ids(self) -> pd.Series:
        return self.frame("ids")["row_id"]

    def imported(self, explainer: str) -> Floats:
        """Returns an explainer's imported attributions as (row, run, feature), memory-mapped."""
        values: Floats = np.load(self.imported_file(explainer), mmap_mode="r")
        return values

    def imported_file(self, explainer: str) -> Path:
        return self.folder / f"imported-{digest(explainer)[:16]}.npy"

    def write(self, name: str, frame: pd.DataFrame | pd.Series) -> None:
        pd.DataFrame(frame).to_feather(self.file(name), compression="zstd")


@dataclass(frozen=True)
class WholeTable:
    """Holds every row of the audited table, in the folder of the validated data.

    Its frames have a line for each row: `ids` (`row_id`, and `meets` for `data.where`), `rows` (the
    features), `cells` (the other columns that the spec names, as text) and, where the spec has
    them, `scores` and `segments`.
    """

    folder: Path

    PREFIX: ClassVar[str] = "table_"

    @classmethod
    def kept_in(cls, folder: Path) -> Self | None:
        """Returns the table in a folder of validated data, or None if it has none."""
        return cls(folder) if cls(folder).has("ids") else None

    @property
    def cache_key(self) -> str:
        return self.folder.name

    def has(self, name: str) -> bool:
        """Returns whether it has the frame with this name."""
        return Data(self.folder).file(self.PREFIX + name).exists()

    def __len__(self) -> int:
        return int(self._open("ids").count_rows())

    def frame(self, name: str, rows: slice = slice(None)) -> pd.DataFrame:
        """Returns some consecutive rows of a frame, and reads no others."""
        opened = self._open(name)
        wanted = np.arange(*rows.indices(opened.count_rows()))
        found: pd.DataFrame = opened.take(wanted).to_pandas()
        return found

    def features(self, rows: slice = slice(None)) -> pd.DataFrame:
        """Returns some consecutive rows in the columns that reasons are given in."""
        return self.frame(f"{ENGINEERED}rows" if self.has(f"{ENGINEERED}rows") else "rows", rows)

    def _open(self, name: str) -> Any:
        return ds.dataset(Data(self.folder).file(self.PREFIX + name), format="feather")


@dataclass(frozen=True)
class TrainingData:
    """The training part of the data. A stage that takes only this is reused for other rows."""

    data: Data

    @property
    def cache_key(self) -> object:
        summary = self.data.summary()
        return summary.training_key, summary.target_key, summary.spellings

    @property
    def features(self) -> pd.DataFrame:
        return self.data.frame("training")

    @property
    def target(self) -> pd.Series | None:
        return self.data.column("target")

    @property
    def weights(self) -> pd.Series | None:
        return self.data.column("weights")

    @property
    def categorical(self) -> list[str]:
        return self.data.summary().categorical

    @property
    def spellings(self) -> Spellings:
        return self.data.summary().spellings


def content_key(*parts: Any) -> str:
    """Returns a hash of the values, missing cells and types of some frames or columns."""
    return digest(
        [
            (table_digest(frame), table_digest(frame.isna().astype(float)), _types(frame))
            for frame in (pd.DataFrame(part) for part in parts)
        ]
    )


def unusual_rows(rows: pd.DataFrame) -> list[int]:
    """Returns, for each column, how many rows differ from its commonest value."""
    return [len(rows) - int(values.value_counts(dropna=False).max()) for _, values in rows.items()]


def _types(frame: pd.DataFrame) -> list[Any]:
    return [(repr(kind), [*map(repr, getattr(kind, "categories", ()))]) for kind in frame.dtypes]
