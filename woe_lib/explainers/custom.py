"""Runs the user's own explanation function."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats, Ints
from woe_lib.errors import InputError, listed, located
from woe_lib.explainers.base import Explainer
from woe_lib.explainers.run import Run
from woe_lib.importing import import_object
from woe_lib.models.converting import unwrapped
from woe_lib.models.environment.worker.wire import in_order
from woe_lib.spec.explainers import CustomOptions
from woe_lib.time_limit import time_limit


class Custom(Explainer[CustomOptions]):
    """Calls the user's function, on one row as an array or on many rows as a DataFrame."""

    libraries = ("lime", "shap", "scipy", "scikit-learn")

    def stock(self, row: Floats, output: int, run: Run) -> Floats:
        if self.options.takes == "frame":
            return np.asarray(self._of_frame(row[None], run.seed)[0])

        def predict(matrix: Any) -> Floats:
            rows = np.atleast_2d(np.asarray(matrix, dtype=np.float64))
            with time_limit():
                return self.problem.predictor(rows)[:, output]

        with self._calling("function(predict, training, row, seed) on NumPy arrays"), time_limit():
            given = self._function(predict, self._training, row.copy(), run.seed)
            values = np.asarray(given, dtype=np.float64).squeeze()
        if values.ndim > 1 or values.size != len(row) or not np.isfinite(values).all():
            raise InputError(
                f"function {self._name} returned {np.isfinite(values).sum()} finite numbers in "
                f"shape {values.shape}. It must return {len(row)}, one per feature."
            )
        return values.reshape(len(row))

    @property
    def fast_engine(self) -> str | None:
        return "batched" if self.options.takes == "frame" else None

    @property
    def fast_block_rows(self) -> int:
        return 500

    def fast(self, rows: Floats, outputs: Ints, runs: list[Run]) -> Floats:
        return np.stack([self._of_frame(rows, run.seed) for run in runs], axis=1)

    def _of_frame(self, rows: Floats, seed: int) -> Floats:
        """Returns attributions (row, feature) from one call, made where the model runs."""
        from woe_lib.models.pipeline import PipelineModel

        predictor, function = self.problem.predictor, self.options.function
        model, frame = unwrapped(predictor.model, predictor.encoding.decode(rows).copy())
        if isinstance(model, PipelineModel):
            # With the spellings and types of fitting, so that the model can be called on it.
            fitted = model.fitting_input(frame)
            if isinstance(fitted, pd.DataFrame):
                frame = fitted if model.inputs.names else fitted.set_axis(frame.columns, axis=1)
        index, given = frame.index, NotImplemented
        with self._calling("function(rows, seed) on a DataFrame"):
            if isinstance(function, str):
                given = model.call_beside(function, self.problem.folder, frame, seed)
            if given is NotImplemented:
                with time_limit():
                    given = in_order(self._function(frame, seed), index)
        with located(f"function {self._name} "):
            return _attributions(given, predictor.encoding.features, len(rows))

    @contextmanager
    def _calling(self, form: str) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError, MemoryError):
            raise
        except (Exception, SystemExit) as error:
            raise InputError(
                f"function {self._name} raised {type(error).__name__}: {error}. It is called as "
                f"{form}, and must return numbers."
            ) from error

    @property
    def _name(self) -> str:
        return getattr(self.options.function, "__name__", str(self.options.function))

    @cached_property
    def _function(self) -> Any:
        if not isinstance(self.options.function, str):
            return self.options.function
        with located("function: "):
            return import_object(self.options.function, self.problem.folder)

    @cached_property
    def _training(self) -> Floats:
        """Returns the training data read-only, so that one call cannot change the next."""
        view = self.problem.training.view()
        view.flags.writeable = False
        return view


def _attributions(given: Any, features: list[str], rows: int) -> Floats:
    """Returns the function's checked result as (row, feature). Columns are matched by name."""
    if not isinstance(given, pd.DataFrame):
        raise InputError(
            f"returned a {type(given).__name__}. It must return a DataFrame with the rows and "
            "columns that it was given, such as `pd.DataFrame(values, rows.index, rows.columns)`."
        )
    given = given.rename(columns=str)
    if sorted(given.columns) != sorted(features):
        odd = set(given.columns) ^ set(features) or given.columns[given.columns.duplicated()]
        raise InputError(
            f"returned other columns than it was given: {listed(sorted(odd))} differ. It must "
            "return one per feature. Sum encoded columns back to the feature that they come from."
        )
    if len(given) != rows:
        raise InputError(f"returned {len(given):,} rows for {rows:,}. It must return one for each.")
    numbers = given[features].apply(pd.to_numeric, errors="coerce")
    values: Floats = numbers.to_numpy(np.float64, na_value=np.nan)
    if bad := [
        name for name, own in zip(features, values.T, strict=True) if not np.isfinite(own).all()
    ]:
        raise InputError(
            f"returned something other than finite numbers in {listed(bad)}. Give 0 to a feature "
            "that has no attribution."
        )
    return values
