"""Guesses the role of each column."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import pandas as pd

from woe_lib.data.columns import kinds
from woe_lib.data.columns.cells import ColumnReader
from woe_lib.data.columns.inputs import ModelInputs
from woe_lib.data.numbers import fits_decimal_mark
from woe_lib.data.read.table import Table
from woe_lib.errors import InputError
from woe_lib.names import Matcher, fold
from woe_lib.starter.columns import letter_columns

_MARKERS = ("?", "-", "--", ".")
# Likely names of a target, the likeliest first.
_TARGETS = ("target", "label", "y", "outcome", "churn", "survived", "exited", "class", "default")
_MOST_CATEGORIES = 20
_SCORE_NAME = re.compile(r"(?i)score|proba|pred|points|(^|[\W_])(prob|pd|p|y_?hat)($|[\W_])")


@dataclass
class Roles:
    """Holds the guesses for the spec's `data` section."""

    target: str | None = None
    weight: str | None = None
    id: str | None = None
    score: str | None = None
    drop: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)


def guess_roles(
    table: Table, inputs: ModelInputs, target: str | None, trains: bool, weight: str | None = None
) -> Roles:
    """Returns the columns' likely roles. `trains` says whether the audit trains its own model."""
    roles = Roles(missing=_markers(table, inputs, trains))
    known, kind = Matcher(table.columns), f"a column of {table.label}"
    if target is not None:
        roles.target = known.resolve(target, "--target", kind)
    if weight is not None:
        roles.weight = known.resolve(weight, "--weight", kind)
    _assign_roles(ColumnReader(table, roles.missing), roles, inputs, trains)
    return roles


def _markers(table: Table, inputs: ModelInputs, trains: bool) -> list[str]:
    """Returns the missing-value markers. In text, a user's own model may know `?` as a category."""
    cells, found = ColumnReader(table), set()
    for name in table.untyped.difference(Matcher(table.columns).present(inputs.text)):
        distinct = cells.text(name).dropna().drop_duplicates()
        marked = distinct.isin(_MARKERS)
        if (
            marked.any()
            and fits_decimal_mark(distinct[~marked].str.replace(",", ""), ".").mean() > 0.5
        ):
            found.update(distinct[marked])
        elif trains and (distinct == "?").any():
            found.add("?")
    return sorted(found)


def _assign_roles(cells: ColumnReader, roles: Roles, inputs: ModelInputs, trains: bool) -> None:
    table = cells.table
    matcher = Matcher(table.columns)
    named = set(matcher.present(inputs.names or ()))
    taken = (*named, roles.target, roles.weight)
    free = [n for n in table.columns if n not in taken and not kinds.is_unnamed(n)]
    values = {name: cells.carry(name) for name in free}
    ids = [name for name in free if _is_id(name, values[name], cells.text(name))]
    roles.id = min(ids, key=_id_rank, default=None)
    unfit = [
        name
        for name in free
        if name in ids or kinds.is_date(values[name]) or _is_sparse_text(values[name])
    ]
    unfit += [
        name
        for name in letter_columns(table, named)
        if named and name in free and name not in unfit
    ]
    rest = [name for name in free if name not in unfit]
    if inputs.count is not None and inputs.names is None and len(rest) < inputs.count:
        # The model needs some of those columns, so only a plain id may go.
        spare = len(free) > inputs.count and roles.id and kinds.named_like_id(roles.id)
        roles.id = roles.id if spare else None
        unfit, rest = [], [name for name in free if name != roles.id]
    if named or inputs.count:
        roles.score = _guess_score({n: values[n] for n in rest}, roles.target, inputs)
    if roles.score:
        rest.remove(roles.score)
        unfit.append(roles.score)
    if roles.target is None and (trains or len(rest) > (0 if named else inputs.count or len(rest))):
        roles.target = _guess_target(rest, table.label)
    elif roles.target is None and inputs.count is None and not named:
        roles.target = next((name for name in rest if fold(name) in _TARGETS), None)
    if not named:
        roles.drop = [name for name in unfit if name != roles.id]
    typed = set(matcher.present([*inputs.text, *inputs.numeric, *inputs.categorical]))
    used = (named or set(rest)) | ({roles.target} if trains else set())
    roles.categorical = [n for n in table.columns if n in used - typed and _is_mixed(cells, n)]


