"""Compares a model's refits with the model itself, by what they predict."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from woe_lib.arrays import Floats
from woe_lib.checks.refits import Refits, Reproduction
from woe_lib.errors import InputError
from woe_lib.explainers.base import Problem
from woe_lib.models.model import Model
from woe_lib.models.predictor import Predictor
from woe_lib.models.recipe import Recipe
from woe_lib.spec.method import Vary

_COMPARED_ROWS = 1000
_CONTROLS = 4
# As a share of the spread of the model's predictions. A solver stops about this near its optimum.
_SAME = 1e-3
# Fits that differ in one number, such as a calibrator's slope, lie apart by very uneven amounts.
_SLIGHT = 0.02


class RefitComparison:
    """Collects the predictions of refits one at a time, so that no refit need be kept."""

    def __init__(self, predictor: Predictor, rows: Floats, vary: Vary) -> None:
        self._predictor, self._rows = predictor, rows[:: -(-len(rows) // _COMPARED_ROWS)]
        self._how = str(vary.how)
        self._predictions: dict[str, Floats] = {}

    def add(self, name: str, model: Model) -> None:
        """Records what the refit with this name predicts."""
        self._predictions[name] = predictor_like(self._predictor, model, self._rows)(self._rows)

    def check(self) -> Refits:
        """Returns how closely the refits follow the model, and each other."""
        own, theirs = self._predictor(self._rows), np.array([*self._predictions.values()])
        return Refits.of(self._how, own, theirs, self._predictor.model.scale)


def check_reproduction(
    problem: Problem, recipe: Recipe, fit: Callable[[Recipe], Model]
) -> Reproduction:
    """Holds refits on all the rows to the model. `fit` returns the prepared model of a recipe.

    A refit with the model's own seed should equal it. Failing that, the model should be as like
    refits with other seeds, and the rows in other orders, as those are like each other.
    """
    predictor, rows = (
        problem.predictor,
        problem.training[:: -(-len(problem.training) // _COMPARED_ROWS)],
    )
    own, how = predictor(rows), "function" if recipe.function else "clone"
    spread = float(own.std(axis=0).mean())
    rounding = _SAME * spread + 1e-7 * float(np.abs(own).mean())

    def predicted(recipe: Recipe) -> Floats:
        return predictor_like(predictor, fit(recipe._replace(bootstrap=False)), rows)(rows)

    def control(seed: int) -> Recipe:
        order = np.random.default_rng(seed).permutation(len(recipe.features))
        # A function may rely on the rows' order, as in holding out the latest.
        return (recipe if recipe.function else recipe.take(order))._replace(seed=seed)

    if not recipe.function:
        gap = float(np.abs(predicted(recipe._replace(seed=None)) - own).mean())
        if gap <= rounding:
            return Reproduction(how, gap, 0.0, rounding, len(rows))
    controls = [predicted(control(seed)) for seed in range(1, _CONTROLS + 1)]
    between = max(float(np.abs(one - other).mean()) for one, other in combinations(controls, 2))
    rounding += min(between, _SLIGHT * spread)
    return Reproduction(how, float(np.abs(controls - own).mean()), between, rounding, len(rows))


def predictor_like(predictor: Predictor, model: Model, rows: Floats) -> Predictor:
    """Returns `model` behind the same encoding. Raises InputError if its classes differ."""
    other = Predictor(model, predictor.encoding)
    other(rows[:1])
    if model.classes != predictor.model.classes:
        raise InputError(
            f"vary.model gives a model with the classes {list(model.classes or ())}, and the "
            f"audited one has {list(predictor.model.classes or ())}. Give refits of that model."
        )
    return other
