"""LightGBM's text files."""

from pathlib import Path
from typing import Any

import lightgbm


def read(path: Path) -> Any:
    text = path.read_text(encoding="utf-8")
    # LightGBM ends the whole process on a file that stops among its trees.
    if not text.startswith("tree\n") or "\nend of trees\n" not in text:
        raise ValueError("it is not a whole LightGBM model. Save it with `save_model`.")
    return lightgbm.Booster(model_str=text)