def _guess_score(
    others: dict[str, pd.Series], target: str | None, inputs: ModelInputs
) -> str | None:
    """Returns a number column that is named like a model's output and that the model can spare."""
    scores = [
        name
        for name, values in others.items()
        if _SCORE_NAME.search(name) and values.dtype.kind in "iuf" and values.nunique() > 2
    ]
    spare = len(others) - (0 if inputs.names else inputs.count or 0)
    if not scores or spare < 1:
        return None
    if inputs.names is None and spare == 1 and target is None:
        # The one spare column is taken for the target, and a bureau's score for a feature.
        return next((name for name in scores if name == _guess_target([*others], "")), None)
    return max(reversed(scores), key=lambda name: bool(others[name].dropna().between(0, 1).all()))


def _guess_target(candidates: list[str], label: str) -> str:
    if not candidates:
        raise InputError(f"{label} has no column that looks like a target. Name it with --target.")
    by_fold = {fold(name): name for name in candidates}
    return next((by_fold[name] for name in _TARGETS if name in by_fold), candidates[-1])


def _is_id(name: str, values: pd.Series, text: pd.Series) -> bool:
    if text.isna().any() or not text.is_unique or kinds.is_date(values):
        return False
    labelled = kinds.named_like_id(name) and values.dtype.kind != "f"
    codes = _is_words(values) and kinds.is_free_text(values)
    return labelled or codes or kinds.is_serial(name, values)


def _is_sparse_text(values: pd.Series) -> bool:
    """Returns whether it is text in which few rows share a value, such as surnames or codes."""
    many = values.nunique() > max(100, 0.2 * values.count())
    return _is_words(values) and (many or kinds.is_free_text(values))


def _is_words(values: pd.Series) -> bool:
    """Returns whether it is text. Numbers with a few stray words or a currency sign are not."""
    if values.dtype != "str":
        return False
    bare = values.dropna().drop_duplicates().str.replace(r"[$€£¥%,]", "", regex=True)
    return bool(fits_decimal_mark(bare, ".").mean() <= 0.9)


def _is_mixed(cells: ColumnReader, name: str) -> bool:
    """Returns whether a column holds a few codes, like 0, 1, 2 and 3+, each more than once."""
    try:
        cells.read(name)
    except InputError:
        counts = cells.text(name).value_counts()
        return bool(len(counts) <= _MOST_CATEGORIES and counts.min() > 1)
    return False


def audit_roles(table: Table, features: Collection[str], roles: Roles, letters: list[str]) -> Roles:
    """Returns the roles with the id and the logged score that the audit table has."""
    cells, matcher = ColumnReader(table, roles.missing), Matcher(table.columns)
    taken = {*matcher.present([*features, roles.target]), *letters}
    values = {
        n: cells.carry(n) for n in table.columns if n not in taken and not kinds.is_unnamed(n)
    }
    ids = [name for name, own in values.items() if _is_id(name, own, cells.text(name))]
    own_id = min(ids, key=_id_rank, default=None)
    others = {name: own for name, own in values.items() if name != own_id}
    score = _guess_score(others, roles.target, ModelInputs(tuple(features)))
    # The training table's own are still no features.
    drop = [name for name in (roles.id, roles.score) if name and name not in (own_id, score)]
    return replace(roles, id=own_id, score=score, drop=[*dict.fromkeys([*roles.drop, *drop])])


def _id_rank(name: str) -> tuple[bool, bool]:
    """A customer's id names a row better than a row number does."""
    return not fold(name).endswith("id"), not kinds.named_like_id(name)
