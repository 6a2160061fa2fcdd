"""Reads one row of an audit: its inputs, its score, its reasons and how well they held."""

from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Any

from woe_lib.audit.data import Data
from woe_lib.audit.row_values import values_of_row
from woe_lib.report.queries import lines
from woe_lib.spec.audit import Spec
from woe_lib.sql import query
from woe_lib.store.cache import checksums_match
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.store.records import ExplainerRecord, VerdictRecord
from woe_lib.store.schemas import Line
from woe_lib.store.stored_audit import StoredAudit
from woe_lib.store.views import connect_audit

_REFERENCES = {
    "mean": "Usual reasons",
    "unvaried": "Reasons with nothing varied",
    "model": "The model's main features",
    "columns": "Reasons issued",
    "explainer": "The other explainer's reasons",
    "list": "Expected reasons",
    "excludes": "Prohibited reasons",
}
_SCALES = {"log_odds": "log-odds", "log_value": "log of the predicted value"}


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """One hypothesis on one row. The other fields are columns of the view `evidence`.

    kind: where its reference comes from, or "excludes".
    held: for each feature of the reference, the share of runs that gave it as a reason.
    ordered: whether those are in order of rank, not of the columns.
    reasons: the set that the mean of the runs gives, strongest first.
    """

    hypothesis: str
    statement: str
    kind: str
    gate: bool
    held: dict[str, float]
    ordered: bool
    reasons: list[str]
    verdict: str
    runs: int
    matches: int | None
    agreement: float | None
    agreement_low: float | None
    agreement_high: float | None
    woe: float | None
    margin: float | None
    cause: str | None
    swaps: list[Line]
    rivals: list[Line]

    @property
    def title(self) -> str:
        return _REFERENCES[self.kind]


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """One explainer's account of one row.

    contributions: the mean attributions on `scale`, the largest in size first.
    slopes: whether they are the effects of raising each feature, not shares of the score.
    outer_prediction: the model's own output, where `prediction` is a score inside it.
    own_model: whether it explains another model than the audited one.
    """

    explainer: str
    method: str
    scale: str | None
    slopes: bool
    own_model: bool
    class_label: str | None
    prediction: float | None
    outer_prediction: float | None
    contributions: dict[str, float]
    evidence: list[Evidence]

    @property
    def measure(self) -> str:
        """What `prediction` measures, in words, such as "the predicted value"."""
        if self.scale is None or self.prediction is None:
            return "the score"
        inner, own = self.scale.startswith("inner_"), self.scale.removeprefix("inner_")
        scale = "predicted value" if own == "value" else _SCALES.get(own, own)
        return f"the {'inner ' * inner}{scale}" + (
            "" if self.class_label is None else f' of "{self.class_label}"'
        )

    @property
    def outer(self) -> "Explanation":
        """The same, with the model's own output in the place of a score inside it."""
        if self.outer_prediction is None:
            return self
        scale = "value" if self.class_label is None else "probability"
        return replace(self, scale=scale, prediction=self.outer_prediction)


@dataclass(frozen=True, kw_only=True)
class Applicant:
    """One row with its inputs and explanations.

    A row that was not `sampled` was explained on demand, at `explained_at`.
    """

    audit_id: str
    name: str
    as_of: date
    row_id: str
    sampled: bool
    values: dict[str, str | None]
    segments: dict[str, str | None]
    explanations: list[Explanation]
    explained_at: datetime | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def scored(self) -> Explanation | None:
        """An explanation with the audited model's score, as a probability if possible, or None."""
        own = [e.outer for e in self.explanations if not e.own_model and e.prediction is not None]
        return min(own, key=lambda e: e.scale not in ("probability", "value"), default=None)

    @property
    def leading(self) -> tuple[Explanation, Evidence | None]:
        """The explanation and evidence to show first: on the issued reasons, else the usual."""
        pairs = [
            (e, each) for e in self.explanations for each in e.evidence if each.matches is not None
        ]
        for kind in ("columns", "mean", "unvaried"):
            for explanation, evidence in pairs:
                if evidence.kind == kind and not explanation.own_model:
                    return explanation, evidence
        return self.explanations[0], None


