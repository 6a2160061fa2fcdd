"""Follows each feature through scikit-learn's transformers, by their fitted structure."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import preprocessing as pre
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import FeatureUnion

from woe_lib.models.levels import Levels
from woe_lib.models.libraries import library_of
from woe_lib.models.subclasses import pipeline_steps

_SCALERS = (
    pre.Binarizer,
    pre.MaxAbsScaler,
    pre.MinMaxScaler,
    pre.PowerTransformer,
    pre.QuantileTransformer,
    pre.RobustScaler,
    pre.StandardScaler,
)
_ENCODERS = (pre.OneHotEncoder, pre.OrdinalEncoder, pre.TargetEncoder)


class ColumnOrigin(NamedTuple):
    """Names the one feature that a column depends on.

    raw: whether its values are unchanged, but for the `markers` that imputers have replaced.
    """

    feature: int
    raw: bool = True
    markers: tuple[Any, ...] = ()


Columns = list[ColumnOrigin]


@dataclass
class Lineage:
    """Collects the levels or numbers that transformers expect of each feature, by position."""

    levels: dict[int, Levels] = field(default_factory=dict)
    numeric: set[int] = field(default_factory=set)

    def follow(self, step: Any, columns: Columns | None) -> Columns | None:
        """Returns the origins of a step's outputs, or None unless it is known to be columnwise.

        Types must match exactly, since a subclass can do anything.
        """
        kind = type(step)
        if columns is None or step is None or (kind is str and step == "passthrough"):
            return columns
        if kind is str:
            return []
        if kind is FrozenEstimator:
            return self.follow(step.estimator, columns)
        if (running := pipeline_steps(step)) is not None:
            for inner in running:
                columns = self.follow(inner, columns)
            return columns
        if kind is FeatureUnion:
            return _joined([self.follow(inner, columns) for _, inner in step.transformer_list])
        if kind is ColumnTransformer:
            taken = [(inner, [columns[j] for j in own]) for inner, own in branches(step)]
            return _joined([self.follow(inner, own) for inner, own in taken])
        if kind is pre.FunctionTransformer and step.func is None:
            return columns
        if isinstance(step, SelectorMixin) and library_of(step) == "sklearn":
            return [columns[j] for j in step.get_support(indices=True)]
        if kind is MissingIndicator:
            return [ColumnOrigin(columns[j].feature, raw=False) for j in step.features_]
        if kind is SimpleImputer:
            return self._impute(step, columns)
        if kind in _ENCODERS:
            for origin, fitted in zip(columns, step.categories_, strict=True):
                if origin.raw:
                    # A gap that got past an imputer was None, whatever it has become since.
                    passed = origin.markers and pd.isna(fitted).any()
                    # A column of text that was empty in fitting has no level to show its type.
                    text = fitted.dtype == object and pd.isna(fitted).all()
                    self.need_levels(
                        origin, Levels([*fitted, None] if passed else fitted, text=text)
                    )
            return _repeated(columns, _encoded_widths(step))
        if (widths := _numeric_widths(step)) is not None:
            self.need_numbers(columns)
            return _repeated(columns, widths)
        return None

    def need_numbers(self, columns: Columns) -> None:
        """Records that the features which reach these columns unchanged must be numeric."""
        self.numeric.update(origin.feature for origin in columns if origin.raw)

    def need_levels(self, origin: ColumnOrigin, levels: Levels) -> None:
        """Adds to a feature's levels. Members that were fitted on different rows each know some."""
        levels |= Levels(origin.markers)
        known = self.levels.get(origin.feature)
        self.levels[origin.feature] = known | levels if known else levels

    def _impute(self, step: Any, columns: Columns) -> Columns | None:
        if step.strategy in ("mean", "median"):
            self.need_numbers(columns)
        # A column that was empty in fitting is dropped.
        kept = [
            step.keep_empty_features or own is None or pd.notna(own) for own in step.statistics_
        ]
        filled = [
            origin._replace(markers=(*origin.markers, step.missing_values))
            for origin, keep in zip(columns, kept, strict=True)
            if keep
        ]
        return _joined([filled, self.follow(step.indicator_ or "drop", columns)])


def branches(step: Any) -> Iterator[tuple[Any, list[int]]]:
    """Yields the transformers that a fitted ColumnTransformer runs, with their input positions."""
    for name, inner, _ in step.transformers_:
        taken = list(step._transformer_to_input_indices[name])
        if taken and not (isinstance(inner, str) and inner == "drop"):
            yield inner, taken


def gave_frames(steps: list[Any], *, last_is_named: bool = False) -> bool:
    """Returns whether the steps were fitted under a global `transform_output="pandas"`.

    The sign is a step that took column names from one that gives arrays when left to itself.
    """
    named = [hasattr(step, "feature_names_in_") for step in steps[1:]] + [last_is_named]
    for step, next_is_named in zip(steps, named, strict=False):
        if (running := pipeline_steps(step)) is not None:
            if gave_frames(running, last_is_named=next_is_named):
                return True
        elif library_of(step) == "sklearn" and "_sklearn_output_config" not in vars(step):
            if next_is_named and type(step) not in (pre.FunctionTransformer, FrozenEstimator):
                return True
            parts = getattr(step, "transformers_", getattr(step, "transformer_list", ()))
            if any(gave_frames([part[1]]) for part in parts):
                return True
    return False


def _encoded_widths(step: Any) -> Any:
    if type(step) is pre.OneHotEncoder:
        return step._n_features_outs
    return len(step.classes_) if getattr(step, "target_type_", None) == "multiclass" else 1


def _numeric_widths(step: Any) -> Any:
    """Returns how many columns a numeric transformer makes of each, or None if it may mix them."""
    kind = type(step)
    if kind in _SCALERS:
        return 1
    if kind is pre.FunctionTransformer:
        elementwise = isinstance(step.func, np.ufunc) and step.func.nin == 1 and not step.kw_args
        return 1 if elementwise else None
    if kind is pre.KBinsDiscretizer:
        return 1 if step.encode == "ordinal" else step.n_bins_
    if kind is pre.SplineTransformer:
        return step.n_features_out_ // step.n_features_in_
    return None


def _repeated(columns: Columns, widths: Any) -> Columns:
    features = np.repeat([origin.feature for origin in columns], widths)
    return [ColumnOrigin(int(feature), raw=False) for feature in features]


def _joined(parts: list[Columns | None]) -> Columns | None:
    if any(part is None for part in parts):
        return None
    return [origin for part in parts for origin in part or ()]
