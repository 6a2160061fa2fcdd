"""Reading and validating the data, and keeping the part that the audit works on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats
from woe_lib.audit.jobs import Job, Session, read_about, write_about
from woe_lib.audit.load import ModelSource
from woe_lib.checks.check import findings_of
from woe_lib.checks.finding import Finding
from woe_lib.data.columns.inputs import Inputs
from woe_lib.data.columns.segments import segment_labels
from woe_lib.data.digest import digest as frame_digest
from woe_lib.data.read.sources import describe, fingerprint
from woe_lib.data.text import as_text
from woe_lib.errors import InputError, located
from woe_lib.spec.audit import Spec
from woe_lib.spec.data import Query
from woe_lib.store.files import digest, file_digest


@dataclass(frozen=True)
class DataAbout:
    """`training_key` and `rows_key` stand for the kept frames in cache names.

    `unusual_rows` counts, by feature, the audited rows that differ from its commonest value. It is
    None where the features' values are not known.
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
    findings: list[Finding]


@dataclass(frozen=True)
class Data:
    """The output of a `validate` job.

    Frames: training, rows, ids, cells (every column of the rows, as text) and segments; when the
    audit trains, also target, holdout and holdout_target.
    """

    folder: Path

    def about(self) -> DataAbout:
        return read_about(self.folder, DataAbout)

    def frame(self, name: str, columns: list[str] | None = None) -> pd.DataFrame:
        return pd.read_feather(self.folder / f"{name}.arrow", columns)

    def row_ids(self) -> pd.Series:
        return self.frame("ids")["row_id"]

    def imported(self, explainer: str) -> Floats:
        """(row, run, feature), mapped from the disk."""
        values: Floats = np.load(_imported_file(self.folder, explainer), mmap_mode="r")
        return values


def named_sources(spec: Spec) -> dict[str, str | Query]:
    """Every file or query that the spec names but the model's, by its key."""
    sources = {
        f"data.{key}": getattr(spec.data, key) for key in ("training", "audit", "expectations")
    }
    sources |= {f"explainers.{name}.path": logged.path for name, logged in spec.imported.items()}
    return {key: source for key, source in sources.items() if source is not None}


def source_fingerprint(key: str, source: str | Query, folder: Path) -> str:
    """A hash of the source as it is now."""
    if key != "data.expectations":
        with located(f"{key}: "):
            return fingerprint(source, folder)
    if not (suite := folder / str(source)).is_file():
        raise InputError(f'{key} names "{source}", which is not in {folder}. Check the path.')
    return file_digest(suite)


def validate(
    spec: Spec, folder: Path, model: ModelSource | None, sources: dict[str, str], session: Session
) -> Data:
    # As a list, since the order counts: the first imported file decides the rows.
    files = list(sources.items())
    key = (spec.data, files, model and model.key, bool(spec.model), spec.row_count, spec.seed)
    job = Job("validate", "validate data", key, _validate, (spec, folder, model, sources))
    return Data(session.one("Validating the data", job))


def _validate(
    output: Path, spec: Spec, folder: Path, model: ModelSource | None, sources: dict[str, str]
) -> None:
    from woe_lib.data.dataset import load_dataset
    from woe_lib.data.imports import with_logged_runs

    options = spec.data
    logged: dict[str, Floats] = {}
    trains = spec.model is not None and model is None
    inputs = model.open().model.inputs if model else Inputs() if trains else None
    if spec.imported:
        paths = {name: folder / imported.path for name, imported in spec.imported.items()}
        dataset, logged = with_logged_runs(
            paths, options, folder, inputs, trains=trains, rows=spec.row_count, seed=spec.seed
        )
    else:
        dataset = load_dataset(
            options, folder, inputs or Inputs(), trains=trains, rows=spec.row_count, seed=spec.seed
        )
    _check_unchanged(spec, folder, sources)

    ids = pd.DataFrame({"row_id": dataset.row_ids})
    frames: dict[str, Any] = {
        "training": dataset.training,
        "target": dataset.target,
        "holdout": dataset.holdout,
        "holdout_target": dataset.holdout_target,
        "rows": dataset.rows,
        "ids": ids,
        "cells": dataset.carried.apply(as_text),
        "segments": pd.DataFrame({s: segment_labels(dataset.carried[s]) for s in dataset.segments}),
    }
    for name, frame in frames.items():
        if frame is not None:
            pd.DataFrame(frame).to_feather(output / f"{name}.arrow", compression="zstd")
    for name, values in logged.items():
        np.save(_imported_file(output, name), values)

    training = options.training and describe(options.training, folder)
    usual = (values.value_counts(dropna=False).max() for _, values in dataset.rows.items())
    about = DataAbout(
        features=list(dataset.rows.columns),
        categorical=dataset.categorical,
        groups=dataset.groups,
        rows=len(ids),
        unusual_rows=[len(ids) - int(count) for count in usual] if dataset.training_hash else None,
        imported_runs={name: values.shape[1] for name, values in logged.items()},
        training_key=_key(
            dataset.training_hash, dataset.categorical, dataset.training, dataset.target
        ),
        rows_key=_key(dataset.audit_data_hash, [], dataset.rows, ids),
        training_hash=dataset.training_hash or None,
        audit_data_hash=dataset.audit_data_hash,
        training_data=training or None,
        audit_data=describe(options.audit, folder) if options.audit else training or None,
        sampling_rule=dataset.sampling_rule,
        findings=findings_of(dataset.checks),
    )
    write_about(output, about)


def _key(whole: str, categorical: list[str], *parts: Any) -> str:
    frames = [pd.DataFrame(part) for part in parts if part is not None]
    content = [(frame_digest(frame), [repr(dtype) for dtype in frame.dtypes]) for frame in frames]
    return digest(whole, categorical, content)


def _check_unchanged(spec: Spec, folder: Path, sources: dict[str, str]) -> None:
    """Otherwise the new content would be cached under the old content's name."""
    for key, source in named_sources(spec).items():
        if isinstance(source, str) and source_fingerprint(key, source, folder) != sources[key]:
            raise InputError(f"{source} changed while it was being read. Run the audit again.")


def _imported_file(folder: Path, explainer: str) -> Path:
    return folder / f"imported-{digest(explainer)[:16]}.npy"
