"""The user's own explanation function."""

from functools import cached_property
from typing import Any

import numpy as np

from woe_lib.arrays import Floats
from woe_lib.errors import InputError, located
from woe_lib.explainers.base import Explainer
from woe_lib.explainers.run import Run
from woe_lib.importing import import_object
from woe_lib.spec.explainers import CustomOptions


class Custom(Explainer[CustomOptions]):
    libraries = ("lime", "shap", "scipy", "scikit-learn")

    def stock(self, row: Floats, output: int, run: Run) -> Floats:
        def predict(matrix: Any) -> Floats:
            rows = np.atleast_2d(np.asarray(matrix, dtype=np.float64))
            return self.problem.predictor(rows)[:, output]

        function, name = self._function, self.options.function
        try:
            given = function(predict, self._training, row.copy(), run.seed)
            values = np.asarray(given, dtype=np.float64).squeeze()
        except (InputError, OSError, MemoryError):
            raise
        except Exception as error:
            raise InputError(
                f"function {name} raised {type(error).__name__}: {error}. It is called as "
                "function(predict, training, row, seed) on NumPy arrays, and must return numbers."
            ) from error
        if values.ndim > 1 or values.size != len(row) or not np.isfinite(values).all():
            raise InputError(
                f"function {name} returned {np.isfinite(values).sum()} finite numbers in shape "
                f"{values.shape}. It must return {len(row)}, one per feature."
            )
        return values.reshape(len(row))

    @cached_property
    def _function(self) -> Any:
        if not isinstance(self.options.function, str):
            return self.options.function
        with located("function: "):
            return import_object(self.options.function, self.problem.folder)

    @cached_property
    def _training(self) -> Floats:
        """Read-only, so that one call cannot change the next."""
        view = self.problem.training.view()
        view.flags.writeable = False
        return view
