"""Opens a user's text file, gzipped or not, in whichever of the usual encodings it has."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import chardet

from woe_lib.errors import InputError

TEXT_BYTES = 2_000_000_000
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
_SAMPLE_LINES = 200


def read_text(path: Path, label: str) -> str:
    """Returns the whole text. `label` names the file in messages."""
    with open_text(path, label) as file:
        return file.read()


@contextmanager
def open_text(path: Path, label: str, *, any_size: bool = False) -> Iterator[TextIO]:
    """Opens a text file without translating line ends. Set `any_size` only to stream it."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as raw:
            if not any_size and raw.seek(TEXT_BYTES) and raw.read(1):
                raise InputError(
                    f"{label} has more than {TEXT_BYTES:,} bytes of text, the limit. "
                    "Give a sample of its rows, or save it as Parquet."
                )
        # Latin-1 gives each byte as it is.
        with opener(path, "rt", encoding="latin-1", newline="") as lines:
            encoding = _encoding(lines, label)
        with opener(path, "rt", encoding=encoding, newline="") as file:
            yield file
    except UnicodeError as error:
        raise _not_text(label) from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{label} cannot be read: {error}. Check the file.") from error


def _encoding(lines: TextIO, label: str) -> str:
    """Returns the encoding of the lines that are not ASCII. Raises InputError if they have two."""
    unusual = (
        (number, line.encode("latin-1"))
        for number, line in enumerate(lines, 1)
        if not line.isascii() or "\0" in line
    )
    sample = [*islice(unusual, _SAMPLE_LINES)]
    text = b"".join(line for _, line in sample)
    encoding = chardet.detect(text, include_encodings=_ENCODINGS, no_match_encoding="utf-8")[
        "encoding"
    ]
    if encoding is None:
        raise _not_text(label)
    first: dict[bool, int] = {}
    for number, line in () if encoding.lower().startswith("utf-16") else chain(sample, unusual):
        first.setdefault(line.decode(errors="ignore").encode() == line, number)
        if len(first) == 2:
            raise InputError(
                f"{label} mixes encodings: line {first[True]} is UTF-8, and line {first[False]} is "
                "not. Retype the special characters of one of them, and save the file as UTF-8."
            )
    return encoding


def _not_text(label: str) -> InputError:
    return InputError(f"{label} is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8.")
