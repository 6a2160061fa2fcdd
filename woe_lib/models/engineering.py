"""Splits a Pipeline at `model.features_from`: the steps that make the features, and the rest."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline

from woe_lib import limits
from woe_lib.errors import InputError, listed
from woe_lib.models.converting import Converting, unwrapped
from woe_lib.models.environment.worker.recipe import chosen
from woe_lib.models.model import Model
from woe_lib.models.pipeline import PipelineModel
from woe_lib.models.selecting import prepare_on
from woe_lib.models.subclasses import pipeline_steps

_PROBE_ROWS = 1000
_TRIED_VALUES = 8
_CELLS_PER_CALL = 2_000_000


@dataclass(frozen=True)
class Front:
    """Turns raw rows into the input of one `step` of a prepared model.

    before, after: the steps before that one, and those from it on.
    """

    model: Model
    step: str
    before: list[Any]
    after: list[Any]

    @classmethod
    def of(cls, model: Model, step: str) -> "Front":
        """Raises InputError unless the model is a Pipeline that has this step."""
        fronts = fronts_of(model)
        if not fronts:
            raise InputError(
                f"model.features_from names a step of a Pipeline, and this {model.description} "
                "has no steps that can be read. Give the Pipeline itself, or remove the key."
            )
        if step not in fronts:
            raise InputError(
                f'model.features_from is "{step}", which is no step of the model. Name one of '
                f"{listed(fronts, most=30)}."
            )
        return fronts[step]

    def __call__(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Returns the engineered columns of the rows, indexed from 0."""
        made = self._made(rows)
        if (width := np.shape(made)[-1]) > limits.FEATURES and np.ndim(made) == 2:
            raise self._refusal(
                f"has {width:,} columns, and the limit is {limits.FEATURES:,}. Name an earlier "
                "step."
            )
        if not isinstance(made, pd.DataFrame):
            cells = np.asarray(made.toarray() if issparse(made) else made)
            made = pd.DataFrame(cells, columns=self._names(cells))
        made = made.rename(columns=str).reset_index(drop=True).infer_objects()
        if made.columns.has_duplicates:
            twice = listed(made.columns[made.columns.duplicated()])
            raise self._refusal(f"has more than one column named {twice}. Rename them.")
        return made

    def with_columns(self, made: pd.DataFrame, features: list[str]) -> pd.DataFrame:
        """Returns `made`, or raises InputError unless it has the training rows' `features`."""
        if [*made.columns] != features:
            odd = listed(made.columns.symmetric_difference(features)) or "their order"
            raise self._refusal(
                f"has other columns for some rows than for the training rows: they differ in "
                f"{odd}. Name an earlier step."
            )
        return made

    def has_own_names(self, rows: pd.DataFrame) -> bool:
        """Returns False if the new columns are only numbered, like "pca0", and so say nothing."""
        new = self(rows.head(_PROBE_ROWS)).columns.difference(rows.columns)
        return new.empty or not new.str.fullmatch(r"[a-z]*\d+").all()

    def rest(self, training: pd.DataFrame, made: pd.DataFrame) -> Model:
        """Returns the prepared model that takes the engineered columns. `made` is `training`'s."""
        arrays = not isinstance(self._made(training.head(1)), pd.DataFrame)
        rest = _core(self.model).ending_in(make_pipeline(*self.after), arrays=arrays)
        if arrays and rest.inputs.names:  # LightGBM makes up names for an array's columns.
            rest.name_inputs(tuple(made.columns))
        prepared, some = prepare_on(rest, made), slice(None, None, -(-len(made) // _PROBE_ROWS))
        self.check(prepared, training.iloc[some], made.iloc[some])
        return prepared

    def check(self, rest: Model, rows: pd.DataFrame, made: pd.DataFrame) -> None:
        """Raises InputError unless `rest` scores the rows' engineered columns as the whole does."""
        whole, ours = self.model.predict(rows), rest.predict(made)
        allowed = (1e-5 if self.model.float32 or rest.float32 else 1e-9) * np.abs(whole).max()
        if ours.shape != whole.shape or not np.abs(ours - whole).max() <= allowed:
            raise self._refusal(
                "does not give the model's own scores when the later steps are run on it, as when "
                "a calibrator's folds each fitted the earlier steps anew. Name an earlier step."
            )

    def made_from(self, rows: pd.DataFrame, columns: Iterable[str]) -> dict[str, list[str]]:
        """Returns the engineered columns that each of these raw ones goes into, if any.

        Every row is tried with several other values of the raw column. If the steps refuse such
        rows, it is taken to go into them all.
        """
        size, found = max(1, _CELLS_PER_CALL // rows.shape[1]), {}
        for name in columns:
            parts = (rows.iloc[at : at + size] for at in range(0, len(rows), size))
            moved = pd.concat([self._moved_by(part, rows[name]) for part in parts], axis=1)
            found[name] = [*moved.index[moved.any(axis=1)]]
        return {name: made for name, made in found.items() if made}

    def _moved_by(self, rows: pd.DataFrame, column: pd.Series) -> pd.Series:
        usual = self(rows)
        moved = pd.Series(False, usual.columns)
        for positions in _other_values(column, len(rows)):
            changed = rows.copy()
            changed[column.name] = column.array.take(positions)
            try:
                made = self(changed)[usual.columns]
            except (InputError, KeyError):
                return pd.Series(True, usual.columns)
            moved |= np.array([_differ(usual[name], made[name]) for name in usual])
        return moved

    def _made(self, rows: pd.DataFrame) -> Any:
        return _core(self.model).through(self.before, unwrapped(self.model, rows)[1])

    def _names(self, cells: Any) -> Any:
        names = _core(self.model).inputs.names
        for step in self.before:
            try:
                names = step.get_feature_names_out(getattr(step, "feature_names_in_", names))
            except Exception:  # Someone's own transformer may fail in any way.
                names = None
        if names is None or cells.ndim != 2 or len(names) != cells.shape[1]:
            raise self._refusal(
                "is an array whose columns have no names, so they could be nobody's reasons. Have "
                "the step before it return a DataFrame, or give it `get_feature_names_out`."
            )
        return names

    def _refusal(self, fault: str) -> InputError:
        return InputError(f'model.features_from: the input of the step "{self.step}" {fault}')


def fronts_of(model: Model) -> dict[str, Front]:
    """Returns a `Front` for each step of a prepared model, by the step's name and in order."""
    core = _core(model)
    splits = _splits(core.fitted) if isinstance(core, PipelineModel) else ()
    return {name: Front(model, name, before, after) for name, before, after in splits}


def _core(model: Any) -> Any:
    return _core(model.model) if isinstance(model, Converting) else model


def _splits(obj: Any) -> Iterator[tuple[str, list[Any], list[Any]]]:
    """Yields each step's name, the steps before it, and those from it on.

    A step within a step is named `outer__inner`, as in scikit-learn.
    """
    obj = chosen(obj)
    if isinstance(obj, FixedThresholdClassifier | TunedThresholdClassifierCV):
        yield from _splits(getattr(obj, "estimator_", obj.estimator))
    elif running := pipeline_steps(obj):
        steps = [step for step in running if step not in (None, "passthrough")]
        names = {id(step): name for name, step in obj.steps}
        for at, step in enumerate(steps):
            yield (name := names[id(step)]), steps[:at], steps[at:]
            for inner, before, after in _splits(step):
                yield f"{name}__{inner}", steps[:at] + before, after + steps[at + 1 :]
    elif folds := getattr(obj, "calibrated_classifiers_", None):
        for each in zip(*(_splits(fold.estimator) for fold in folds), strict=True):
            name, before, _ = each[0]
            yield name, before, [_calibrating(obj, [after for *_, after in each])]


def _calibrating(calibrator: Any, steps: list[list[Any]]) -> Any:
    """Returns a copy of a calibrator in which each fold's estimator is only these steps of it."""
    own = copy.copy(calibrator)
    own.calibrated_classifiers_ = [*map(copy.copy, own.calibrated_classifiers_)]
    for fold, after in zip(own.calibrated_classifiers_, steps, strict=True):
        fold.estimator = make_pipeline(*after)
    for name in ("feature_names_in_", "n_features_in_"):
        vars(own).pop(name, None)
        if hasattr(first := own.calibrated_classifiers_[0].estimator, name):
            setattr(own, name, getattr(first, name))
    return own


def _other_values(column: pd.Series, count: int) -> Iterator[Any]:
    """Yields `count` positions in the column: of values across its range, a gap, and at random."""
    codes = pd.factorize(column, sort=column.dtype.kind in "fiub", use_na_sentinel=False)[0]
    distinct = np.unique(codes, return_index=True)[1]
    spread = np.linspace(0, len(distinct) - 1, _TRIED_VALUES).astype(int)
    # Gaps sort last, and the largest value comes before them.
    for at in np.unique([*spread, max(0, len(distinct) - 2)]):
        yield np.full(count, distinct[at])
    yield np.random.default_rng(0).choice(distinct, count)


def _differ(one: pd.Series, other: pd.Series) -> bool:
    if one.dtype.kind in "fiub" and other.dtype.kind in "fiub":
        first, second = (own.to_numpy(float, na_value=np.nan) for own in (one, other))
        return not np.array_equal(first, second, equal_nan=True)
    return not one.astype(object).equals(other.astype(object))
