"""What a first spec needs to know of the model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from woe_lib.data.columns.inputs import Inputs
from woe_lib.data.columns.spellings import Spellings
from woe_lib.data.read.buckets import fetch, is_address
from woe_lib.explainers.registry import exact_methods
from woe_lib.models.loading import Loaded, load
from woe_lib.models.model import Model
from woe_lib.models.preparation import prepare
from woe_lib.spec.model import ModelOptions


@dataclass(frozen=True)
class Subject:
    """`model` is None where nothing can be read of it but its `inputs`."""

    options: ModelOptions
    inputs: Inputs = field(default_factory=Inputs)
    model: Model | None = None

    def exact_method(self, training: pd.DataFrame, spellings: Spellings) -> str | None:
        """The SHAP method that reads the model's trees or weights, if there is one."""
        if self.model is None:
            return "tree_shap" if self.options.train else None
        methods = exact_methods(prepare(self.model, training, spellings), training)
        return next((method for method in methods if method.endswith("_shap")), None)


FOREST = Subject(ModelOptions.parse({"train": "random_forest"}, "model"))


@contextmanager
def opened(options: ModelOptions, folder: Path) -> Iterator[Subject]:
    """Paths in `options` are relative to `folder`. An endpoint is sent no row."""
    with TemporaryDirectory() as scratch:
        model = _open(options, folder, Path(scratch)).model
        yield Subject(options, model.inputs, None if options.url else model)


def _open(options: ModelOptions, folder: Path, scratch: Path) -> Loaded:
    if options.path is None:
        from woe_lib.models.endpoint import open_endpoint

        return open_endpoint(options)
    file = fetch(options.path, scratch) if is_address(options.path) else folder / options.path
    if options.environment is None:
        return load(file, folder)
    from woe_lib.models.environment import open_in_environment, resolve_environment

    return open_in_environment(resolve_environment(options, folder, file), options, file, folder)