def read_applicant(store: Store, folder: AuditFolder, row_id: str) -> Applicant | None:
    """Returns a row as the audit stored it, or None if the audit did not sample it."""
    audit, in_format_1 = StoredAudit(store, folder), folder.format == 1
    with connect_audit(store, folder) as views:
        found = lines(views, "select segments from audited_rows where row_id = $row", row=row_id)
        if not found:
            return None
        evidence = lines(views, "from stored.evidence where row_id = $row", row=row_id)
        means = lines(
            views, query("web/mean_attributions" if in_format_1 else "web/means"), row=row_id
        )
        inputs = lines(
            views, "select feature, value from row_values where row_id = $row", row=row_id
        )
    values, notes = {line["feature"]: line["value"] for line in inputs}, []
    if in_format_1:
        if checksums_match(data := audit.data_folder):
            values = values_of_row(Data(data), row_id)
        else:
            notes = [f"The inputs cannot be shown, since {data} is missing or damaged."]
    segments = dict(found[0]["segments"] or ())
    return applicant_of(
        audit, row_id, evidence=evidence, means=means, values=values, segments=segments, notes=notes
    )


def applicant_of(
    audit: StoredAudit, row_id: str, *, evidence: list[Line], means: list[Line], **known: Any
) -> Applicant:
    """Returns an `Applicant` built from the row's lines of the tables `evidence` and `shares`."""
    signed = {line["explainer"]: line for line in means}
    verdicts = {each.key: each for each in audit.verdicts}
    explanations = []
    for explainer in audit.explainers:
        name = explainer.explainer
        own, mean = [line for line in evidence if line["explainer"] == name], signed.get(name, {})
        named = zip(
            mean.get("columns", explainer.features), mean.get("contributions", ()), strict=False
        )
        first = own[0] if own else {}
        explanations.append(
            Explanation(
                explainer=name,
                method=explainer.method,
                scale=explainer.scale,
                slopes=explainer.slopes,
                own_model=explainer.own_model,
                class_label=first.get("class_label"),
                prediction=first.get("prediction"),
                outer_prediction=first.get("outer_prediction"),
                contributions=dict(sorted(named, key=lambda pair: -abs(pair[1]))),
                evidence=[
                    _evidence(line, verdicts[name, line["hypothesis"]], explainer, audit.spec)
                    for line in own
                ],
            )
        )
    return Applicant(
        audit_id=audit.id,
        name=audit.record.name,
        as_of=audit.record.as_of,
        row_id=row_id,
        sampled="explained_at" not in known,
        explanations=explanations,
        **known,
    )


def _evidence(line: Line, cell: VerdictRecord, explainer: ExplainerRecord, spec: Spec) -> Evidence:
    # A hypothesis that excludes a column inside a group is weighed on the columns.
    grouped = len(line["frequency"]) == len(explainer.features)
    features = explainer.features if grouped else explainer.input_columns
    frequency = dict(zip(features, line["frequency"], strict=True))
    reasons, reference = line["ranked"] or line["mean_set"] or [], line["reference"] or []
    stated = spec.hypotheses[cell.hypothesis]
    kind, ordered = "excludes" if stated.match == "excludes" else stated.kind, stated.ordered
    if kind == "mean" and not ordered and set(line["ranked"] or ()) == set(reference):
        reference, ordered = reasons, True
    if kind == "excludes":
        reference = sorted(reference, key=lambda feature: -frequency[feature])
    copied = (
        "hypothesis verdict runs matches agreement agreement_low agreement_high woe margin cause"
    )
    return Evidence(
        **{key: line[key] for key in copied.split()},
        statement=cell.statement,
        kind=kind,
        gate=cell.gate,
        held={feature: frequency[feature] for feature in reference},
        ordered=ordered,
        reasons=reasons,
        swaps=line["swaps"] or [],
        rivals=line["rivals"] or [],
    )
