"""The spec that `woe init` writes, from what it finds in a data file."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from woe_lib.data.columns import kinds
from woe_lib.data.columns.cells import Cells
from woe_lib.data.columns.features import choose_features, locate, on_infinity, read_features
from woe_lib.data.columns.inputs import Inputs
from woe_lib.data.columns.roles import read_target
from woe_lib.data.numbers import fits
from woe_lib.data.read.header import NoHeaderError
from woe_lib.data.read.sources import read_source
from woe_lib.data.read.table import Hints, Table
from woe_lib.errors import InputError
from woe_lib.names import Matcher, fold
from woe_lib.spec.data import DataOptions

_MARKERS = ("?", "-", "--", ".")
# Likely names of a target, the likeliest first.
_TARGETS = ("target", "label", "y", "outcome", "churn", "survived", "exited", "class", "default")
_MOST_CATEGORIES = 20

_TEMPLATE = """\
# An audit of how far explanations repeat. Run it with `woe audit` and this file's name.
name: {name}  # audits that share a name form one history
data:  # paths are relative to this file
{data}
  # audit: new_rows.csv  # the rows to explain. Default: {audited}
model:
  {model}
rows: {rows}  # a seeded sample of the rows, or `all`
runs: 50  # how often each row is explained
explainers:
  lime: {{method: lime, samples: 5000}}
  shap: {{method: kernel_shap, background: 50}}
hypotheses:
  stability: {{reference: mean, tau: 0.8}}  # do the runs agree on the main features?
  # domain: {{reference: [{feature}], match: contains, top_k: {top_k}}}  # is this among them?
"""


@dataclass
class _Roles:
    """The `data` section as it is worked out."""

    target: str | None = None
    id: str | None = None
    drop: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)


def starter_spec(
    data: Path,
    spec_folder: Path,
    *,
    model_path: Path | None,
    inputs: Inputs,
    target: str | None,
    fast: bool,
) -> str:
    """A commented spec for a file in `spec_folder`. Data that it could not audit is refused."""
    trains = model_path is None
    table, columns = _read(data, inputs, target)
    roles = _Roles(missing=_markers(table, inputs, trains))
    cells = Cells(table, roles.missing, on_infinity(inputs, trains))
    if target is not None:
        roles.target = Matcher(table.columns).resolve(
            target, "--target", f"a column of {table.label}"
        )
    _assign_roles(cells, roles, inputs, trains)
    options = DataOptions(**vars(roles))
    features = choose_features(table, options, inputs)
    read_features(cells, locate(table, features, "the model takes"), inputs, roles.categorical)
    if trains:
        read_target(cells, options)

    entries: list[tuple[str, str | list[str] | None, str]] = [
        ("training", _relative(data, spec_folder), "explainers sample from it"),
        ("columns", columns, "the file has no header: check these names and their order"),
        ("target", roles.target, "never a feature" if target else "a guess: check it"),
        ("id", roles.id, "names each row in the results"),
        ("drop", roles.drop, "not features: these look like ids, dates or free text"),
        ("missing", roles.missing, "a guess: these stand for a missing value"),
        ("categorical", roles.categorical, "a guess: these mix numbers and words"),
    ]
    return _TEMPLATE.format(
        name=_quote(re.sub(r"[^\w-]+", "-", data.name.split(".")[0]).strip("-") or "audit"),
        data="\n".join(
            f"  {key}: {_quote(value)}  # {why}" for key, value, why in entries if value
        ),
        audited="a held-out 20%" if trains else "the training data",
        model=(
            "train: random_forest  # to audit your own model, put `path: model.joblib` instead"
            if model_path is None
            else f"path: {_quote(_relative(model_path, spec_folder))}"
        ),
        rows=500 if fast else 50,
        feature=_quote(features[0]),
        top_k=min(4, len(features)),
    )


def _read(data: Path, inputs: Inputs, target: str | None) -> tuple[Table, list[str] | None]:
    """The table, and names for its columns if it has no header."""
    known = [*(inputs.names or ()), *([target] if target else [])]
    try:
        return read_source(str(data), Path(), Hints(names=known)), None
    except NoHeaderError as error:
        columns = [f"column_{j}" for j in range(1, error.width + 1)]
        if inputs.names is not None:
            if error.width - len(inputs.names) not in (0, 1):
                raise
            columns = [*inputs.names, target or "target"][: error.width]
        elif target is not None and target not in columns:
            columns[-1] = target
        return read_source(str(data), Path(), Hints(columns)), columns


def _markers(table: Table, inputs: Inputs, trains: bool) -> list[str]:
    """Markers among numbers. Among words, the user's own model may know `?` as a category."""
    cells, found = Cells(table), set()
    for name in table.untyped.difference(Matcher(table.columns).present(inputs.text)):
        distinct = cells.text(name).dropna().drop_duplicates()
        marked = distinct.isin(_MARKERS)
        if marked.any() and fits(distinct[~marked].str.replace(",", ""), ".").mean() > 0.5:
            found.update(distinct[marked])
        elif trains and (distinct == "?").any():
            found.add("?")
    return sorted(found)


