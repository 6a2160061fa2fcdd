"""Reads and validates the data, and keeps the part that the audit works on."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats
from woe_lib.audit.cache.keys import NOT_IN_KEY
from woe_lib.audit.cache.stage import CachedStage, Runner, Stage, write_summary
from woe_lib.audit.data import ENGINEERED, Data, DataSummary, WholeTable, content_key, unusual_rows
from woe_lib.audit.data_sources import DataSources
from woe_lib.audit.model_on_data import predictor_for
from woe_lib.audit.stages.train import fit
from woe_lib.checks.catalog import write_checks
from woe_lib.data.columns.inputs import ModelInputs
from woe_lib.data.columns.segments import segment_labels
from woe_lib.data.columns.spellings import Spellings
from woe_lib.data.conditions import mentions
from woe_lib.data.read.sources import is_local, source_label
from woe_lib.data.text import as_text
from woe_lib.errors import InputError, located
from woe_lib.explainers.registry import EXPLAINERS
from woe_lib.hashing import digest
from woe_lib.models.adapt import adapt
from woe_lib.models.doubts import may_be_misread
from woe_lib.models.selecting import prepare_on
from woe_lib.models.sources import ModelSource
from woe_lib.names import Matcher
from woe_lib.spec.audit import Spec
from woe_lib.spec.data import DataOptions
from woe_lib.spec.method import BackgroundOptions, MethodOptions
from woe_lib.spec.model import ModelOptions
from woe_lib.stats.looks import ROW_LOOKS

if TYPE_CHECKING:
    from woe_lib.data.dataset import Dataset
    from woe_lib.models.engineering import Front


@dataclass(frozen=True)
class ValidatedData(Data):
    """The data, with the checksum of each source as it was found, by its key in the spec."""

    sources: dict[str, str]


@dataclass(frozen=True)
class ValidateData(Stage[ValidatedData]):
    """Takes a checksum of each source, and reads the data unless the cache has that content."""

    name = "validate"
    title = "Validating the data"
    label = "validate data"

    spec: Spec
    folder: Path
    model: ModelSource | None

    def run(self, runner: Runner) -> ValidatedData:
        spec, sources = self.spec, DataSources.of(self.spec, self.folder)
        with runner.scratch() as copies:
            stage = _ReadData(
                sources=sources,
                checksums={key: sources.fingerprint(key, copies) for key in sources.sources},
                rows=ROW_LOOKS[-1] if spec.row_count == "auto" else spec.row_count,
                seed=spec.seed,
                model=self.model,
                trains=bool(spec.model and spec.model.train),
                conditions=_Conditions.of(spec),
                named=spec.named_columns,
                explainers=spec.explainers,
                copies=copies,
            )
            return runner.compute(stage)


@dataclass(frozen=True)
class _Conditions:
    """What the spec's conditions need. One may name today's date, and the model's prediction."""

    backgrounds: list[str]
    today: date
    output: Any
    model_to_train: ModelOptions | None

    @classmethod
    def of(cls, spec: Spec) -> Self | None:
        """Returns None if the spec has no condition."""
        options = (each for each in spec.explainers.values() if isinstance(each, BackgroundOptions))
        backgrounds = sorted({each.background_where for each in options if each.background_where})
        if not (spec.data.where or backgrounds):
            return None
        to_train = spec.model if spec.model and spec.model.train else None
        return cls(backgrounds, date.today(), spec.output, to_train)


