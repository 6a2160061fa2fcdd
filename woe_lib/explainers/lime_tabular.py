"""Computes LIME for tables, as `lime.lime_tabular` does."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from woe_lib.arrays import Floats, Ints
from woe_lib.checks.check import Check
from woe_lib.checks.explainers import ImpossibleValues
from woe_lib.errors import InputError, listed
from woe_lib.explainers.base import Explainer, check_call_size
from woe_lib.explainers.margins import Margins
from woe_lib.explainers.run import Run
from woe_lib.spec.explainers import LimeOptions

if TYPE_CHECKING:
    from woe_lib.explainers.engines.bins import Bins
    from woe_lib.explainers.engines.neighbourhoods import Neighbourhoods

_TRIAL_SAMPLES = 2000
_LAST_DIGITS = 1e-13


class Lime(Explainer[LimeOptions]):
    """Explains a row by a weighted ridge regression on random samples."""

    version = 2
    libraries = ("lime", "numba", "scipy", "scikit-learn")
    runs_share_no_work = True

    @classmethod
    def check_width(cls, options: LimeOptions, features: int, rows: int) -> None:
        check_call_size(options.samples, features)

    def validate(self, rows: Floats) -> None:
        check_call_size(self.options.samples, rows.shape[1])
        gaps = ~(np.isfinite(rows).all(axis=0) & np.isfinite(self.problem.training).all(axis=0))
        if self.slopes and gaps.any():
            names = np.array(self.problem.predictor.encoding.features)[gaps]
            raise InputError(
                f"discretizer is `none`, but {listed(names)} has missing numbers or infinities, "
                "which LIME can place only in a bin. Use `discretizer: quartile`, or replace them."
            )

    @property
    def slopes(self) -> bool:
        return self.options.discretizer == "none"

    @property
    def samples(self) -> int:
        return self.options.samples

    def stock(self, row: Floats, output: int, run: Run) -> Floats:
        # The generator is all the state that lime keeps, so reseeding equals starting anew.
        self._library.random_state.seed(run.seed)
        explanation = self._library.explain_instance(
            row,
            self._predict,
            labels=[output],
            num_features=self._kept,
            num_samples=self.options.samples,
        )
        # In regression lime files the weights under label 1, and their negation under 0.
        label = output if self._library.mode == "classification" else 1
        weights = np.zeros(len(row))
        for feature, weight in explanation.local_exp[label]:
            weights[feature] = weight
        return weights

    @property
    def fast_engine(self) -> str | None:
        return None if self.options.sample_around_instance else "shared_neighbourhood"

    @property
    def fast_block_rows(self) -> int:
        return 2000

    def fast(self, rows: Floats, outputs: Ints, runs: list[Run]) -> Floats:
        predictions, seeds = self.predictions(rows, outputs), [run.seed for run in runs]
        return self._neighbourhoods.fit(rows, outputs, predictions, seeds, self._width, self._kept)

    def checks(self) -> list[Check]:
        from woe_lib.explainers.engines.bins import misplaced_values

        if self.slopes:
            return []
        features = self.problem.predictor.encoding.features
        faults = misplaced_values(self._bins)
        return [
            ImpossibleValues(
                {features[column]: fault for column, fault in faults.items()}, len(features)
            )
        ]

    def _predict(self, matrix: Floats) -> Floats:
        outputs = self.problem.predictor(matrix)
        return outputs if self._library.mode == "classification" else outputs[:, 0]

    @property
    def _kept(self) -> int:
        return self.options.kept(self.problem.training.shape[1])

    @property
    def _width(self) -> float:
        return self.options.kernel_width(self.problem.training.shape[1])

    @cached_property
    def _bins(self) -> list["Bins"]:
        from woe_lib.explainers.engines.bins import feature_bins

        return feature_bins(self._library.discretizer, self.problem.training)

    @cached_property
    def _library(self) -> Any:
        from lime.lime_tabular import LimeTabularExplainer

        from woe_lib.explainers.engines.bins import GapDiscretizer

        training, predictor = self.problem.training, self.problem.predictor
        categorical = predictor.encoding.categorical
        generator = np.random.RandomState()
        name = self.options.discretizer
        discretizer = (
            None if self.slopes else GapDiscretizer(training, categorical, name, generator)
        )
        return LimeTabularExplainer(
            training if discretizer is None else discretizer.finite(training),
            mode="regression" if predictor(training[:1]).shape[1] == 1 else "classification",
            categorical_features=categorical,
            kernel_width=self._width,
            discretize_continuous=not self.slopes,
            discretizer=discretizer,
            sample_around_instance=self.options.sample_around_instance,
            random_state=generator,
        )

    @cached_property
    def _neighbourhoods(self) -> "Neighbourhoods":
        from woe_lib.explainers.engines.neighbourhoods import Neighbourhoods

        bins = None if self.slopes else self._bins
        return Neighbourhoods(self._library, bins, self._quickest_predict(), self.options.samples)

    def _quickest_predict(self) -> Callable[[Floats], Floats]:
        """Returns our own tree walk if it matches the model on trial samples, else the model."""
        from woe_lib.explainers.engines.bins import draw

        predictor = self.problem.predictor
        margins = None if self.slopes or predictor.model.float32 else Margins.read(self.problem)
        if margins is None or not margins.quicker:
            return predictor
        _, trial = draw(self._bins, _TRIAL_SAMPLES, np.random.RandomState(0))
        return margins.outputs if margins.agrees(trial.T, _LAST_DIGITS) else predictor
