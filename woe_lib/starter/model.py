"""What a first spec needs to know of the model."""

from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from woe_lib.data.columns.inputs import Inputs
from woe_lib.data.read.buckets import fetch, is_address
from woe_lib.models.loading import Loaded, load
from woe_lib.spec.model import ModelOptions


@dataclass(frozen=True)
class Subject:
    """`exact` is the method that explains the model exactly and fast, if there is one."""

    options: ModelOptions
    inputs: Inputs = field(default_factory=Inputs)
    exact: str | None = None


FOREST = Subject(ModelOptions.parse({"train": "random_forest"}, "model"), exact="tree_shap")


def look_at(options: ModelOptions, folder: Path) -> Subject:
    """Paths in `options` are relative to `folder`. An endpoint is sent no row."""
    with TemporaryDirectory() as scratch:
        model = _open(options, folder, Path(scratch)).model
        exact = "tree_shap" if model.trees() else "linear_shap" if model.linear() else None
        return Subject(options, model.inputs, exact)


def _open(options: ModelOptions, folder: Path, scratch: Path) -> Loaded:
    if options.path is None:
        from woe_lib.models.endpoint import open_endpoint

        return open_endpoint(options)
    file = fetch(options.path, scratch) if is_address(options.path) else folder / options.path
    if options.environment is None:
        return load(file, folder)
    from woe_lib.models.environment import open_in_environment, resolve_environment

    return open_in_environment(resolve_environment(options, folder, file), options, file, folder)