def _assign_roles(cells: Cells, roles: _Roles, inputs: Inputs, trains: bool) -> None:
    table = cells.table
    matcher = Matcher(table.columns)
    named = set(matcher.present(inputs.names or ()))
    free = [n for n in table.columns if n not in (*named, roles.target) and not kinds.is_unnamed(n)]
    values = {name: cells.carry(name) for name in free}
    ids = [name for name in free if _is_id(name, values[name], cells.text(name))]
    # A customer's id names a row better than a row number does.
    roles.id = min(
        ids, key=lambda n: (not fold(n).endswith("id"), not kinds.named_like_id(n)), default=None
    )
    unfit = [
        name
        for name in free
        if name in ids or kinds.is_date(values[name]) or _is_sparse_text(values[name])
    ]
    rest = [name for name in free if name not in unfit]
    if inputs.count is not None and inputs.names is None and len(rest) < inputs.count:
        # The model needs some of those columns, so only a plain id may go.
        spare = len(free) > inputs.count and roles.id and kinds.named_like_id(roles.id)
        roles.id = roles.id if spare else None
        unfit, rest = [], [name for name in free if name != roles.id]
    if roles.target is None and (trains or len(rest) > (0 if named else inputs.count or len(rest))):
        roles.target = _guess_target(rest, table.label)
    elif roles.target is None and inputs.count is None and not named:
        roles.target = next((name for name in rest if fold(name) in _TARGETS), None)
    if not named:
        roles.drop = [name for name in unfit if name != roles.id]
    typed = set(matcher.present([*inputs.text, *inputs.numeric, *inputs.categorical]))
    used = (named or set(rest)) | ({roles.target} if trains else set())
    roles.categorical = [n for n in table.columns if n in used - typed and _is_mixed(cells, n)]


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
    """Text with so many values, such as surnames or ticket codes, that few rows share one."""
    many = values.nunique() > max(100, 0.2 * values.count())
    return _is_words(values) and (many or kinds.is_free_text(values))


def _is_words(values: pd.Series) -> bool:
    """Numbers with a few stray words or a currency sign are for the user to mend, not to drop."""
    if values.dtype != "str":
        return False
    bare = values.dropna().drop_duplicates().str.replace(r"[$€£¥%,]", "", regex=True)
    return bool(fits(bare, ".").mean() <= 0.9)


def _is_mixed(cells: Cells, name: str) -> bool:
    """Whether a column holds a few codes, like 0, 1, 2 and 3+, each of them more than once."""
    try:
        cells.read(name)
    except InputError:
        counts = cells.text(name).value_counts()
        return bool(len(counts) <= _MOST_CATEGORIES and counts.min() > 1)
    return False


def _relative(path: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()
    except ValueError:  # On another Windows drive.
        return path.absolute().as_posix()


def _quote(value: str | list[str]) -> str:
    """`value` as one line of YAML that reads back as the same text."""
    if isinstance(value, list):
        return f"[{', '.join(map(_quote, value))}]"
    reserved = value.lower() in ("true", "false", "null", "yes", "no", "on", "off")
    if re.fullmatch(r"[A-Za-z][\w./-]*", value, re.ASCII) and not reserved:
        return value
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in quoted)
