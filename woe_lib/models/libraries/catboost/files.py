"""CatBoost's binary and JSON files."""

from pathlib import Path
from typing import Any

import catboost


def read(path: Path) -> Any:
    return catboost.CatBoost().load_model(str(path), format=path.suffix.lower()[1:])
