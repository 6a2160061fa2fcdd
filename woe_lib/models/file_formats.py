"""Tells which library's reader a model file needs."""

import re
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from woe_lib.errors import InputError, located
from woe_lib.models.extras import needing_libraries
from woe_lib.models.libraries import libraries

_COMPRESSED = (".gz", ".bz2", ".xz", ".z")
_CATBOOST_KEY = re.compile(rb'"features_info"\s*:')


def reader_of(library: str) -> Callable[[Path], Any]:
    """Returns the `read` of a library's `files.py`. The library is imported when that is run."""
    return lambda path: import_module(f"woe_lib.models.libraries.{library}.files").read(path)


def reader_file(library: str) -> Path:
    """Returns the path of a library's `files.py`, for a model's own Python to run."""
    return Path(__file__).with_name("libraries") / library / "files.py"


def self_contained(path: Path, scratch: Path) -> Path:
    """Returns `path`, or for an ONNX file with external weights, a copy in `scratch` with them."""
    if path.suffix.lower() not in libraries()["onnx"].extensions or not path.is_file():
        return path
    with needing_libraries(path.name), located(f"{path.name}: "):
        from woe_lib.models.libraries.onnx.files import with_weights

        return with_weights(path, scratch)


def format_of(path: Path) -> str:
    """Returns the name of the library that reads this file or folder."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check model.path.")
    if path.is_dir():
        if not (path / "MLmodel").is_file():
            raise InputError(f"{path} is a folder with no MLmodel file. Name the model's own file.")
        return "mlflow"
    suffix, pickles = path.suffix.lower(), libraries()["scikit"].extensions
    if suffix in _COMPRESSED and path.with_suffix("").suffix.lower() in pickles:
        return "scikit"
    if suffix == ".json" and _CATBOOST_KEY.search(path.read_bytes()):
        return "catboost"
    for name, library in libraries().items():
        if suffix in library.extensions:
            return name
    known = ", ".join(extension for each in libraries().values() for extension in each.extensions)
    raise InputError(
        f"{path.name} has no known model extension. Use one of {known}, or load it in your own "
        "code and name that under `model.python`."
    )
