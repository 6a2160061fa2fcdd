"""Text from files, and cells as text."""

import datetime
import gzip
import io
import zlib
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from charset_normalizer import from_bytes

from woe_lib.errors import InputError

TEXT_BYTES = 2_000_000_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_PADDING = " \t\r\n\x00\xa0\u2009\u200b\u202f\u3000\ufeff"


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


def lines(text: bytes) -> io.TextIOWrapper:
    """The lines of `text` with their ends, whichever system wrote them."""
    return io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="")


def tidy(cells: pa.Array) -> pa.Array:
    """Without padding, and with accents composed: text that looks the same is the same."""
    cells = pc.utf8_trim(cells, _PADDING)
    if pc.all(pc.string_is_ascii(cells)).as_py() is False:
        return pa.array(pd.Series(cells, dtype="str").str.normalize("NFC"), pa.large_string())
    return cells


def tidy_name(name: object) -> str:
    return str(name).strip(_PADDING)


def spell(value: Any) -> str:
    """One typed cell as a CSV file would hold it. Floats keep every digit."""
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float) and value != value:
        return ""
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return str(value)


def as_text(values: pd.Series) -> pd.Series:
    """Any column as tidy text, with an empty cell missing. A whole float loses its `.0`."""
    if not isinstance(values.dtype, pd.StringDtype):
        whole = (int(v) if isinstance(v, float) and v.is_integer() else v for v in values.tolist())
        values = pd.Series([spell(value) for value in whole], dtype="str")
    text = pd.Series(tidy(pa.array(values, pa.large_string())), dtype="str")
    return text.mask(text == "")
