"""From the `data` section of a spec to the checked tables that an audit works on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
import pandas as pd

from woe_lib.arrays import Ints
from woe_lib.checks import data as report
from woe_lib.checks.check import Check
from woe_lib.data import sampling
from woe_lib.data.columns import kinds
from woe_lib.data.columns.cells import Cells
from woe_lib.data.columns.features import choose_features, locate, read_features, with_other_columns
from woe_lib.data.columns.inputs import Inputs
from woe_lib.data.digest import digest
from woe_lib.data.read.sources import read_source
from woe_lib.data.read.table import Hints, Table
from woe_lib.data.validate.suites import check_against_training, check_user_suite
from woe_lib.errors import InputError, located
from woe_lib.hypotheses.groups import group_features
from woe_lib.names import Matcher, fold
from woe_lib.spec.data import DataOptions

_FEWEST_TO_TRAIN = 5
_Rows = TypeVar("_Rows", pd.DataFrame, pd.Series)


@dataclass(frozen=True)
class Dataset:
    """Every frame and series is indexed from 0."""

    training: pd.DataFrame
    """The features in the model's order, without the held-out rows."""
    target: pd.Series | None
    """Like `holdout` and `holdout_target`, None unless the audit trains its model."""
    holdout: pd.DataFrame | None
    holdout_target: pd.Series | None
    rows: pd.DataFrame
    """The features of the rows to explain, in file order."""
    carried: pd.DataFrame
    """The same rows with every column of the audit table."""
    row_ids: list[str]
    categorical: list[str]
    """The features that the spec or the model declares to be categories."""
    groups: dict[str, list[str]]
    segments: list[str]
    training_hash: str
    audit_data_hash: str
    sampling_rule: str
    checks: list[Check]


def load_dataset(
    options: DataOptions,
    folder: Path,
    inputs: Inputs,
    *,
    trains: bool,
    rows: int | Literal["all"],
    seed: int,
) -> Dataset:
    """Read, type, check and sample the data. Paths in `options` are relative to `folder`."""
    source, audited = _read_tables(options, folder, inputs, trains)
    cells = Cells(source, options.missing)
    spelling = locate(source, choose_features(source, options, inputs), "the model takes")
    features = read_features(cells, spelling, inputs, options.categorical)
    whole = with_other_columns(cells, features, spelling)
    declared = Matcher(features.columns).present([*options.categorical, *inputs.categorical])
    features, checks = _treat_dates_and_ids(features, set(declared), trains, source.label)
    names = list(features.columns)
    training_hash = _hash(whole, names)

    training, target, holdout, holdout_target = features, None, None, None
    positions, pool = np.arange(len(audited.frame)), f"rows of {audited.label}"
    if trains:
        labels = read_target(cells, options)
        held = sampling.hold_out(labels, seed)
        training, target = (part.drop(held).reset_index(drop=True) for part in (features, labels))
        holdout, holdout_target = _take(features, held), _take(labels, held)
        if audited is source:
            positions, pool = held, f"held-out rows of {source.label}"

    if audited is source:
        audit = _take(whole, positions)
        audit_hash = _hash(audit, names) if trains else training_hash
    else:
        audit = _read_audit(Cells(audited, options.missing), features)
        audit_hash = _hash(audit, names)
    ids = _take(read_row_ids(audited, options), positions)
    groups = read_groups(options, names)
    segments = read_segments(options, audit, audited.label)

    checks += [report.PassedOver([*dict.fromkeys(source.notes + audited.notes)])]
    if options.expectations is not None:
        checks += check_user_suite(folder / options.expectations, audit)
    checks += check_against_training(training, audit[names], declared)

    chosen = sampling.sample(len(audit), rows, seed)
    carried = _take(audit, chosen)
    return Dataset(
        training=training,
        target=target,
        holdout=holdout,
        holdout_target=holdout_target,
        rows=carried[names],
        carried=carried,
        row_ids=_take(ids, chosen).astype("str").tolist(),
        categorical=[name for name in names if name in declared],
        groups=groups,
        segments=segments,
        training_hash=training_hash,
        audit_data_hash=audit_hash,
        sampling_rule=(
            f"All {len(audit):,} {pool}."
            if len(chosen) == len(audit)
            else f"A random sample of {len(chosen):,} of the {len(audit):,} {pool}, seed {seed}."
        ),
        checks=checks,
    )


