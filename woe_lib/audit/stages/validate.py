"""Reading and validating the data, and keeping the part that the audit works on."""

from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats
from woe_lib.audit.cache.stage import Job, cache_name, write_summary
from woe_lib.audit.data import VERSION, Data, DataSummary, content_key, unusual_rows
from woe_lib.audit.model_on_data import predictor_for
from woe_lib.audit.stages.load import ModelSource
from woe_lib.audit.stages.train import fit
from woe_lib.checks.catalog import write_checks
from woe_lib.data.columns.inputs import Inputs
from woe_lib.data.columns.segments import segment_labels
from woe_lib.data.read.sources import describe, fingerprint, is_local
from woe_lib.data.text import as_text
from woe_lib.errors import InputError, located
from woe_lib.explainers.registry import EXPLAINERS
from woe_lib.models.adapt import adapt
from woe_lib.spec.audit import Spec
from woe_lib.spec.data import DataOptions, Source
from woe_lib.spec.method import BackgroundOptions, MethodOptions
from woe_lib.spec.model import ModelOptions
from woe_lib.stats.looks import ROW_LOOKS
from woe_lib.store.files import digest, file_digest

if TYPE_CHECKING:
    from woe_lib.data.dataset import Dataset

_LIBRARIES = ("pyarrow", "scipy", "duckdb", "great-expectations")


@dataclass(frozen=True)
class DataRequest:
    """What a spec asks of its data. Paths are relative to `folder`."""

    options: DataOptions
    folder: Path
    imported: dict[str, str]
    rows: int | Literal["all"]
    seed: int
    output: Any
    train: ModelOptions | None
    explainers: dict[str, MethodOptions]

    @classmethod
    def of(cls, spec: Spec, folder: Path) -> Self:
        imported = {name: logged.path for name, logged in spec.imported.items()}
        train = spec.model if spec.model and spec.model.train else None
        sample = (ROW_LOOKS[-1] if spec.row_count == "auto" else spec.row_count, spec.seed)
        return cls(spec.data, folder, imported, *sample, spec.output, train, spec.explainers)

    @property
    def sources(self) -> dict[str, Source]:
        """Every file or query but the model's, by its key in the spec."""
        keys = ("training", "audit", "expectations")
        found = {f"data.{key}": getattr(self.options, key) for key in keys}
        found |= {f"explainers.{name}.path": path for name, path in self.imported.items()}
        return {key: source for key, source in found.items() if source is not None}

    @property
    def background_conditions(self) -> list[str]:
        options = (each for each in self.explainers.values() if isinstance(each, BackgroundOptions))
        return sorted({each.background_where for each in options if each.background_where})

    def fingerprint(self, key: str, copies: Path | None = None) -> str:
        """A hash of one of `sources` as it is now. One from elsewhere is kept in `copies`."""
        source = self.sources[key]
        if key != "data.expectations":
            with located(f"{key}: "):
                return fingerprint(source, self.folder, copies, self.options.id)
        if not (suite := self.folder / str(source)).is_file():
            raise InputError(
                f'{key} names "{source}", which is not in {self.folder}. Check the path.'
            )
        return file_digest(suite)


@dataclass(frozen=True)
class Validated(Data):
    """With the hash of each source as it was found, by its key in the spec."""

    sources: dict[str, str]


def validate_job(
    request: DataRequest, model: ModelSource | None, copies: Path, fresh: str
) -> Job[Validated]:
    sources = {key: request.fingerprint(key, copies) for key in request.sources}
    # As a list, since the order counts: the first imported file decides the rows.
    inputs = [request.options, list(sources.items()), request.rows, request.seed]
    inputs += [model and model.key, bool(request.train)]
    if request.options.where or request.background_conditions:
        # A condition may name today's date, and the model's prediction.
        inputs += [request.background_conditions, date.today(), request.output, request.train]
        inputs += [model and model.opaque and fresh]
    return Job(
        cache_name("validate", VERSION, _LIBRARIES, inputs),
        "validate data",
        _validate,
        (request, model, sources, copies),
        partial(Validated, sources=sources),
        model.options.timeout if model else None,
    )


