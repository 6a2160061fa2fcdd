"""One module per model file format. Each has `read(path)`, which returns what `adapt` takes."""

import re
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from woe_lib.errors import InputError, located
from woe_lib.models.extras import needing_libraries

EXTENSIONS = {
    "pickled": (".joblib", ".pkl", ".pickle", ".sav"),
    "skops": (".skops",),
    "onnx": (".onnx",),
    "xgboost": (".json", ".ubj"),
    "lightgbm": (".txt", ".lgb"),
    "catboost": (".cbm",),
}
_COMPRESSED = (".gz", ".bz2", ".xz", ".z")
_CATBOOST_KEY = re.compile(rb'"features_info"\s*:')


def reader_for(path: Path) -> Callable[[Path], Any]:
    """The reader of the file's format, whose library is imported only when it is run."""
    module = f"{__name__}.{format_of(path)}"
    return lambda path: import_module(module).read(path)


def self_contained(path: Path, scratch: Path) -> Path:
    """`path`, or a copy in `scratch` that also holds the weights that it keeps in other files."""
    if path.suffix.lower() not in EXTENSIONS["onnx"] or not path.is_file():
        return path
    with needing_libraries(path.name), located(f"{path.name}: "):
        from woe_lib.models.libraries.onnx.files import with_weights

        return with_weights(path, scratch)


def format_of(path: Path) -> str:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check model.path.")
    if path.is_dir():
        if not (path / "MLmodel").is_file():
            raise InputError(f"{path} is a folder with no MLmodel file. Name the model's own file.")
        return "mlflow"
    suffix = path.suffix.lower()
    if suffix in _COMPRESSED and path.with_suffix("").suffix.lower() in EXTENSIONS["pickled"]:
        return "pickled"
    if suffix == ".json" and _CATBOOST_KEY.search(path.read_bytes()):
        return "catboost"
    for name, extensions in EXTENSIONS.items():
        if suffix in extensions:
            return name
    known = ", ".join(extension for own in EXTENSIONS.values() for extension in own)
    raise InputError(
        f"{path.name} has no known model extension. Use one of {known}, or load it in your own "
        "code and name that under `model.python`."
    )
