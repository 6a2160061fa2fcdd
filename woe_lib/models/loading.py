"""Loads models from files, from Python modules and from MLflow."""

import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from woe_lib.checks.check import Check
from woe_lib.checks.models import SavedVersion
from woe_lib.errors import InputError, located
from woe_lib.importing import import_object, importable
from woe_lib.models.adapt import adapt
from woe_lib.models.calls import quoted
from woe_lib.models.extras import needing_libraries
from woe_lib.models.file_formats import format_of, reader_of
from woe_lib.models.model import Model
from woe_lib.models.saved_versions import mismatches, stamped, version_refusal
from woe_lib.time_limit import time_limit


class LoadedModel(NamedTuple):
    """Holds a model, the checks from loading it, and the original object that it wraps."""

    model: Model
    checks: list[Check]
    original: object


def load(path: Path, folder: Path | None = None) -> LoadedModel:
    """Returns the model in a file or an MLflow folder. A pickle's classes may be in `folder`."""
    read = reader_of(format_of(path))
    with (
        importable(folder) if folder else nullcontext(),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always")
        try:
            with (
                time_limit(),
                needing_libraries(path.name, to_run=path.suffix != ".onnx"),
                located(f"{path.name}: "),
            ):
                obj = read(path)
                model = adapt(obj)
                name_from_signature(model, path)
        except MemoryError:
            raise
        except (Exception, SystemExit) as error:
            raise _refusal(error, path, mismatches(caught, path) or stamped(path)) from error
    return _loaded(model, mismatches(caught, path), obj)


def load_python(reference: str, folder: Path) -> LoadedModel:
    """Returns the model or predict function that `module:name` names."""
    with warnings.catch_warnings(record=True) as caught, located("model.python: "), time_limit():
        warnings.simplefilter("always")
        obj = import_object(reference, folder)
        model = adapt(obj)
    return _loaded(model, mismatches(caught), obj)


def _loaded(model: Model, saved: list[SavedVersion], original: object) -> LoadedModel:
    model.saved_versions = tuple(saved)
    return LoadedModel(model, [*saved], original)


def name_from_signature(model: Model, path: Path) -> None:
    """Gives a model that records no column names those of its MLflow folder's signature."""
    if path.is_dir() and model.inputs.names is None:
        from woe_lib.models.libraries.mlflow.files import signature_names

        if (names := signature_names(path)) and model.inputs.count in (None, len(names)):
            model.name_inputs(names)


def _refusal(error: BaseException, path: Path, saved: list[SavedVersion]) -> InputError:
    if isinstance(error, SystemExit):
        return InputError(
            f"{path.name} called sys.exit({error.code!r}) while it was loaded. Check the code "
            "that it runs or imports."
        )
    if isinstance(error, InputError):
        # A module that scikit-learn has since moved cannot be installed.
        if not (saved and str(getattr(error.__cause__, "name", "")).startswith("sklearn.")):
            return InputError(str(error))
        error = error.__cause__ or error
    fault = f"{path.name} cannot be loaded as a model ({quoted(error)})."
    if saved:
        return version_refusal(fault, saved, path.name)
    return InputError(
        f"{fault} Check that it is whole, that its extension matches its format, and that the "
        "libraries here are the versions that saved it."
    )


def fetch_mlflow(uri: str, destination: Path) -> Path:
    """Downloads the model folder at `uri` into `destination`, and returns its path."""
    from woe_lib.models.libraries.mlflow.files import download

    with needing_libraries("model.mlflow"):
        return download(uri, destination)