def _validate(
    output: Path,
    request: DataRequest,
    model: ModelSource | None,
    sources: dict[str, str],
    copies: Path,
) -> None:
    from woe_lib.data.dataset import load_dataset
    from woe_lib.data.imports import with_logged_runs

    options, folder = request.options, request.folder
    inputs = model.open().model.inputs if model else Inputs() if request.train else None
    asked: dict[str, Any] = {
        "trains": request.train is not None,
        "rows": request.rows,
        "seed": request.seed,
        "predict": partial(_predictions, request, model) if model or request.train else None,
        "background_where": request.background_conditions,
        "check_width": partial(_check_width, request.explainers),
        "copies": copies,
    }
    logged: dict[str, Floats] = {}
    if request.imported:
        paths = {name: folder / path for name, path in request.imported.items()}
        dataset, logged = with_logged_runs(paths, options, folder, inputs, **asked)
    else:
        dataset = load_dataset(options, folder, inputs or Inputs(), **asked)
    for key, source in request.sources.items():
        # Otherwise the new content would be cached under the old content's name.
        if is_local(source) and request.fingerprint(key) != sources[key]:
            raise InputError(f"{source} changed while it was being read. Run the audit again.")
    _keep(Data(output), dataset, logged, request)


def _check_width(explainers: dict[str, MethodOptions], features: int, rows: int) -> None:
    for name, options in explainers.items():
        if method := EXPLAINERS.get(type(options)):
            with located(f"explainers.{name}."):
                method.check_width(options, features, rows)


def _predictions(
    request: DataRequest, source: ModelSource | None, dataset: "Dataset", rows: pd.DataFrame
) -> Floats:
    """What a condition means by `prediction`."""
    if source:
        model = source.open().model
    else:
        assert request.train is not None
        known = (dataset.training, dataset.target, dataset.categorical)
        model = adapt(fit(request.train, *known, request.seed))
    predictor = predictor_for(model, dataset.training, rows, dataset.categorical, dataset.spellings)
    outputs = predictor(predictor.encoding.encode(rows))
    return outputs[np.arange(len(rows)), predictor.explained_outputs(outputs, request.output)]


def _keep(data: Data, dataset: "Dataset", logged: dict[str, Floats], request: DataRequest) -> None:
    ids, carried = pd.DataFrame({"row_id": dataset.row_ids}), dataset.carried
    frames: dict[str, Any] = {
        "ids": ids,
        "draw": pd.DataFrame({"draw": dataset.draw}),
        "cells": carried.apply(as_text),
        "segments": pd.DataFrame({s: segment_labels(carried[s]) for s in dataset.segments}),
    }
    names = ("training", "target", "holdout", "holdout_target", "rows", "audit_target", "scores")
    for name, frame in (frames | {name: getattr(dataset, name) for name in names}).items():
        if frame is not None:
            data.write(name, frame)
    for name, values in logged.items():
        np.save(data.imported_file(name), values)

    options, folder = request.options, request.folder
    training = describe(options.training, folder) if options.training else None
    summary = DataSummary(
        features=list(dataset.rows.columns),
        categorical=dataset.categorical,
        groups=dataset.groups,
        rows=len(ids),
        unusual_rows=unusual_rows(dataset.rows) if dataset.training_hash else None,
        imported_runs={name: values.shape[1] for name, values in logged.items()},
        training_key=digest(content_key(dataset.training), dataset.categorical),
        rows_key=content_key(dataset.rows, ids),
        training_hash=dataset.training_hash or None,
        audit_data_hash=dataset.audit_data_hash,
        training_data=training,
        audit_data=describe(options.audit, folder) if options.audit else training,
        sampling_rule=dataset.sampling_rule,
        sampling=dataset.sampling,
        spellings=dataset.spellings,
        backgrounds={where: rows.tolist() for where, rows in dataset.backgrounds.items()},
    )
    target = None if dataset.target is None else content_key(dataset.target)
    write_summary(data.folder, replace(summary, target_key=target))
    write_checks(data.folder, dataset.checks)
