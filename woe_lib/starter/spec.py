"""Writes a first spec, with its guesses marked in comments."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from woe_lib.data.columns.cells import ColumnReader
from woe_lib.data.columns.features import choose_features, locate, on_infinity, read_features
from woe_lib.data.columns.inputs import ModelInputs
from woe_lib.data.columns.roles import read_target
from woe_lib.data.columns.spellings import changed_levels
from woe_lib.data.read.header import NoHeaderError
from woe_lib.data.read.sources import is_local, read_source
from woe_lib.data.read.table import Hints, Table
from woe_lib.data.reason_codes import CODE_COLUMNS, read_codes, with_code_groups
from woe_lib.errors import InputError, listed
from woe_lib.explainers.setup import parse_method
from woe_lib.hypotheses.groups import group_features
from woe_lib.names import Matcher
from woe_lib.spec.data import Database, DataOptions
from woe_lib.starter.columns import letter_columns, one_hot_groups, stated_names
from woe_lib.starter.decision import Adverse, adverse_class, can_be_nudged
from woe_lib.starter.model import ModelFacts, StarterModel
from woe_lib.starter.roles import audit_roles, guess_roles

_Value = str | float | bool | list[str] | Mapping[str, Any]
_Entry = tuple[str, _Value | None, str]
_REASONS, _NUDGE = 4, 0.02
_SHARE_UNDER_REFITS = 0.6


@dataclass(frozen=True)
class Asked:
    """The options of `woe init` that say what production does. Paths are as they were typed."""

    target: str | None = None
    audit: str | None = None
    output: str | None = None
    cutoff: float | None = None
    reasons: str | None = None
    prohibited: Sequence[str] = ()
    method: str | None = None
    weight: str | None = None
    refit: str | None = None


def starter_spec(data: str | Database, folder: Path, model: StarterModel, asked: Asked) -> str:
    """Returns a commented spec for a file in `folder`, or refuses what an audit would."""
    trains, inputs = bool(model.options.train), model.inputs
    with TemporaryDirectory() as copies:
        table, columns = _read(data, inputs, asked.target, Path(copies))
        hints = Hints(columns, inputs.names or ())
        audited = read_source(asked.audit, Path(), hints, Path(copies)) if asked.audit else table
        sheet = asked.reasons and read_source(
            asked.reasons, Path(), Hints(names=CODE_COLUMNS), Path(copies)
        )
    roles = guess_roles(table, inputs, asked.target, trains, asked.weight)
    cells = ColumnReader(table, roles.missing, on_infinity(inputs, trains))
    options = DataOptions(**vars(roles))
    features = choose_features(table, options, inputs)
    headers = locate(table, features, "the model takes")
    training = read_features(cells, headers, inputs, roles.categorical)
    letters = letter_columns(audited, features)
    facts = model.tried_on(
        training,
        changed_levels(training, [(table, headers)]),
        stated_names(audited, letters, sheet or None),
        exact=asked.method is None or parse_method(asked.method, {}).is_exact,
    )
    if audited is not table:
        locate(audited, features, "is a feature")
        roles = audit_roles(audited, features, roles, letters)
    adverse = _adverse(facts, read_target(cells, options) if trains else None, asked)
    explained = training if facts.features is None else facts.features
    features, groups = [*explained.columns], one_hot_groups(explained)
    codes = read_codes(sheet, explained, groups, audited.columns, table.columns) if sheet else []
    width = len(group_features(features, with_code_groups(groups, codes, features)).features)
    known = Matcher.of_tables(features, groups, audited.columns, (line.feature for line in codes))
    prohibited = [
        known.resolve(name, "--prohibited", f"a column of {audited.label}")
        for name in asked.prohibited
    ]
    segments = [
        n for n in Matcher(audited.columns).present(prohibited) if audited.frame[n].nunique() > 1
    ]
    entries: list[_Entry] = [
        ("training", _source(data, folder), "explainers sample from it"),
        ("audit", asked.audit and _source(asked.audit, folder), "the rows to explain"),
        ("columns", columns, "the file has no header: check these names and their order"),
        ("target", roles.target, "never a feature" if asked.target else "a guess: check it"),
        ("weight", roles.weight, "the sample weights that the model was fitted with"),
        ("id", roles.id, "names each row in the results"),
        ("score", roles.score, "a guess at what production logged, which the model must reproduce"),
        ("reasons", asked.reasons and _source(asked.reasons, folder), "the reason codes"),
        ("where", *_population(adverse, asked, letters)),
        ("drop", roles.drop, "not features: these look like ids, dates, scores or free text"),
        ("missing", roles.missing, "a guess: these stand for a missing value"),
        ("categorical", roles.categorical, "a guess: these mix numbers and words"),
        ("groups", groups, "one-hot columns, which are one reason"),
        ("segments", segments, "shows who gets which reason"),
    ]
    # A selection of all the features could never differ, and is refused.
    top_k = min(len(letters) or _REASONS, width - 1)
    cut: dict[str, Any] = {"top_k": top_k} if top_k else {"tau": 0.8}
    cut |= {"sign": "positive"} if adverse or asked.cutoff is not None else {}
    nudges = can_be_nudged(training, [*roles.categorical, *inputs.categorical], _NUDGE)
    if asked.refit and not roles.target:
        raise InputError("--refit needs the labels that the model was fitted on. Add --target.")
    explainers = _explainers(model, facts, asked, nudges=nudges, refits=bool(roles.target))
    step = None if model.options.features_from else facts.step
    own = "to audit your own model, put `path: model.joblib` instead" if trains else ""
    lines = [
        "# An audit of the reasons that a model gives. Run it with `woe audit` and this file's "
        "name.",
        *_lines([("name", _name(data), "audits that share a name form one history")], ""),
        "data:  # paths are relative to this file",
        *_lines(entries),
        "model:",
        *_lines([(k, v, own) for k, v in model.options.model_dump(exclude_unset=True).items()]),
        *_lines(
            [("features_from", step, "a guess: reasons name the columns that this step takes")]
        ),
        *_lines([("output", adverse.label, adverse.why)] if adverse else [], ""),
        *_lines([("cutoff", asked.cutoff, "the decision is adverse above this score")], ""),
        "rows: auto  # a seeded sample that grows until the verdict is clear. Or a number, or "
        "`all`",
        "runs: auto  # each row is explained until the verdict is clear. Or a number",
        "explainers:",
        *_lines(explainers),
        "hypotheses:",
        *_lines(_hypotheses([name for name, *_ in explainers], cut, letters, prohibited)),
    ]
    return "\n".join(lines) + "\n"


def _adverse(facts: ModelFacts, labels: pd.Series | None, asked: Asked) -> Adverse | None:
    classes, shares = facts.classes, None if facts.scores is None else facts.scores.mean(axis=0)
    if labels is not None and (counts := labels.value_counts().sort_index()).size == 2:
        classes, shares = counts.index.tolist(), counts.to_numpy()
    if classes is None:
        return None if asked.output is None else Adverse(asked.output, "the adverse class")
    if not classes and asked.output is not None:
        raise InputError("--output names a class, and the model has none. Leave it out.")
    found = adverse_class(classes, facts.scores, shares, asked.output) if classes else None
    if classes and found is None and asked.cutoff is not None:
        raise InputError(f"--cutoff needs --output, one of {listed(map(str, classes))}.")
    return found


def _population(
    adverse: Adverse | None, asked: Asked, letters: list[str]
) -> tuple[str | None, str]:
    """Returns the condition for the rows that get reasons, and its comment."""
    if asked.cutoff is not None:
        return f"prediction > {asked.cutoff!r}", "those who get reasons"
    if letters:
        name = letters[0].replace('"', '""')
        return (
            f'"{name}" is not null',
            "those who got a letter. With `cutoff`, missing ones show too",
        )
    riskiest = adverse and adverse.riskiest
    why = "a guess at who gets reasons: the riskiest quarter. Put your cut-off here"
    return (None if riskiest is None else f"prediction > {riskiest}"), why


def _explainers(
    model: StarterModel, facts: ModelFacts, asked: Asked, *, nudges: bool, refits: bool
) -> list[_Entry]:
    method = asked.method
    usual = facts.exact or ("lime" if model.options.url else "kernel_shap")
    options = parse_method(method or usual, {})
    issued: dict[str, Any] = {"method": options.method}
    why = "as production runs it" if method else "a guess: put the method that production uses"
    found: list[_Entry] = [("issued", issued, why)]
    if nudges and not model.options.url:
        found.append(("nudged", issued | {"vary": {"input": _NUDGE}}, "moves numbers a little"))
    if asked.refit:
        vary = {"model": {"function": asked.refit}}
        found.append(("refit", issued | {"vary": vary}, "fits it again with your function"))
    # Refits are slow to explain by a method that must call each of them on thousands of rows.
    elif refits and model.can_refit and facts.exact:
        found.append(("refit", issued | {"vary": {"model": "bootstrap"}}, "fits on resampled rows"))
    return found


def _hypotheses(
    explainers: list[str], cut: dict[str, Any], letters: list[str], prohibited: list[str]
) -> Iterator[_Entry]:
    def covered(reference: str, explainer: str, share: float = 0.9) -> dict[str, Any]:
        terms = {"reference": reference, "match": "covers", "share": share}
        return terms | {"explainers": [explainer]} | cut

    issued = {"explainers": ["issued"]} | cut
    if letters:
        yield "letters", {"reference": {"columns": letters}} | issued, "were they the real reasons?"
    if prohibited:
        yield "permitted", {"reference": prohibited, "match": "excludes"} | issued, "for anybody?"
    yield "repeat", covered("mean", "issued"), "would a second run give them?"
    if "nudged" in explainers:
        yield "robust", covered("unvaried", "nudged"), "do they survive a small change?"
    if "refit" in explainers:
        yield "refits", covered("unvaried", "refit", _SHARE_UNDER_REFITS), "and another fit?"


def _lines(entries: Iterable[_Entry], indent: str = "  ") -> Iterator[str]:
    for key, value, why in entries:
        if value is not None and value not in ([], {}, ""):
            yield f"{indent}{key}: {_quote(value)}" + (f"  # {why}" if why else "")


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
    if isinstance(value, bool | int | float):
        return json.dumps(value)
    if isinstance(value, list):
        return f"[{', '.join(map(_quote, value))}]"
    if not isinstance(value, str):
        return f"{{{', '.join(f'{_quote(key)}: {_quote(text)}' for key, text in value.items())}}}"
    reserved = value.lower() in ("true", "false", "null", "yes", "no", "on", "off")
    if re.fullmatch(r"[A-Za-z][\w./-]*", value, re.ASCII) and not reserved:
        return value
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in quoted)
