"""Computes SHA-256 checksums of values and of files."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python


def digest(*parts: Any) -> str:
    """Returns the SHA-256 of anything that pydantic can write as JSON."""
    text = json.dumps(to_jsonable_python(parts), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


def file_digest(path: Path) -> str:
    """Returns the SHA-256 of a file's contents."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_digests(folder: Path) -> dict[str, str]:
    """Returns the SHA-256 of each file below `folder`, by relative path. It skips `__pycache__`."""
    files = (p for p in sorted(folder.rglob("*")) if p.is_file() and "__pycache__" not in p.parts)
    return {path.relative_to(folder).as_posix(): file_digest(path) for path in files}
