"""Models from files, from Python modules and from MLflow."""

import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from woe_lib.checks.check import Check
from woe_lib.errors import InputError, located
from woe_lib.importing import import_object, importable
from woe_lib.models.adapt import adapt
from woe_lib.models.calls import quoted
from woe_lib.models.extras import needing_libraries
from woe_lib.models.formats import reader_for
from woe_lib.models.model import Model
from woe_lib.models.versions import mismatches


class Loaded(NamedTuple):
    model: Model
    checks: list[Check]
    original: object


def load(path: Path, folder: Path | None = None) -> Loaded:
    """The model in a file or an MLflow folder. A pickle's own classes may be in `folder`."""
    read = reader_for(path)
    with (
        importable(folder) if folder else nullcontext(),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always")
        try:
            with needing_libraries(path.name), located(f"{path.name}: "):
                obj = read(path)
                model = adapt(obj)
        except (InputError, MemoryError):
            raise
        except Exception as error:
            known = [f"{old.library} {old.saved}" for old in mismatches(caught, path)]
            raise InputError(
                f"{path.name} cannot be loaded as a model ({quoted(error)}). Check that it is "
                "whole, that its extension matches its format, and that the libraries here are "
                f"the versions that saved it{': ' * bool(known)}{', '.join(known)}."
            ) from error
    return Loaded(model, [*mismatches(caught, path)], obj)


def load_python(reference: str, folder: Path) -> Loaded:
    """The model or predict function that `module:name` names."""
    with warnings.catch_warnings(record=True) as caught, located("model.python: "):
        warnings.simplefilter("always")
        obj = import_object(reference, folder)
        model = adapt(obj)
    return Loaded(model, [*mismatches(caught)], obj)


def fetch_mlflow(uri: str, destination: Path) -> Path:
    """Download the model folder at `uri` into `destination`, and return where it is."""
    from woe_lib.models.formats.mlflow import download

    with needing_libraries("model.mlflow"):
        return download(uri, destination)
