"""Records how pandas reads a file's category levels, where that is not how we tidy them."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd
from pandas.api.types import infer_dtype

from woe_lib.data.read.table import Table
from woe_lib.data.text import as_text

Spellings = dict[str, dict[str, str | None]]
"""By feature, the levels that pandas reads otherwise than we do, and what it most often reads.

That is the file's own spelling, or None for a word that it takes for a gap. The level `GAP` stands
for our gaps, where pandas reads blank text. A feature of numbers is listed if reading them loses
how a text file writes them, as with 01, 1.10, or a 7 that gaps turn into 7.0.

Under `OVERRULED`, a feature names the needs on which the logged score overruled trial's guess.
"""

Variants = dict[str, dict[str, list[str | None]]]
"""By feature, the levels that one table writes in several ways, and how pandas reads each."""

GAP = ""
OVERRULED = " overruled"  # No level starts with a space.
GAP_WORDS = frozenset(
    {"", "NA", "N/A", "n/a", "#N/A", "#N/A N/A", "#NA", "<NA>", "None", "NULL", "null"}
    | {"NaN", "nan", "-NaN", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
)
"""The cells of a text file that pandas reads as gaps. We keep the words as categories."""

_MOST_CODES = 20_000
_SPACES = "[ \t\r\n\xa0\u2000-\u200a\u202f\u3000]+"
_UNSEEN = "[\xad\u200b\u2060\ufeff]"


def changed_levels(
    features: pd.DataFrame, tables: Sequence[tuple[Table, Mapping[str, str]]]
) -> Spellings:
    """Returns, by feature, how pandas reads each level that we read otherwise.

    Each table comes with its own names for the features. The first table that has a level decides
    its spelling.
    """
    spellings: Spellings = {}
    for name, level, written in _as_pandas_reads(features, tables):
        blanks = [own for own in written if own is not None] if level == GAP else []
        spellings.setdefault(name, {}).setdefault(level, (blanks or written)[0])
    changed = {
        name: {level: own for level, own in levels.items() if own != (level or None)}
        for name, levels in spellings.items()
    }
    found = {name: levels for name, levels in changed.items() if levels}
    for name, numbers in _written_numbers(features, tables):
        first = {level: ways[0] for level, ways in numbers.items()}
        spellings[name] = first | spellings.get(name, {})
        found[name] = {level: own for level, own in spellings[name].items() if own != level}
    return found


def merged_levels(
    features: pd.DataFrame, tables: Sequence[tuple[Table, Mapping[str, str]]]
) -> Variants:
    """Returns, by feature, the levels in which reading joins cells that a model may keep apart."""
    variants: Variants = {}
    for name, level, written in _as_pandas_reads(features, tables):
        if len(written) > 1:
            variants.setdefault(name, {}).setdefault(level, written)
    for name, numbers in _written_numbers(features, tables):
        if several := {level: ways for level, ways in numbers.items() if len(ways) > 1}:
            variants[name] = several | variants.get(name, {})
    return variants


def _as_pandas_reads(
    features: pd.DataFrame, tables: Sequence[tuple[Table, Mapping[str, str]]]
) -> Iterator[tuple[str, str, list[str | None]]]:
    """Yields each text feature and level of each table, with its cells, the commonest first."""
    for name in filter(lambda name: _is_text(features[name]), features.columns):
        for table, headers in tables:
            if not _is_text(cells := table.frame[headers[name]]):
                continue
            gaps = GAP_WORDS if headers[name] in table.untyped else ()
            distinct = pd.Series(cells.astype("str").value_counts(dropna=False).index)
            written: dict[str, list[str | None]] = {}
            for level, own in zip(as_text(distinct).fillna(GAP), distinct.tolist(), strict=True):
                written.setdefault(level, []).append(None if pd.isna(own) or own in gaps else own)
            for level, ways in written.items():
                yield name, level, [*dict.fromkeys(ways)]


def _written_numbers(
    features: pd.DataFrame, tables: Sequence[tuple[Table, Mapping[str, str]]]
) -> Iterator[tuple[str, dict[str, list[str | None]]]]:
    """Yields each table's features of numbers whose text we lose, with the cells of each.

    Only the numbers that have a needless zero somewhere are given, the commonest cell first.
    Decimals that seldom repeat are amounts, not codes.
    """
    for name in features.columns:
        column = features[name]
        untyped = [own.frame[names[name]] for own, names in tables if names[name] in own.untyped]
        if column.dtype.kind not in "if" or not untyped:
            continue
        most = min(len(column) / 2, _MOST_CODES)
        if column.dtype.kind == "f" and (column % 1 > 0).any() and column.nunique() > most:
            continue
        for written in untyped:
            cells = as_text(pd.Series(written.value_counts(dropna=False).index))
            if cells.str.contains("," if len(cells) <= most else "[.,]").any():
                continue
            if cells.str.fullmatch("0|-?[1-9][0-9]*").all():
                continue
            digits = cells[cells.str.fullmatch(r"-?[0-9]+(\.[0-9]+)?")]
            levels = digits.str.replace("^(-?)0+([0-9])", r"\1\2", regex=True)
            levels = levels.str.replace(r"(\.[0-9]*[1-9])0+$|\.0+$", r"\1", regex=True)
            floats = len(digits) < len(cells) or digits.str.contains(".", regex=False).any()
            as_read = levels.mask(~levels.str.contains(".", regex=False) & floats, levels + ".0")
            if (as_read == digits).all():
                continue
            padded = levels.isin(levels[levels != digits])
            ways: dict[str, list[str | None]] = {}
            for level, own in dict.fromkeys(zip(levels[padded], digits[padded], strict=True)):
                ways.setdefault(level, []).append(own)
            yield name, ways


def similar_levels(training: pd.DataFrame, audit: pd.DataFrame) -> dict[str, list[str]]:
    """Returns, by feature, the first levels that differ only in spaces or invisible characters."""
    similar = {}
    for name in training.columns:
        if _is_text(training[name]):
            both = (frame[name].drop_duplicates().astype("str") for frame in (training, audit))
            levels = pd.concat(both, ignore_index=True).dropna().drop_duplicates()
            looks = levels.str.replace(_UNSEEN, "", regex=True).str.replace(
                _SPACES, " ", regex=True
            )
            if (again := looks.duplicated()).any():
                similar[name] = levels[looks == looks[again].iloc[0]].tolist()
    return similar


def _is_text(values: pd.Series) -> bool:
    coded = isinstance(values.dtype, pd.CategoricalDtype)
    return bool(infer_dtype(values.cat.categories if coded else values) == "string")
