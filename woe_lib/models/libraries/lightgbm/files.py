"""Reads LightGBM's text files."""

from pathlib import Path
from typing import Any

import lightgbm


def read(path: Path) -> Any:
    """Returns the booster in the file. Raises ValueError if the file is incomplete."""
    text = path.read_text(encoding="utf-8")
    # LightGBM aborts the whole process on a file that is cut off among its trees.
    if not text.startswith("tree\n") or "\nend of trees\n" not in text:
        raise ValueError("it is not a whole LightGBM model. Save it with `save_model`.")
    return lightgbm.Booster(model_str=text)
