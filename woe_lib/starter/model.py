"""Reads what a first spec needs to know of the model."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from woe_lib.arrays import Floats
from woe_lib.data.columns.inputs import ModelInputs
from woe_lib.data.columns.spellings import Spellings
from woe_lib.errors import InputError
from woe_lib.explainers.registry import exact_methods
from woe_lib.models.engineering import Front, fronts_of
from woe_lib.models.model import Model
from woe_lib.models.preparation import prepare
from woe_lib.models.refit import check_refittable
from woe_lib.models.sources import Caller, fetch_model, source_of
from woe_lib.names import fold
from woe_lib.spec.model import ModelOptions

_SCORED_ROWS = 2000


@dataclass(frozen=True)
class ModelFacts:
    """What a first spec is fitted to.

    exact: the SHAP method that has no sampling noise for the model, if there is one.
    classes: its labels. Empty for a regression, and None if they are not known.
    scores: its outputs for some training rows.
    step: the `features_from` to write, if any.
    features: the training rows as that step takes them.
    """

    exact: str | None
    classes: list[Any] | None = None
    scores: Floats | None = None
    step: str | None = None
    features: pd.DataFrame | None = None


@dataclass(frozen=True)
class StarterModel:
    """Describes the model of a first spec. `model` is None where only `inputs` can be read."""

    options: ModelOptions
    inputs: ModelInputs = field(default_factory=ModelInputs)
    model: Model | None = None
    can_refit: bool = False

    def tried_on(
        self, training: pd.DataFrame, spellings: Spellings, stated: Collection[str], *, exact: bool
    ) -> ModelFacts:
        """Returns what can be learnt by calling the model on some training rows.

        Reasons are to be given from the step that takes the most of the columns that letters or
        codes have `stated`. Among equals it is the first, or the first with an `exact` method.
        """
        if self.model is None:
            return ModelFacts("tree_shap" if self.options.train else None)
        model = prepare(self.model, training, spellings)
        scores = model.predict(training.iloc[:: -(-len(training) // _SCORED_ROWS)])
        facts = ModelFacts(None, [*(model.classes or ())], scores)
        if step := self.options.features_from:
            return _from_step(facts, Front.of(model, step), training)

        def named(columns: pd.Index) -> int:
            return len({*map(fold, columns)} & {*map(fold, stated)})

        best, most = replace(facts, exact=_exact(model, training)), named(training.columns)
        for front in fronts_of(model).values():
            with suppress(InputError):
                if not (front.before and front.has_own_names(training)):
                    continue
                count = named(front(training.head(_SCORED_ROWS)).columns)
                if count > most or (count == most and exact and not best.exact):
                    found = _from_step(facts, front, training)
                    best, most = (found, count) if count > most or found.exact else (best, most)
        return best


FOREST = StarterModel(ModelOptions.parse({"train": "random_forest"}, "model"), can_refit=True)


@contextmanager
def opened(options: ModelOptions, folder: Path) -> Iterator[StarterModel]:
    """Opens the model, with paths in `options` relative to `folder`. An endpoint is sent no row."""
    with TemporaryDirectory() as scratch:
        source = source_of(options, folder, fetch_model(options, folder, Path(scratch)), Caller())
        loaded = source.open()
        model = None if source.rows_are_costly else loaded.model
        yield StarterModel(options, loaded.model.inputs, model, _can_refit(loaded.original))


def _can_refit(original: Any) -> bool:
    try:
        check_refittable(original)
    except InputError:
        return False
    return True


def _from_step(facts: ModelFacts, front: Front, training: pd.DataFrame) -> ModelFacts:
    made = front(training)
    exact = _exact(front.rest(training, made), made)
    return replace(facts, exact=exact, step=front.step, features=made)


def _exact(model: Model, training: pd.DataFrame) -> str | None:
    return next((each for each in exact_methods(model, training) if each.endswith("_shap")), None)
