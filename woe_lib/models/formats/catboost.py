"""CatBoost's binary files."""

from pathlib import Path
from typing import Any

import catboost


def read(path: Path) -> Any:
    return catboost.CatBoost().load_model(str(path))
