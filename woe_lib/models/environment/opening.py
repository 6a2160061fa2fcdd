"""Starts a worker on a model, and chooses the `Model` that stands for it."""

import re
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ruamel.yaml import YAML
from sklearn.pipeline import Pipeline

from woe_lib.checks.check import Check
from woe_lib.checks.models import SavedVersion
from woe_lib.errors import InputError, located
from woe_lib.models.calls import quoted
from woe_lib.models.declared import as_declared
from woe_lib.models.environment.likeness import library, likeness, original, outline
from woe_lib.models.environment.model import (
    InEnvironment,
    RemoteFunction,
    RemoteMethod,
    RemotePipeline,
    RemotePyfunc,
)
from woe_lib.models.environment.process import Guest, Worker, WorkerRaisedError
from woe_lib.models.environment.resolve import Environment
from woe_lib.models.extras import needing_libraries
from woe_lib.models.file_formats import format_of, reader_file
from woe_lib.models.libraries import is_booster
from woe_lib.models.libraries.mlflow.files import library_versions
from woe_lib.models.loading import LoadedModel, name_from_signature
from woe_lib.models.wrappers import unwrap
from woe_lib.spec.model import ModelOptions

_PYFUNC = "mlflow.pyfunc"
_SAVED_BY = re.compile(r"unpickle estimator \w+ from version (\S+) when using version (\S+?)\. ")


def open_in_environment(
    environment: Environment,
    options: ModelOptions,
    file: Path | None,
    folder: Path,
    sharing: str | None = None,
) -> LoadedModel:
    """Opens the model in `file`, or else that of `options.python`. Its worker ends with it.

    Models that are opened under the same `sharing` take turns in one worker, which outlives them.
    """
    form, source, code = _source(file) if file else ("python", str(options.python), [])
    subject = file.name if file else f'model.python "{source}"'
    folders = [str(path.absolute()) for path in (*code, folder)]
    try:
        opening = (form, source, folders)
        worker = (
            Worker(environment, options.timeout, *opening)
            if sharing is None
            else Guest(environment, options.timeout, sharing, *opening)
        )
    except WorkerRaisedError as error:
        raise InputError(
            f"{subject} cannot be loaded by {environment.python} ({quoted(error)}). That "
            "environment must hold the libraries that saved the model, in the same versions. "
            f"Your own modules go there too, or in {folder}."
        ) from error
    with located(f"{subject}: "):
        model = _pyfunc(worker, source) if form == _PYFUNC else model_in(worker)
    if file is not None:
        name_from_signature(model, file)
    if isinstance(model, RemotePipeline):
        model.has_extra_missing_values = options.missing is not None or bool(options.sparse)
    return as_declared(LoadedModel(model, _mismatches(worker, file), model), options)


def _source(file: Path) -> tuple[str, str, list[Path]]:
    """Returns the form in which the worker reads the model, its path, and any saved code."""
    form = format_of(file)
    if form == "mlflow":
        return _mlflow_source(file.absolute())
    if form == "onnx":
        raise _onnx_refusal(file)
    return str(reader_file(form)), str(file.absolute()), []


def _mlflow_source(folder: Path) -> tuple[str, str, list[Path]]:
    flavors = YAML(typ="safe").load(folder / "MLmodel")["flavors"]
    if "onnx" in flavors:
        raise _onnx_refusal(folder)
    scikit = flavors.get("sklearn", {})
    if "pickle" in scikit.get("serialization_format", ""):  # Then MLflow need not be there.
        code = [folder / scikit["code"]] if scikit.get("code") else []
        return str(reader_file("scikit")), str(folder / scikit["pickled_model"]), code
    flavor = next((own for own in flavors if own == "sklearn" or is_booster(own)), "pyfunc")
    return f"mlflow.{flavor}", str(folder), []


def _onnx_refusal(file: Path) -> InputError:
    return InputError(
        f"{file.name} is an ONNX model, which holds no Python. Remove `model.environment`."
    )


def model_in(worker: Worker) -> InEnvironment:
    """Returns the `Model` that stands for the estimator or function that `worker` has opened."""
    described, function, owner = (worker.opened[key] for key in ("model", "function", "owner"))
    if isinstance(described, dict) and described.get("methods"):
        return _pipeline(described, worker)
    if function is None:
        raise InputError(
            f"model is a {worker.opened['type']}, which cannot predict. Give a fitted estimator, "
            "a Pipeline that ends in one, or a predict function."
        )
    call = partial(worker.call, "call", "__call__")
    arrays = "pandas" not in worker.environment.versions
    if owner is None:
        return RemoteFunction(worker, call, f"function {function}", arrays=arrays)
    vars(call).update(__name__=function, __self__=outline(owner))
    return RemoteMethod(worker, call, arrays=arrays)


def _pipeline(described: dict[str, Any], worker: Worker) -> RemotePipeline:
    """Returns the model, with as much of its structure as our readers can make out."""
    if described["saved"] and is_booster(library(described)):
        # With no steps before it, only the booster can say what its input must look like.
        with needing_libraries("reading its columns and trees, in any version,"):
            import_module(library(described))
    whole = likeness(described)
    with suppress(AttributeError, LookupError, TypeError):
        return RemotePipeline(whole, worker)
    with suppress(AttributeError, LookupError, TypeError):
        steps, final = unwrap(whole)
        named = [(str(at), step) for at, step in enumerate([*steps, outline(original(final))])]
        return RemotePipeline(Pipeline(named), worker)
    return RemotePipeline(outline(described), worker)


def _pyfunc(worker: Worker, folder: str) -> InEnvironment:
    with needing_libraries("reading its signature, in any version,"):
        metadata = import_module("mlflow.models").Model.load(folder)
    pyfunc = SimpleNamespace(metadata=metadata, predict=partial(worker.call, "call", "predict"))
    return RemotePyfunc(worker, pyfunc)


def _mismatches(worker: Worker, file: Path | None) -> list[Check]:
    """Returns the libraries whose version in the environment differs from the saved one."""
    saved = library_versions(file) if file is not None and file.is_dir() else {}
    for found in filter(None, map(_SAVED_BY.search, worker.opened["warnings"])):
        saved["scikit-learn"] = found[1]
    versions = worker.environment.versions
    there = {name: versions.get(name) or versions.get(f"{name}-cpu") for name in saved}
    return [
        SavedVersion(name, saved[name], own)
        for name, own in there.items()
        if own and own != saved[name]
    ]