@dataclass(frozen=True, kw_only=True)
class _ReadData(CachedStage[ValidatedData]):
    """Reads, types, checks and samples the tables."""

    name = ValidateData.name
    title = ValidateData.title
    label = ValidateData.label
    version = 7
    libraries = ("pyarrow", "scipy", "duckdb", "great-expectations")

    sources: DataSources
    checksums: dict[str, str]
    rows: int | Literal["all"]
    seed: int
    model: ModelSource | None
    trains: bool
    conditions: _Conditions | None
    named: list[str]
    # These only refuse a budget early. Planning the explainer would refuse it too.
    explainers: dict[str, MethodOptions] = field(metadata=NOT_IN_KEY)
    # The folder holds the remote sources, whose content is in `checksums`.
    copies: Path = field(metadata=NOT_IN_KEY)

    def compute(self, folder: Path) -> None:
        from woe_lib.data.dataset import Loading, load_dataset
        from woe_lib.data.imported_runs import with_logged_runs

        sources, home = self.sources, self.sources.folder
        inputs = self.model.inputs() if self.model else ModelInputs() if self.trains else None
        model = self.model
        engineering = _Engineering(model) if model and model.options.features_from else None
        asked = Loading(
            trains=self.trains,
            rows=self.rows,
            seed=self.seed,
            predict=self._predictions if self.model or self.trains else None,
            engineer=engineering,
            settle=self._settled,
            background_where=self.conditions.backgrounds if self.conditions else [],
            check_width=self._check_width,
            copies=self.copies,
        )
        logged: dict[str, Floats] = {}
        if sources.imported:
            paths = {name: home / path for name, path in sources.imported.items()}
            dataset, logged = with_logged_runs(paths, sources.options, home, inputs, asked)
        else:
            dataset = load_dataset(sources.options, home, inputs or ModelInputs(), asked)
        for key, source in sources.sources.items():
            # Otherwise the new content would be cached under the old content's name.
            if is_local(source) and sources.fingerprint(key) != self.checksums[key]:
                raise InputError(f"{source} changed while it was being read. Run the audit again.")
        _keep(Data(folder), dataset, logged, sources, self.named, self.copies, engineering)

    def read(self, folder: Path) -> ValidatedData:
        return ValidatedData(folder, self.checksums)

    def _check_width(self, features: int, rows: int) -> None:
        for name, options in self.explainers.items():
            if method := EXPLAINERS.get(type(options)):
                with located(f"explainers.{name}."):
                    method.check_width(options, features, rows)

    def _settled(self, dataset: "Dataset") -> Spellings:
        """Returns the data's spellings, with whatever the logged score shows of the reading."""
        training, spellings, scores = dataset.training, dataset.spellings, dataset.scores
        if self.model and scores is not None and may_be_misread(training, spellings):
            from woe_lib.models.settling import settled_by_log

            # Checking the model meets any refusal again, after the data's own faults.
            with suppress(InputError):
                model, score_as = self.model.open().model, self.sources.options.score_as
                return settled_by_log(model, training, spellings, dataset.rows, scores, score_as)
        return spellings

    def _predictions(self, dataset: "Dataset", rows: pd.DataFrame) -> Floats:
        """Returns what a condition means by `prediction`, for each of the rows."""
        assert self.conditions is not None
        training, categorical = dataset.training, dataset.categorical
        if self.model:
            model = self.model.open().model
        else:
            options = self.conditions.model_to_train
            assert options is not None
            model = adapt(
                fit(options, training, dataset.target, categorical, self.seed, dataset.weights)
            )
        predictor = predictor_for(model, training, rows, categorical, dataset.spellings)
        return predictor.explained(predictor.encoding.encode(rows), self.conditions.output)


class _Engineering:
    """Makes the features of `model.features_from`, in types that a file can hold."""

    def __init__(self, model: ModelSource) -> None:
        self._model = model
        self._front: Front | None = None

    def __call__(self, dataset: "Dataset", rows: pd.DataFrame) -> pd.DataFrame:
        made = self._opened(dataset)(rows)
        if dataset.engineered is not None:
            self._opened(dataset).with_columns(made, dataset.features)
        words = [name for name, kind in made.dtypes.items() if kind.kind not in "fiub"]
        return made.assign(**{str(name): as_text(made[name]) for name in words})

    def made_from(self, dataset: "Dataset", named: list[str]) -> dict[str, list[str]]:
        """Returns the features that each named raw column goes into, in any row of either table."""
        groups = Matcher(dataset.groups).present(named)
        wanted = [*named, *(column for group in groups for column in dataset.groups[group])]
        if not (columns := Matcher(dataset.training.columns).present(wanted)):
            return {}
        assert dataset.all_rows is not None
        rows = pd.concat([dataset.training, dataset.all_rows.rows], ignore_index=True)
        return self._opened(dataset).made_from(rows, columns)

    def _opened(self, dataset: "Dataset") -> "Front":
        from woe_lib.models.engineering import Front

        if self._front is None:
            model = prepare_on(self._model.open().model, dataset.training, dataset.spellings)
            self._front = Front.of(model, str(self._model.options.features_from))
        return self._front


