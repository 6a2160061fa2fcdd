"""Turns the `data` section of a spec into the checked tables that an audit works on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.checks import reading as report
from woe_lib.checks.check import Check, findings_of
from woe_lib.checks.data import NotCompared
from woe_lib.checks.feeds import ColumnFault
from woe_lib.data.columns import roles
from woe_lib.data.columns.cells import ColumnReader
from woe_lib.data.columns.features import (
    choose_features,
    locate,
    on_infinity,
    read_features,
    with_empty_text,
    with_other_columns,
)
from woe_lib.data.columns.inputs import ModelInputs
from woe_lib.data.columns.screening import infinities_made_gaps, screen
from woe_lib.data.columns.spellings import (
    Spellings,
    Variants,
    changed_levels,
    merged_levels,
    similar_levels,
)
from woe_lib.data.conditions import NoRowMeetsError, rows_meeting
from woe_lib.data.digest import table_digest
from woe_lib.data.read.sources import read_source
from woe_lib.data.read.table import Hints, Table
from woe_lib.data.reason_codes import CODE_COLUMNS, read_codes, with_code_groups
from woe_lib.data.sampling import Sampling, hold_out
from woe_lib.data.validate.feeds import check_feeds
from woe_lib.data.validate.suites import check_against_training, check_user_suite
from woe_lib.errors import InputError
from woe_lib.hypotheses.codes import ReasonCode
from woe_lib.names import Matcher, fold
from woe_lib.spec.data import DataOptions


@dataclass(frozen=True)
class AllRows:
    """Every row of the audited table, before `data.where` and the sampling.

    `rows`, `carried` and `scores` are as in `Dataset`. `meets` marks the rows that `where` keeps.
    """

    rows: pd.DataFrame
    carried: pd.DataFrame
    row_ids: list[str]
    scores: pd.Series | None
    meets: Bools


@dataclass(frozen=True)
class Dataset:
    """Holds an audit's training data and sampled rows. Every frame and series is indexed from 0."""

    training: pd.DataFrame
    """The features in the model's order, without the held-out rows."""
    rows: pd.DataFrame
    """The features of the rows to explain, in file order."""
    carried: pd.DataFrame
    """The same rows with every column of the audit table."""
    row_ids: list[str]
    draw: Ints
    """Each row's rank in the draw: those below n are the rows that `rows: n` gives."""
    sampling: Sampling
    groups: dict[str, list[str]]
    segments: list[str]
    training_hash: str
    audit_data_hash: str
    checks: list[Check]
    target: pd.Series | None = None
    """The target of `training`, if known. Values may be missing unless the audit trains a model."""
    weights: pd.Series | None = None
    """The sample weights of `training`, if the spec names them."""
    holdout: pd.DataFrame | None = None
    """The held-out features. Like `holdout_target`, it is None unless the audit trains a model."""
    holdout_target: pd.Series | None = None
    audit_target: pd.Series | None = None
    """The target of `rows`, if the audit table has it. Values may be missing."""
    scores: pd.Series | None = None
    """The logged score of each row, as text with a decimal point. Values may be missing."""
    categorical: list[str] = field(default_factory=list)
    """The features that the spec or the model declares to be categories."""
    spellings: Spellings = field(default_factory=dict)
    variants: Variants = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    """The audit table's own name for each feature."""
    backgrounds: dict[str, Ints] = field(default_factory=dict)
    """For each `background_where`, the positions in `training` that meet it."""
    training_ids: pd.Series | None = None
    """The ids of `training`, like `holdout_ids` those of `holdout`, if its table has `data.id`."""
    holdout_ids: pd.Series | None = None
    codes: list[ReasonCode] = field(default_factory=list)
    engineered: pd.DataFrame | None = None
    """With `model.features_from`, `training` in the columns that groups and codes name."""
    all_rows: AllRows | None = None
    """None where the values of the features are not known."""

    @property
    def available(self) -> int:
        """The number of rows that the sample was drawn from."""
        return self.sampling.available

    @property
    def features(self) -> list[str]:
        """The columns that reasons are given in."""
        return [*(self.rows if self.engineered is None else self.engineered).columns]

    @property
    def sampling_rule(self) -> str:
        """A sentence that says how the audited rows were chosen."""
        return self.sampling.rule(len(self.rows))

    def narrowed(self, positions: Ints, draw: Ints, sampling: Sampling) -> Self:
        """Returns a copy that has only the audited rows at `positions`."""
        return replace(
            self,
            rows=_take(self.rows, positions),
            carried=_take(self.carried, positions),
            row_ids=[self.row_ids[at] for at in positions],
            audit_target=_take(self.audit_target, positions),
            scores=_take(self.scores, positions),
            draw=draw,
            sampling=sampling,
        )


