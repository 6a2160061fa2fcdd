"""Wraps an estimator, and any transformers before it, as a model."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from woe_lib.arrays import Floats, Ints
from woe_lib.data.columns.inputs import ModelInputs
from woe_lib.errors import InputError, listed
from woe_lib.models.calls import predicting
from woe_lib.models.estimator import Estimator
from woe_lib.models.levels import as_words
from woe_lib.models.libraries import is_booster, library_of, wrap
from woe_lib.models.libraries.scikit.estimator import Scikit
from woe_lib.models.lineage import ColumnOrigin, Columns, Lineage, branches, gave_frames
from woe_lib.models.model import Columnwise, Linear, Model, NoSteps, Trees
from woe_lib.models.outputs import require_probabilities
from woe_lib.models.threads import one_thread
from woe_lib.models.wrappers import members, saved_threshold, single_threaded, unwrap

_PROBE_ROWS = 64
_BARELY_USED = 0.01


class _Chain(NamedTuple):
    """Holds transformers, the estimator that follows them, and the members that it calls."""

    steps: list[Any]
    final: Estimator
    library: str
    members: list["_Chain"]
    held: tuple[Pipeline, ...] = ()

    @classmethod
    def of(cls, steps: list[Any], last: Any) -> "_Chain":
        inner = [cls.of(*unwrap(member)) for member in members(last)]
        # A wrapper that we do not know may hold a Pipeline, which tells all the same.
        held = (own for own in getattr(last, "__dict__", {}).values() if isinstance(own, Pipeline))
        return cls(steps, wrap(last), library_of(last), inner, tuple(held))

    def gave_frames(self) -> bool:
        own = gave_frames(self.steps, last_is_named=self.final.names is not None)
        own = own or any(gave_frames([each]) for each in self.held)
        return own or any(member.gave_frames() for member in self.members)


class PipelineModel(Model):
    """Runs a fitted estimator or Pipeline, and traces each feature through its steps."""

    takes_frames = True

    def __init__(self, obj: Any, *, arrays: bool = False) -> None:
        steps, final = unwrap(obj)
        self._obj, self._chain = obj, _Chain.of(steps, single_threaded(final))
        self._gives_frames = self._chain.gave_frames()
        self.takes_offset = self.final.takes_offset
        self.classes, self.scale = self.final.classes, self.final.scale
        self.float32, self.one_vs_all = self.final.float32, self.final.one_vs_all
        self.threshold = saved_threshold(obj, self.classes, self.scale)
        self.description = ("Pipeline ending in " if self._steps else "") + type(final).__name__
        self.description += self.final.remark
        if type(final).__name__ == "Booster":
            self.description = f"{library_of(final)} Booster"

        names, count = self.final.names, self.final.count
        if self._steps:
            names = getattr(self._steps[0], "feature_names_in_", None)
            count = getattr(self._steps[0], "n_features_in_", None)
        names = None if names is None else tuple(map(str, names))
        self.inputs = ModelInputs(names, count, finite=self.final.finite and not self._steps)
        # An estimator that counted its inputs but took no names was fitted on an array.
        self._arrays = names is None and (arrays or count is not None)
        if not self._steps and is_booster(library_of(final)):
            self._arrays = False
        self._survey(self.inputs.names)

    @property
    def final(self) -> Estimator:
        """The last step, which makes the predictions."""
        return self._chain.final

    @property
    def fitted(self) -> Any:
        """The user's own object."""
        return self._obj

    @property
    def _steps(self) -> list[Any]:
        return self._chain.steps

    @contextmanager
    def calling(self) -> Iterator[None]:
        """Runs the user's estimator on one thread, and with the kind of output it was fitted on."""
        output = "pandas" if self._gives_frames else None
        with one_thread(), config_context(transform_output=output):
            yield

    def prepare(self, training: pd.DataFrame) -> None:
        training = self._ordered(training)
        self._survey(tuple(training.columns), training)
        if self.final.unprepared:
            with predicting(), self.calling():
                self.final.prepare(self._transformed(training))
            self._survey(tuple(training.columns))

    def predict(self, frame: pd.DataFrame) -> Floats:
        with predicting(), self.calling():
            outputs = self.final.predict(self._transformed(frame))
        self.classes = self.final.classes
        return outputs

    def plain_call(self, frame: pd.DataFrame) -> Model | None:
        # Raw boosters have no such call, and libraries differ in what they call a margin.
        if not hasattr(self._obj, "score") or self.scale == "margin" or self.final.converts:
            return None
        frame = self._ordered(frame)
        if any(frame.dtypes.iloc[j] != "category" for j in self._coded) or not all(
            own.as_fitted(frame.iloc[:, j]) for j, own in self._levels.items()
        ):
            return None
        whole = copy.copy(self)
        whole._chain = _Chain([], Scikit(self._obj), "", [])
        whole._survey(None)
        return whole

    def other_calls(self, columns: int) -> list[Model]:
        others: list[Model] = []
        if self._steps or self._chain.members:
            others.append(other := copy.copy(self))
            other._gives_frames = not self._gives_frames
        if self.inputs.names is None and not self._arrays:
            others.append(other := copy.copy(self))
            other._arrays, other.inputs = True, replace(self.inputs, count=columns)
        return others

    def columnwise(self, training: pd.DataFrame) -> Columnwise | None:
        owner = self._owner()
        if owner is None:
            return None
        # The estimator may be anything, so check that plain numbers give the same predictions.
        probe = training.head(_PROBE_ROWS)
        expected = self.predict(probe)
        try:
            matrix = self._numbers(probe)
            same = matrix.shape[1] == len(owner) and np.allclose(
                self._on_numbers(matrix), expected, rtol=0, atol=1e-10 * np.abs(expected).max()
            )
        except InputError:
            return None
        if not same:
            return None
        ensemble = self.final.ensemble()
        coded = self._levels or self._categorical
        bare = not (self._steps or coded) and self._ordered(probe) is probe
        transform = NoSteps(self._numbers, self.final.numbers) if bare else self._numbers
        return Columnwise(transform, owner, self._on_numbers, ensemble, self.linear())

    def trees(self) -> Trees | None:
        return self.final.trees()

    def linear(self) -> Linear | None:
        return self.final.linear()

    def native_importances(self, training: pd.DataFrame) -> Floats | None:
        owner, importances = self._owner(), self.final.importances()
        if owner is None or importances is None:
            return None
        return np.bincount(owner, importances, training.shape[1]).astype(np.float64)

    def unused_features(self, training: pd.DataFrame) -> list[str] | None:
        owner, used = self._owner(), self.final.used()
        if owner is not None and used is not None:
            reached = set(owner[used])
        elif owner is not None and self._steps:
            reached = set(owner)
        elif self._steps and type(self._steps[0]) is ColumnTransformer:
            reached = {j for _, taken in branches(self._steps[0]) for j in taken}
        else:
            return None
        names = self.inputs.names or training.columns
        return [str(name) for j, name in enumerate(names) if j not in reached]

    def traced_features(self, training: pd.DataFrame) -> set[str]:
        names = self.inputs.names or training.columns
        traced = self._levels.keys() | self._lineage.numeric
        if self._chain.library in ("sklearn", "imblearn") and self.columnwise(training) is not None:
            traced |= set(range(len(names))) - self._categorical
        # CatBoost's levels are hidden, but a column that it barely uses need show no effect.
        if (
            self._chain.library == "catboost"
            and (own := self.native_importances(training)) is not None
        ):
            traced |= set(np.flatnonzero(own < _BARELY_USED * own.sum()).tolist())
        return {str(names[j]) for j in traced}

    def name_inputs(self, names: tuple[str, ...]) -> None:
        super().name_inputs(names)
        self._survey(names)

    def unseen_levels(self, training: pd.DataFrame) -> dict[str, list[object]] | None:
        if not self._levels:
            return None
        training = self._ordered(training)
        unseen = {j: own.unseen(training.iloc[:, j]) for j, own in sorted(self._levels.items())}
        return {str(training.columns[j]): values for j, values in unseen.items() if values}

    def fitting_input(self, frame: pd.DataFrame) -> Any:
        """Returns `frame` as the model's own `fit` takes it, with the fitted levels and types."""
        data = self._with_levels(self._ordered(frame).copy())
        for j in self._words:
            data.isetitem(j, as_words(data.iloc[:, j]))
        unnamed = self.inputs.names is None and self.inputs.count is not None
        if unnamed and any(dtype == "category" for dtype in data.dtypes):
            return data.set_axis(range(data.shape[1]), axis=1)
        return data.to_numpy() if unnamed else data

    def through(self, steps: list[Any], frame: pd.DataFrame) -> Any:
        """Returns what the model's first transformers, `steps`, make of `frame`."""
        data = self._restored(frame.copy())
        with predicting(), self.calling():
            for step in steps:
                data = step.transform(data)
        return data

    def ending_in(self, rest: Any, *, arrays: bool) -> "PipelineModel":
        """Returns a model of `rest`, which holds this one's last steps, to be called as it is."""
        return self._alike(PipelineModel(rest, arrays=arrays))

    def _alike(self, rest: "PipelineModel") -> "PipelineModel":
        rest._gives_frames, rest.threshold = self._gives_frames, self.threshold
        if self._steps and unwrap(rest.fitted)[1] is unwrap(self._obj)[1]:
            rest._chain = rest._chain._replace(final=self.final)  # It holds what was declared.
        return rest

    def _survey(self, names: tuple[str, ...] | None, training: pd.DataFrame | None = None) -> None:
        """Works out the type and levels that each feature needs, and which columns it becomes.

        Members that do not record which of their columns have levels learn that from `training`.
        """
        count = len(names) if names else self.inputs.count
        self._lineage = Lineage()
        self._levels = self._lineage.levels
        self._categorical: set[int] = set()
        # The features that had the `category` type in fitting, and those that had to be text.
        self._coded: set[int] = set()
        self._words: set[int] = set()
        start = [ColumnOrigin(j) for j in range(count)] if count else None
        self._columns = self._follow(self._chain, start, training)
        if names:
            categorical = self._categorical | set(self._levels)
            self.inputs = replace(
                self.inputs,
                categorical=frozenset(names[j] for j in categorical),
                text=frozenset(names[j] for j, own in self._levels.items() if own.text),
                numeric=frozenset(names[j] for j in self._lineage.numeric - categorical),
            )

    def _follow(
        self, chain: _Chain, columns: Columns | None, training: pd.DataFrame | None
    ) -> Columns | None:
        final, nested = chain.final, chain is not self._chain
        for step in chain.steps:
            columns = self._lineage.follow(step, columns)
        if nested and columns and training is not None and final.unprepared:
            blank = pd.Series(np.nan, training.index)
            own = [training.iloc[:, each.feature] if each.raw else blank for each in columns]
            final.prepare(pd.concat(own, axis=1))
        for j, origin in enumerate(columns or ()):
            if not origin.raw:
                continue
            if j in final.levels:
                self._lineage.need_levels(origin, final.levels[j])
                if is_booster(chain.library) or (final.by_type and not origin.markers):
                    self._coded.add(origin.feature)
            elif j in final.categorical:
                self._categorical.add(origin.feature)
                if chain.library == "catboost" and not origin.markers:
                    self._words.add(origin.feature)
            elif final.numeric and j not in final.undecided:
                self._lineage.numeric.add(origin.feature)
        for member in chain.members:
            self._follow(member, columns, training)
        return columns

    def _owner(self) -> Ints | None:
        if self._columns is None:
            return None
        return np.array([origin.feature for origin in self._columns], dtype=np.int64)

    def _ordered(self, frame: pd.DataFrame) -> pd.DataFrame:
        names, count = self.inputs.names, self.inputs.count
        if names is None and count not in (None, frame.shape[1]):
            raise InputError(
                f"model takes {count} unnamed columns, and the data has {frame.shape[1]} features. "
                "Leave exactly the model's columns, in its order, with `data.drop`."
            )
        if names is None or tuple(frame.columns) == names:
            return frame
        if absent := [name for name in names if name not in frame.columns]:
            raise InputError(f"model needs the columns {listed(absent)}. Add them to the data.")
        return frame[list(names)]

    def _restored(self, frame: pd.DataFrame) -> Any:
        data = self._ordered(frame)
        if self._steps or not self.final.numeric:
            data = data.copy()  # Transformers may work in place.
        # An estimator that is called directly matches its own levels.
        if self._steps or self._chain.members:
            data = self._with_levels(data)
        return data.to_numpy(copy=bool(self._steps)) if self._arrays else data

    def _with_levels(self, data: pd.DataFrame) -> pd.DataFrame:
        for j, own in self._levels.items():
            restore = own.categorical if j in self._coded else own.restore
            data.isetitem(j, restore(data.iloc[:, j]))
        return data

    def _transformed(self, frame: pd.DataFrame) -> Any:
        data = self._restored(frame)
        for step in self._steps:
            data = step.transform(data)
        return data

    def _numbers(self, frame: pd.DataFrame) -> Floats:
        with predicting(), self.calling():
            return self.final.numbers(self._transformed(frame))

    def _on_numbers(self, matrix: Floats) -> Floats:
        with predicting(), self.calling():
            outputs = self.final.on_numbers(matrix)
        if self.scale == "probability":
            require_probabilities(outputs, one_vs_all=self.one_vs_all)
        return outputs
