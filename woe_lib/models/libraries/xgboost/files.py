"""Reads XGBoost's JSON and UBJSON files."""

from pathlib import Path
from typing import Any

import xgboost


def read(path: Path) -> Any:
    """Returns the raw booster in the file."""
    return xgboost.Booster({"nthread": 1}, model_file=str(path))
