"""joblib and pickle files. Loading one runs the code in it."""

from pathlib import Path
from typing import Any

import joblib

from woe_lib.errors import InputError


def read(path: Path) -> Any:
    try:
        return joblib.load(path)
    except AttributeError as error:
        if "__main__" not in str(error) and "__mp_main__" not in str(error):
            raise
        raise InputError(
            f"it uses code that was defined in the script that saved it ({error}). Move that code "
            "to a module beside the spec, import it from there, and save the model again."
        ) from error
