"""Reads CatBoost's binary and JSON files."""

from pathlib import Path
from typing import Any

import catboost


def read(path: Path) -> Any:
    """Returns the model in the file, as an untyped `CatBoost`."""
    return catboost.CatBoost().load_model(str(path), format=path.suffix.lower()[1:])
