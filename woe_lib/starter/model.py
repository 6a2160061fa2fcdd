"""Reads what a first spec needs to know of the model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from woe_lib.data.columns.inputs import ModelInputs
from woe_lib.data.columns.spellings import Spellings
from woe_lib.explainers.registry import exact_methods
from woe_lib.models.model import Model
from woe_lib.models.preparation import prepare
from woe_lib.models.sources import Caller, fetch_model, source_of
from woe_lib.spec.model import ModelOptions


@dataclass(frozen=True)
class StarterModel:
    """Describes the model of a first spec. `model` is None where only `inputs` can be read."""

    options: ModelOptions
    inputs: ModelInputs = field(default_factory=ModelInputs)
    model: Model | None = None

    def exact_method(self, training: pd.DataFrame, spellings: Spellings) -> str | None:
        """Returns the exact SHAP method for the model, if there is one."""
        if self.model is None:
            return "tree_shap" if self.options.train else None
        methods = exact_methods(prepare(self.model, training, spellings), training)
        return next((method for method in methods if method.endswith("_shap")), None)


FOREST = StarterModel(ModelOptions.parse({"train": "random_forest"}, "model"))


@contextmanager
def opened(options: ModelOptions, folder: Path) -> Iterator[StarterModel]:
    """Opens the model, with paths in `options` relative to `folder`. An endpoint is sent no row."""
    with TemporaryDirectory() as scratch:
        source = source_of(options, folder, fetch_model(options, folder, Path(scratch)), Caller())
        model = source.open().model
        yield StarterModel(options, model.inputs, None if source.rows_are_costly else model)
