"""One module per model file format. Each has `read(path)`, which returns what `adapt` takes."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from woe_lib.errors import InputError

EXTENSIONS = {
    "pickled": (".joblib", ".pkl", ".pickle", ".sav"),
    "skops": (".skops",),
    "onnx": (".onnx",),
    "xgboost": (".json", ".ubj"),
    "lightgbm": (".txt", ".lgb"),
    "catboost": (".cbm",),
}
_COMPRESSED = (".gz", ".bz2", ".xz", ".z")


def reader_for(path: Path) -> Callable[[Path], Any]:
    """The reader of the file's format, by its extension. Its library is imported when it is run."""
    module = f"{__name__}.{_format(path)}"
    return lambda path: import_module(module).read(path)


def _format(path: Path) -> str:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check model.path.")
    if path.is_dir():
        if not (path / "MLmodel").is_file():
            raise InputError(f"{path} is a folder with no MLmodel file. Name the model's own file.")
        return "mlflow"
    suffix = path.suffix.lower()
    if suffix in _COMPRESSED and path.with_suffix("").suffix.lower() in EXTENSIONS["pickled"]:
        return "pickled"
    for name, extensions in EXTENSIONS.items():
        if suffix in extensions:
            return name
    known = ", ".join(extension for own in EXTENSIONS.values() for extension in own)
    raise InputError(
        f"{path.name} has no known model extension. Use one of {known}, or load it in your own "
        "code and name that under `model.python`."
    )
