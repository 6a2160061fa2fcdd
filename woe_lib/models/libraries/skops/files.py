"""Reads skops files."""

from pathlib import Path
from typing import Any

from skops import io


def read(path: Path) -> Any:
    """Returns the object in the file. Like a pickle, it is trusted: every type in it is loaded."""
    return io.load(path, trusted=io.get_untrusted_types(file=path))
