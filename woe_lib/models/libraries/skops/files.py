"""skops files. Like a pickle, the file is trusted: every type that it names is loaded."""

from pathlib import Path
from typing import Any

from skops import io


def read(path: Path) -> Any:
    return io.load(path, trusted=io.get_untrusted_types(file=path))
