"""`woe_lib.assess`: a whole audit of objects in memory, by the audit's own stages."""

import html
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pandas as pd

from woe_lib.errors import InputError
from woe_lib.spec.audit import Spec
from woe_lib.sql import named_query
from woe_lib.store.layout import Store
from woe_lib.store.views import connect_audit

if TYPE_CHECKING:
    from woe_lib.audit.stages.publish import AuditOutcome
    from woe_lib.report.results import Results


class Assessment:
    """The result of `assess`. A notebook shows it as the report's first screen.

    verdict: "pass", "warn" or "fail".
    answers: "yes", "no", "unsure" or "untested" for each of the eight questions.
    findings: a line for each check, the most important first.
    """

    def __init__(
        self, outcome: "AuditOutcome", store: Store, scratch: TemporaryDirectory[str]
    ) -> None:
        self.audit_id, self.verdict, self.answers = (
            outcome.audit_id,
            outcome.verdict,
            outcome.answers,
        )
        self.findings = pd.DataFrame(map(asdict, outcome.findings))
        # A store that is not the user's lies in `scratch`, which goes when this object does.
        self._store, self._scratch = store, scratch

    @property
    def evidence(self) -> pd.DataFrame:
        """The view `evidence`: a line for each row, explainer and hypothesis."""
        return self.sql("from evidence")

    def sql(self, query: str) -> pd.DataFrame:
        """Returns the result of a query or a named report. The views show this audit alone."""
        with connect_audit(self._store, self._store.folder(self.audit_id)) as views:
            return views.execute(named_query(query) or query).df()

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Writes the HTML report, as one file."""
        from woe_lib.report.page import page_html

        Path(path).write_text(page_html(self._store, self._store.folder(self.audit_id)), "utf-8")

    def raise_for_verdict(self) -> None:
        """Raises AssertionError, with the first screen, where `--gate` would exit with 3."""
        if reasons := self._results().gate.reasons:
            raise AssertionError(f"{self!r}\nThe gate is shut: {'; '.join(reasons)}.")

    def __repr__(self) -> str:
        from woe_lib.report.first_screen import first_screen

        return "\n".join([self.verdict.upper(), *first_screen(self._results()).as_lines()])

    def _repr_html_(self) -> str:
        from woe_lib.report.page import first_screen_html

        # In a frame, the report's styles cannot reach the notebook's own.
        page = html.escape(first_screen_html(self._results()))
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:24rem;border:0"></iframe>'

    def _results(self) -> "Results":
        from woe_lib.report.results import load_results

        return load_results(self._store, self.audit_id)


def assess(
    model: Any,
    training: Any,
    audit: Any = None,
    *,
    store: str | os.PathLike[str] | None = None,
    features_from: str | None = None,
    prohibited: Sequence[str] = (),
    **spec: Any,
) -> Assessment:
    """Audits a fitted model in this process, with no Prefect and no files to write.

    model: an estimator, a Pipeline, a booster or a predict function.
    training: a DataFrame or a (row, feature) array. For refits, a DataFrame holds the target too.
    audit: the rows to explain, in the same form. Default: `training`.
    store: a store whose history the audit joins. Default: a temporary one.
    features_from: the Pipeline's step whose input columns are the reasons. Default: a guess.
    prohibited: the columns that may be nobody's reason.
    spec: top-level keys of a spec, over those that `woe init` would write. `data` is merged key by
        key, and its `reasons` may be a DataFrame. Letters are read whatever `hypotheses` says.

    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> features, target = load_diabetes(return_X_y=True, as_frame=True)
    >>> result = assess(Ridge().fit(features, target), features, rows=50)
    >>> result.verdict, result.answers["robust"]
    ('pass', 'yes')
    >>> result.raise_for_verdict()
    """
    from woe_lib.flows.auditing import run_audit
    from woe_lib.progress import Progress
    from woe_lib.spec.file import SpecFile
    from woe_lib.tasks.execution.session import InProcess, Session

    scratch = TemporaryDirectory(prefix="woe-")
    opened = Store.open(store or Path(scratch.name, "store"))
    with TemporaryDirectory(dir=scratch.name) as inputs:
        tables = {"training": training, "audit": audit}
        names = [prohibited] if isinstance(prohibited, str) else prohibited
        whole = _spec_in(Path(inputs), model, features_from, names, tables, spec)
        source = SpecFile(whole, Path(inputs, "assess"))
        outcome = run_audit(
            Session(InProcess(), Progress()), source, opened, page=store is not None
        )
    return Assessment(outcome, opened, scratch)


def _spec_in(
    folder: Path,
    model: Any,
    step: str | None,
    prohibited: Sequence[str],
    tables: dict[str, Any],
    stated: dict[str, Any],
) -> Spec:
    """Saves the objects in `folder`, and returns the spec that audits them there."""
    import cloudpickle
    from ruamel.yaml import YAML

    from woe_lib.spec.model import ModelOptions
    from woe_lib.starter.model import opened
    from woe_lib.starter.spec import Asked, starter_spec

    if not isinstance(data := stated.get("data", {}), Mapping) or data.keys() & tables.keys():
        raise InputError("data must be a dict without `training` and `audit`, which are arguments.")
    data, files = dict(data), {}
    for key in ("reasons", "expectations"):
        if isinstance(data.get(key), str | os.PathLike):
            data[key] = files[key] = str(Path(data[key]).absolute())
        elif key in data:
            tables[key] = data.pop(key)
    files |= {key: _saved(key, each, folder) for key, each in tables.items() if each is not None}
    (folder / "model.pkl").write_bytes(cloudpickle.dumps(model))
    output = None if stated.get("output", "predicted") == "predicted" else str(stated["output"])
    asked = Asked(
        data.get("target"),
        files.get("audit"),
        output,
        stated.get("cutoff"),
        files.get("reasons"),
        prohibited,
    )
    options = ModelOptions.parse({"path": "model.pkl", "features_from": step}, "model")
    with opened(options, folder) as starter:
        usual = YAML(typ="safe").load(starter_spec(files["training"], folder, starter, asked))
    usual["name"] = "model"
    if stated.get("output") == "predicted":
        # The guesses at who gets reasons, and at their sign, were for one fixed class.
        usual["data"].pop("where", None)
        usual["hypotheses"] = {k: v | {"sign": "absolute"} for k, v in usual["hypotheses"].items()}
    return Spec.parse(_overlaid(usual, stated) | {"data": usual["data"] | data}, "assess")


def _overlaid(usual: dict[str, Any], stated: dict[str, Any]) -> dict[str, Any]:
    """Returns the `stated` keys over the `usual` ones, which keep only what still applies."""
    explainers, hypotheses = usual["explainers"], usual["hypotheses"]
    if "explainers" in stated:
        kept = hypotheses.keys() & {"letters", "permitted", "repeat"}
        hypotheses = {k: v | {"explainers": None} for k, v in hypotheses.items() if k in kept}
    if isinstance(own := stated.get("hypotheses"), Mapping):
        named = repr([*own.values()])
        explainers = {k: v for k, v in explainers.items() if k == "issued" or repr(k) in named}
        kept = {"permitted"} if "'columns':" in named else {"letters", "permitted"}
        stated = stated | {
            "hypotheses": {k: v for k, v in hypotheses.items() if k in kept} | {**own}
        }
    return usual | {"explainers": explainers, "hypotheses": hypotheses} | stated


def _saved(name: str, table: Any, folder: Path) -> str:
    """Saves a table as Parquet. An index that has a name becomes a column."""
    if isinstance(table, str | os.PathLike):
        raise InputError(
            f"{name} must be a DataFrame or an array, not a path. Read the file with pandas "
            "first, or name it in a spec for `woe audit`."
        )
    try:
        frame = pd.DataFrame(table)
        frame = frame.reset_index(drop=frame.index.names == [None]).rename(columns=str)
        frame.to_parquet(file := folder / f"{name}.parquet", index=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a table with one type in each column: {error}") from error
    return str(file)
