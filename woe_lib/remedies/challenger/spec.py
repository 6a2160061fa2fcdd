"""Makes the spec that audits a steadier model as if it were in production, and saves them both."""

import filecmp
import io
import os
import re
import shutil
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from woe_lib.spec.audit import Spec
from woe_lib.spec.lines import stated
from woe_lib.spec.method import MethodOptions

# A number that `prediction` itself is compared with, where neither is part of some arithmetic.
_COMPARISON = re.compile(
    r"""((?:^|\(|\b(?:and|or|not)\s)\s*"?prediction"?\s*[<>]=?\s*)"""
    r"""(-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)(?=\s*(?:$|\)|(?:and|or)\b))""",
    re.IGNORECASE,
)
# A challenger has a history of its own, is run by hand, and pages nobody.
_PRODUCTIONS_OWN = ("baseline", "schedule", "timezone", "notify")
_SOURCES = ("path", "python", "mlflow", "params")
_LONGEST_NAME = 180
_HEADING = """\
# Audits a steadier model that `woe tune` proposed. It is a challenger, with a history of its own,
# and says nothing of the model in production.
"""


def is_refitted(options: MethodOptions) -> bool:
    """Returns whether the explainer's runs are of the audited model, as we refit it ourselves."""
    return not options.model and bool(options.vary and options.vary.how in ("seed", "bootstrap"))


def levels_in(spec: Spec) -> list[float]:
    """Returns the numbers that the spec's conditions compare `prediction` with."""
    conditions = [getattr(each, "background_where", None) for each in spec.explainers.values()]
    found = (_COMPARISON.findall(each or "") for each in (spec.data.where, *conditions))
    return sorted({float(number) for own in found for _, number in own})


def challenger_spec(
    spec: Spec, settings: dict[str, Any], file: str, moved: Mapping[float, float]
) -> dict[str, Any]:
    """Returns the contents of a spec like `spec`, for its model with these settings, in `file`.

    It leaves out what only production has: its logged scores, letters and runs, and other models.
    Each level of the score is `moved`, so that as many rows get reasons as do today.
    """
    assert spec.model is not None

    def with_levels_moved(entry: dict[str, Any], key: str) -> dict[str, Any]:
        def move(found: re.Match[str]) -> str:
            return f"{found[1]}{moved.get(float(found[2]), found[2])}"

        return entry | ({key: _COMPARISON.sub(move, entry[key])} if key in entry else {})

    explainers = {
        name: with_levels_moved(stated(spec.explainers[name]), "background_where")
        for name in _explainers_kept(spec)
    }
    data = _without(with_levels_moved(stated(spec.data), "where"), ("score", "score_as"))
    if spec.data.score:
        data["drop"] = [*spec.data.drop, spec.data.score]
    model = stated(spec.model)
    if spec.model.train:
        model["params"] = spec.model.params | settings
    else:
        model = {"path": file} | _without(model, _SOURCES)
    changes: dict[str, Any] = {
        "name": f"{spec.name[:_LONGEST_NAME]}-steadier",
        "data": data,
        "model": model,
    }
    if spec.cutoff is not None:
        changes["cutoff"] = moved[spec.cutoff]
    whole = _without(stated(spec), _PRODUCTIONS_OWN) | changes
    return whole | {"explainers": explainers, "hypotheses": hypotheses_kept(spec)}


def hypotheses_kept(spec: Spec) -> dict[str, dict[str, Any]]:
    """Returns the entries of the hypotheses that can be put to a challenger."""
    explainers = _explainers_kept(spec)
    return {
        name: stated(own) | ({"explainers": tested} if own.explainers else {})
        for name, own in spec.hypotheses.items()
        if (tested := [each for each in explainers if own.applies_to(each)])
        and own.kind != "columns"
        and not any(map(own.refers_to, spec.explainers.keys() - explainers))
    }


def _explainers_kept(spec: Spec) -> list[str]:
    return [
        name
        for name, own in spec.explainers.items()
        if name not in spec.imported
        and (is_refitted(own) or not (own.model or (own.vary and own.vary.model)))
    ]


def save_challenger(contents: dict[str, Any], model: Path | None, beside: Path) -> list[str]:
    """Saves the spec and any model beside today's spec, and returns their names, the spec's first.

    No file is ever replaced. A name that is taken gets a number, unless it holds just this.
    """
    for number in count(1):
        stem = f"{beside.stem}-steadier{f'-{number}' if number > 1 else ''}"
        spec, copy = beside.with_name(f"{stem}.yaml"), beside.with_name(f"{stem}.joblib")
        named = {"model": contents["model"] | {"path": copy.name}} if model else {}
        text = _as_yaml(contents | named).encode()
        spec_fits = not os.path.lexists(spec) or (spec.is_file() and spec.read_bytes() == text)
        if spec_fits and (
            not (model and os.path.lexists(copy))
            or (copy.is_file() and filecmp.cmp(model, copy, shallow=False))
        ):
            break
    if model and not copy.exists():
        with model.open("rb") as source:
            _create(copy, source)
    if not spec.exists():
        _create(spec, io.BytesIO(text))
    return [spec.name, *([copy.name] if model else [])]


def _create(path: Path, source: io.BufferedIOBase) -> None:
    file = path.open("xb")
    try:
        with file:
            shutil.copyfileobj(source, file)
    except BaseException:
        path.unlink()
        raise


def _as_yaml(contents: dict[str, Any]) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width = None, 100
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(contents, text)
    return _HEADING + text.getvalue()


def _without(entry: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if key not in keys}