def _keep(
    data: Data,
    dataset: "Dataset",
    logged: dict[str, Floats],
    request: DataSources,
    named: list[str],
    copies: Path,
    engineering: _Engineering | None,
) -> None:
    ids, carried = pd.DataFrame({"row_id": dataset.row_ids}), dataset.carried
    needed = _needed_columns(carried, request.options, named)
    frames: dict[str, Any] = {
        "ids": ids,
        "draw": pd.DataFrame({"draw": dataset.draw}),
        "cells": _as_text(carried, needed),
        "segments": _segments(carried, dataset.segments),
    }
    features = engineering(dataset, dataset.rows) if engineering else dataset.rows
    if engineering:
        frames |= {f"{ENGINEERED}training": dataset.engineered, f"{ENGINEERED}rows": features}
    if every := dataset.all_rows:
        whole = {
            "ids": pd.DataFrame({"row_id": every.row_ids, "meets": every.meets}),
            "rows": every.rows,
            f"{ENGINEERED}rows": engineering and engineering(dataset, every.rows),
            "cells": _as_text(every.carried, needed) if needed else None,
            "scores": every.scores,
            "segments": _segments(every.carried, dataset.segments) if dataset.segments else None,
        }
        frames |= {WholeTable.PREFIX + name: frame for name, frame in whole.items()}
    names = (
        "training",
        "target",
        "weights",
        "training_ids",
        "holdout_ids",
        "holdout",
        "holdout_target",
        "rows",
        "audit_target",
        "scores",
    )
    for name, frame in (frames | {name: getattr(dataset, name) for name in names}).items():
        if frame is not None:
            data.write(name, frame)
    for name, values in logged.items():
        np.save(data.imported_file(name), values)

    options, folder = request.options, request.folder
    training = source_label(options.training, folder, copies) if options.training else None
    summary = DataSummary(
        features=dataset.features,
        categorical=dataset.categorical,
        groups=dataset.groups,
        codes=dataset.codes,
        made_from=engineering.made_from(dataset, named) if engineering else {},
        rows=len(ids),
        unusual_rows=unusual_rows(features) if dataset.training_hash else None,
        imported_runs={name: values.shape[1] for name, values in logged.items()},
        training_key=digest(content_key(dataset.training), dataset.categorical),
        rows_key=content_key(dataset.rows, ids),
        training_hash=dataset.training_hash or None,
        audit_data_hash=dataset.audit_data_hash,
        training_data=training,
        audit_data=source_label(options.audit, folder, copies) if options.audit else training,
        sampling_rule=dataset.sampling_rule,
        sampling=dataset.sampling,
        spellings=dataset.spellings,
        variants=dataset.variants,
        backgrounds={where: rows.tolist() for where, rows in dataset.backgrounds.items()},
    )
    fitted_to = [own for own in (dataset.target, dataset.weights) if own is not None]
    target = content_key(*fitted_to) if fitted_to else None
    write_summary(data.folder, replace(summary, target_key=target))
    write_checks(data.folder, dataset.checks)


def _needed_columns(table: pd.DataFrame, options: DataOptions, named: list[str]) -> list[str]:
    """Returns the columns to keep as text. No other column of the user's reaches the store."""
    wanted = Matcher(table.columns).present([*named, *options.segments, options.target])
    return [name for name in table.columns if name in wanted or mentions(options.where, name)]


def _as_text(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame({name: as_text(table[name]) for name in columns}, index=table.index)


def _segments(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame({name: segment_labels(table[name]) for name in columns})
