"""Reads joblib and pickle files. Loading one runs the code in it."""

import pickle
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any


def read(path: Path) -> Any:
    """Returns the object in the file, loaded by joblib if that is installed."""
    try:
        if find_spec("joblib"):
            return import_module("joblib").load(path)
        return pickle.loads(path.read_bytes())
    except AttributeError as error:
        if "__main__" not in str(error) and "__mp_main__" not in str(error):
            raise
        raise ValueError(
            "it uses code that was defined in the script that saved it. Move that code to a "
            f"module beside the spec, import it from there, and save the model again: {error}"
        ) from error