Predict = Callable[[Dataset, pd.DataFrame], Floats]
"""Returns the `prediction` of each row of a frame of features. The data set is not yet filtered."""


Engineer = Callable[[Dataset, pd.DataFrame], pd.DataFrame]
"""Returns a frame of raw rows in the columns that `model.features_from` gives reasons in."""


@dataclass(frozen=True, kw_only=True)
class Loading:
    """Holds what an audit asks of its data, besides the spec's `data` section.

    settle: returns the spellings under which the model gives the logged scores, if there are any.
    check_width: gets the numbers of features and training rows before the slow checks.
    copies: the folder that was given to `fingerprint`.
    """

    trains: bool = False
    rows: int | Literal["all"] = "all"
    seed: int = 0
    predict: Predict | None = None
    engineer: Engineer | None = None
    settle: Callable[[Dataset], Spellings] | None = None
    background_where: Sequence[str] = ()
    check_width: Callable[[int, int], None] | None = None
    copies: Path | None = None


def load_dataset(
    options: DataOptions, folder: Path, inputs: ModelInputs, asked: Loading
) -> Dataset:
    """Reads, types, checks, filters and samples the data. Paths are relative to `folder`."""
    trains, seed, predict, copies = asked.trains, asked.seed, asked.predict, asked.copies
    source, audited = _read_tables(options, folder, copies, inputs, trains)
    advice = on_infinity(inputs, trains)
    cells = audit_cells = ColumnReader(source, options.missing, advice)
    weights = roles.read_weights(cells, options)
    spelling = locate(source, choose_features(source, options, inputs), "the model takes")
    features = read_features(cells, spelling, inputs, options.categorical)
    if audited is not source:
        audit_cells = ColumnReader(audited, options.missing, advice)
        features = with_empty_text(features, audit_cells, inputs)
    whole = with_other_columns(cells, features, spelling)
    declared = Matcher(features.columns).present([*options.categorical, *inputs.categorical])
    features, checks = screen(features, set(declared), trains, source.label)
    names = list(features.columns)
    training_hash = _hash(whole, names)

    fitted, held = np.arange(len(features)), None
    target, holdout_target = roles.carried_target(whole, options), None
    if trains:
        labels = roles.read_target(cells, options)
        held = labels.index.to_numpy()[hold_out(labels, seed)]
        fitted = labels.index.drop(held).to_numpy()
        target, holdout_target = (labels[part].reset_index(drop=True) for part in (fitted, held))
        checks.append(report.Unlabelled(str(labels.name), len(whole) - len(labels), len(whole)))
    if asked.check_width:
        asked.check_width(len(names), len(fitted))

    positions, pool = np.arange(len(audited.frame)), f"rows of {audited.label}"
    if audited is not source:
        headers = locate(audited, names, "is a feature")
        audit = _read_audit(audit_cells, headers, features)
    elif held is not None:
        positions, pool = held, f"held-out {pool}"
        headers, audit = spelling, _take(whole, held)
    else:
        headers, audit = spelling, whole

    tables = [(source, spelling), (audited, headers)]
    checks.append(report.SimilarLevels(similar_levels(features, audit)))
    if advice is None:
        checks.append(report.InfinitiesAsGaps(infinities_made_gaps(tables, options.missing)))
    ids = roles.read_training_ids(cells, options)
    dataset = Dataset(
        training=_take(features, fitted),
        target=target,
        weights=_take(weights, fitted),
        holdout=None if held is None else _take(features, held),
        holdout_target=holdout_target,
        training_ids=_take(ids, fitted),
        holdout_ids=None if held is None else _take(ids, held),
        rows=audit[names],
        carried=audit,
        row_ids=_take(roles.read_row_ids(audited, options), positions).astype("str").tolist(),
        audit_target=roles.carried_target(audit, options),
        scores=_take(roles.read_scores(audit_cells, options), positions),
        draw=np.arange(len(audit)),
        sampling=Sampling(len(audit), pool, seed),
        categorical=[name for name in names if name in declared],
        spellings=changed_levels(features, tables),
        variants=merged_levels(features, tables[: 1 + (audited is not source)]),
        headers=headers,
        groups={},
        segments=roles.read_segments(options, audit, audited.label),
        training_hash=training_hash,
        audit_data_hash=training_hash if audit is whole else _hash(audit, names),
        checks=[*checks, report.PassedOver([*dict.fromkeys(source.notes + audited.notes)])],
    )
    if asked.settle:
        dataset = replace(dataset, spellings=asked.settle(dataset))
    made = asked.engineer(dataset, dataset.training) if asked.engineer else None
    named = features if made is None else made
    groups, codes = roles.read_groups(options, [*named.columns]), []
    if options.reasons is not None:
        sheet = read_source(options.reasons, folder, Hints(names=CODE_COLUMNS), copies)
        codes = read_codes(sheet, named, groups, audit.columns, whole.columns)
        groups = with_code_groups(groups, codes, [*named.columns])
    dataset = replace(dataset, engineered=made, groups=groups, codes=codes)
    checks = [*dataset.checks]
    if options.expectations is not None:
        checks += check_user_suite(folder / options.expectations, audit)
    if audit is whole:
        checks.append(NotCompared())
    else:
        checks += check_feeds(dataset.training, dataset.rows, declared)
        checks += check_against_training(dataset.training, dataset.rows, declared)
    try:
        kept = rows_kept(dataset, options.where, predict)
    except NoRowMeetsError as error:
        # A broken feed can move every score to one side of the condition.
        faults = (c for c in checks if isinstance(c, ColumnFault) and c.suspects)
        raise InputError(
            " ".join([*(f.message for f in findings_of(faults)), str(error)])
        ) from None
    predictions = predict and cache(partial(predict, dataset, dataset.training))
    backgrounds = {
        condition: rows_meeting(
            condition, "background_where", _take(whole, fitted), spelling, predictions
        )
        for condition in dict.fromkeys(asked.background_where)
    }

    sampling = Sampling(len(kept), pool, seed, options.where)
    chosen, draw = sampling.draw(asked.rows)
    meets = np.isin(np.arange(len(audit)), kept)
    all_rows = AllRows(dataset.rows, audit, dataset.row_ids, dataset.scores, meets)
    dataset = replace(dataset, backgrounds=backgrounds, checks=checks, all_rows=all_rows)
    return dataset.narrowed(kept[chosen], draw, sampling)


