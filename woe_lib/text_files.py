"""Reading a user's text file."""

import gzip
import io
import zlib
from pathlib import Path

from charset_normalizer import from_bytes

from woe_lib.errors import InputError

TEXT_BYTES = 2_000_000_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_text(path: Path, label: str) -> bytes:
    """The text of a file, gzipped or not, as UTF-8."""
    raw = io.BytesIO()
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            while block := file.read(1 << 24):
                raw.write(block)
                if raw.tell() > TEXT_BYTES:
                    raise InputError(
                        f"{label} has more than {TEXT_BYTES:,} bytes of text, the limit. "
                        "Give a sample of its rows, or save it as Parquet."
                    )
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{label} cannot be read: {error}. Check the file.") from error
    matches = from_bytes(
        raw.getvalue(),
        cp_isolation=_ENCODINGS,
        threshold=10.0,  # Tables of codes and symbols look like noise to the default.
        preemptive_behaviour=False,
    )
    if not matches:
        raise InputError(f"{label} is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8.")
    # The library's own ranking goes by language, and reads short UTF-8 codes as Windows-1252.
    return str(min(matches, key=lambda match: _ENCODINGS.index(match.encoding))).encode()
