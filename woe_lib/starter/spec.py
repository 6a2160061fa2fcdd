"""Writes a first spec, with its guesses marked in comments."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from woe_lib.data.columns.cells import ColumnReader
from woe_lib.data.columns.features import choose_features, locate, on_infinity, read_features
from woe_lib.data.columns.inputs import ModelInputs
from woe_lib.data.columns.roles import read_target
from woe_lib.data.columns.spellings import changed_levels
from woe_lib.data.read.header import NoHeaderError
from woe_lib.data.read.sources import is_local, read_source
from woe_lib.data.read.table import Hints, Table
from woe_lib.spec.data import Database, DataOptions
from woe_lib.starter.model import StarterModel
from woe_lib.starter.roles import guess_roles

_Value = str | list[str] | Mapping[str, str]

_TEMPLATE = """\
# An audit of how far explanations repeat. Run it with `woe audit` and this file's name.
name: {name}  # audits that share a name form one history
data:  # paths are relative to this file
{data}
  # audit: new_rows.csv  # the rows to explain. Default: {audited}
model:
{model}
rows: auto  # a seeded sample that grows until the verdict is clear. Or a number, or `all`
runs: auto  # each row is explained until its verdict is clear. Or a number
explainers:
  lime: {{method: lime, samples: 5000}}
  {shap}
hypotheses:
  {hypotheses}
  # domain: {{reference: [{feature}], match: contains, {selection}}}  # is this among them?
"""


def starter_spec(
    data: str | Database, folder: Path, model: StarterModel, target: str | None
) -> str:
    """Returns a commented spec to save in `folder`. Raises InputError for data it cannot audit."""
    trains, inputs = bool(model.options.train), model.inputs
    with TemporaryDirectory() as copies:
        table, columns = _read(data, inputs, target, Path(copies))
    roles = guess_roles(table, inputs, target, trains)
    cells = ColumnReader(table, roles.missing, on_infinity(inputs, trains))
    options = DataOptions(**vars(roles))
    features = choose_features(table, options, inputs)
    headers = locate(table, features, "the model takes")
    training = read_features(cells, headers, inputs, roles.categorical)
    exact = model.exact_method(training, changed_levels(training, [(table, headers)]))
    if trains:
        read_target(cells, options)

    entries: list[tuple[str, _Value | None, str]] = [
        ("training", _source(data, folder), "explainers sample from it"),
        ("columns", columns, "the file has no header: check these names and their order"),
        ("target", roles.target, "never a feature" if target else "a guess: check it"),
        ("id", roles.id, "names each row in the results"),
        ("# score", roles.score, "if production logged this, the model must reproduce it"),
        ("drop", roles.drop, "not features: these look like ids, dates, scores or free text"),
        ("missing", roles.missing, "a guess: these stand for a missing value"),
        ("categorical", roles.categorical, "a guess: these mix numbers and words"),
    ]
    # A selection of all the features could never differ, and is refused.
    top_k = min(4, len(features) - 1)
    selection = f"top_k: {top_k}" if top_k else "tau: 0.8"
    coded = [*roles.categorical, *inputs.categorical]
    numbers = training.drop(columns=coded, errors="ignore").select_dtypes("number")
    shap, hypotheses = _questions(model, exact, selection, nudges=(numbers.nunique() > 2).any())
    keys = model.options.model_dump(exclude_unset=True)
    own = "  # to audit your own model, put `path: model.joblib` instead" if trains else ""
    return _TEMPLATE.format(
        name=_quote(_name(data)),
        data="\n".join(
            f"  {key}: {_quote(value)}  # {why}" for key, value, why in entries if value
        ),
        audited="a held-out 20%" if trains else "the training data",
        model="\n".join(f"  {key}: {_quote(value)}" for key, value in keys.items()) + own,
        shap="\n  ".join(shap),
        hypotheses="\n  ".join(hypotheses),
        feature=_quote(features[0]),
        selection=selection,
    )


def _questions(
    model: StarterModel, exact: str | None, selection: str, *, nudges: bool
) -> tuple[list[str], list[str]]:
    """Returns the lines of the SHAP explainers, and those of the hypotheses."""
    if exact:
        shap = [f"shap: {{method: {exact}}}  # exact for this model"]
    elif model.options.url:
        shap = ["# shap: {method: kernel_shap}  # sends about 100,000 rows for each row and run"]
    else:
        shap = ["shap: {method: kernel_shap, background: 50}"]
    stability = f"reference: mean, {selection}"
    if not (exact and nudges):
        return shap, [f"stability: {{{stability}}}  # do the runs agree on the main features?"]
    shap.append(f"nudged: {{method: {exact}, vary: {{input: 0.02}}}}  # moves numbers a little")
    return shap, [
        f"stability: {{{stability}, explainers: [lime]}}  # do the runs agree?",
        f"robustness: {{reference: unvaried, {selection}, explainers: [nudged]}}  # when nudged?",
    ]


def relative(path: Path, folder: Path) -> str:
    """Returns `path` as a spec in `folder` names it. A link, such as a venv's Python, is kept."""
    try:
        return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()
    except ValueError:  # On another Windows drive.
        return path.absolute().as_posix()


def _source(data: str | Database, folder: Path) -> _Value:
    if isinstance(data, Database):
        return data.model_dump()
    return relative(Path(data), folder) if is_local(data) else data


def _name(data: str | Database) -> str:
    stem = data.database_env.lower() if isinstance(data, Database) else Path(data).name
    return re.sub(r"[^\w-]+", "-", stem.split(".")[0]).strip("-") or "audit"


def _read(
    data: str | Database, inputs: ModelInputs, target: str | None, copies: Path
) -> tuple[Table, list[str] | None]:
    """Returns the table, and names for its columns if it has no header."""
    known = [*(inputs.names or ()), *([target] if target else [])]
    try:
        return read_source(data, Path(), Hints(names=known), copies), None
    except NoHeaderError as error:
        columns = [f"column_{j}" for j in range(1, error.width + 1)]
        if inputs.names is not None:
            if error.width - len(inputs.names) not in (0, 1):
                raise
            columns = [*inputs.names, target or "target"][: error.width]
        elif target is not None and target not in columns:
            columns[-1] = target
        return read_source(data, Path(), Hints(columns), copies), columns


def _quote(value: _Value) -> str:
    """Returns `value` as one line of YAML that reads back as the same text."""
    if isinstance(value, list):
        return f"[{', '.join(map(_quote, value))}]"
    if not isinstance(value, str):
        return f"{{{', '.join(f'{key}: {_quote(text)}' for key, text in value.items())}}}"
    reserved = value.lower() in ("true", "false", "null", "yes", "no", "on", "off")
    if re.fullmatch(r"[A-Za-z][\w./-]*", value, re.ASCII) and not reserved:
        return value
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in quoted)