def _read_tables(
    options: DataOptions, folder: Path, inputs: Inputs, trains: bool
) -> tuple[Table, Table]:
    """The training and audit tables, once the spec's column names are known to be in them."""
    if options.training is None:
        raise InputError("data.training is missing. Name the data that the model was fitted on.")
    if trains and options.target is None:
        raise InputError("data.target is missing. Name the column that the model should predict.")
    named = [options.target, options.id, *options.drop, *options.categorical, *(inputs.names or ())]
    hints = Hints(options.columns, [name for name in named if name])
    source = audited = read_source(options.training, folder, hints)
    if options.audit is not None:
        audited = read_source(options.audit, folder, hints)

    in_source, in_audited = Matcher(source.columns), Matcher(audited.columns)
    kind = f"a column of {source.label}"
    # A model that names its inputs cannot take the target for one, so the file may lack it.
    if options.target is not None and (trains or inputs.names is None):
        in_source.resolve(options.target, "data.target", kind)
    for name in options.drop:
        if in_audited.find(name) is None:
            in_source.resolve(name, "data.drop", kind)
    for name in options.categorical:
        in_source.resolve(name, "data.categorical", kind)
    return source, audited


def _read_audit(cells: Cells, training: pd.DataFrame) -> pd.DataFrame:
    spelling = locate(cells.table, list(training.columns), "is a feature")
    columns = {name: cells.read_like(own, training[name]) for name, own in spelling.items()}
    return with_other_columns(cells, pd.DataFrame(columns, copy=False), spelling)


def read_target(cells: Cells, options: DataOptions) -> pd.Series:
    table, matcher = cells.table, Matcher(cells.table.columns)
    (name,) = matcher.present([options.target])
    labels = cells.read(name, "category" if name in matcher.present(options.categorical) else "any")
    if labels.isna().any():
        fault = "but training needs a target in every row. Fill it in or remove the row."
        raise table.refusal(int(labels.isna().argmax()), name, fault)
    if len(labels) < _FEWEST_TO_TRAIN:
        raise InputError(
            f"{table.label} has too few rows to train on: {len(labels)}. "
            f"Give at least {_FEWEST_TO_TRAIN}."
        )
    if labels.nunique() == 1:
        raise InputError(
            f'{table.label}: column "{name}" is "{labels.iloc[0]}" in every row, so there is '
            "nothing to predict. Check data.target."
        )
    return labels.rename(name)


def read_row_ids(table: Table, options: DataOptions) -> pd.Series:
    if options.id is None:
        return pd.Series(np.arange(len(table.frame)))
    name = Matcher(table.columns).resolve(options.id, "data.id", f"a column of {table.label}")
    ids = Cells(table, options.missing).text(name)
    if ids.isna().any():
        fault = "but every row needs an id. Fill it in, or remove data.id to number the rows."
        raise table.refusal(int(ids.isna().argmax()), name, fault)
    if not ids.is_unique:
        again = int(ids.duplicated().argmax())
        first = table.place(int((ids == ids.iloc[again]).argmax()))
        raise table.refusal(
            again,
            name,
            f"a duplicate of the id at {first.removeprefix(f'{table.label}: ')}. "
            "Make the ids unique, or remove data.id to number the rows.",
        )
    return ids


def _treat_dates_and_ids(
    features: pd.DataFrame, declared: set[str], trains: bool, label: str
) -> tuple[pd.DataFrame, list[Check]]:
    """A model trained here goes without dates and free text. The user's own keeps its inputs."""
    columns = {str(name): values for name, values in features.items() if name not in declared}
    dates = [name for name, values in columns.items() if kinds.is_date(values)]
    texts = [n for n, values in columns.items() if n not in dates and kinds.is_free_text(values)]
    serials = [name for name, values in columns.items() if kinds.is_serial(name, values)]
    if not trains:
        return features, [
            report.DateColumns(dates, left_out=False),
            report.IdColumns([], texts + serials),
        ]
    if len(dates + texts) == features.shape[1]:
        raise InputError(f"{label} has only dates and ids to train on. Add other columns.")
    checks: list[Check] = [
        report.DateColumns(dates, left_out=True),
        report.IdColumns(texts, serials),
    ]
    return features.drop(columns=dates + texts), checks


def read_groups(options: DataOptions, features: Sequence[str]) -> dict[str, list[str]]:
    """The groups, with their columns spelled as the data spells them."""
    matcher, groups = Matcher(features), {}
    for group, names in options.groups.items():
        key = f"data.groups.{group}"
        groups[group] = list(dict.fromkeys(matcher.resolve(name, key) for name in names))
        if matcher.find(group) not in (None, *groups[group]):
            raise InputError(f"{key} has the name of a feature outside it. Rename the group.")
    with located("data."):
        group_features(features, groups)
    return groups


def read_segments(options: DataOptions, audit: pd.DataFrame, label: str) -> list[str]:
    columns, kind = Matcher(audit.columns), f"a column of {label}"
    return list(dict.fromkeys(columns.resolve(n, "data.segments", kind) for n in options.segments))


def _hash(table: pd.DataFrame, features: list[str]) -> str:
    """The order and spelling of the features matter to an audit. Those of other columns do not."""
    others = sorted(set(table.columns) - set(features), key=lambda name: (fold(name), name))
    return digest(table[features + others].set_axis([*features, *map(fold, others)], axis=1))


def _take(values: _Rows, positions: Ints) -> _Rows:
    return values.iloc[positions].reset_index(drop=True)