def rows_kept(dataset: Dataset, where: str | None, predict: Predict | None) -> Ints:
    """Returns the positions of the audited rows that meet `data.where`."""
    if where is None:
        return np.arange(len(dataset.rows))
    predictions = predict and partial(predict, dataset, dataset.rows)
    return rows_meeting(where, "data.where", dataset.carried, dataset.headers, predictions)


def _read_tables(
    options: DataOptions, folder: Path, copies: Path | None, inputs: ModelInputs, trains: bool
) -> tuple[Table, Table]:
    """Returns the training and audit tables, after checking the spec's column names in them."""
    if options.training is None:
        raise InputError("data.training is missing. Name the data that the model was fitted on.")
    if trains and options.target is None:
        raise InputError("data.target is missing. Name the column that the model should predict.")
    hints = Hints.of(options, inputs.names)
    source = audited = read_source(options.training, folder, hints, copies)
    if options.audit is not None:
        audited = read_source(options.audit, folder, hints, copies)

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
    for name in in_audited.present([options.target, *options.segments]):
        audited.check_distinct(name)
    return source, audited


def _read_audit(
    cells: ColumnReader, spelling: dict[str, str], training: pd.DataFrame
) -> pd.DataFrame:
    columns = {name: cells.read_like(own, training[name]) for name, own in spelling.items()}
    return with_other_columns(cells, pd.DataFrame(columns, copy=False), spelling)


def _hash(table: pd.DataFrame, features: list[str]) -> str:
    """Returns a table's checksum. Column order and spelling count only for the features."""
    others = sorted(set(table.columns) - set(features), key=lambda name: (fold(name), name))
    return table_digest(table[features + others].set_axis([*features, *map(fold, others)], axis=1))


def _take(values: Any, positions: Ints) -> Any:
    return None if values is None else values.iloc[positions].reset_index(drop=True)
