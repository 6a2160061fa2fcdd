"""Gives types to the lines that describe an audit. docs/sql.md says what each column holds.

A column that an earlier release did not write is None, unless `of` says otherwise.
"""

import json
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Any, Self

from woe_lib.spec.audit import Spec
from woe_lib.store.schemas import Line


@dataclass(frozen=True, kw_only=True)
class AuditRecord:
    """One attempt at an audit. One that did not finish, or is damaged, has None in most fields.

    spec_json: the column `spec`, which is the spec with its defaults filled in.
    """

    audit_id: str
    name: str
    owner: str | None
    as_of: date
    started_at: datetime
    finished_at: datetime | None
    status: str
    verdict: str
    error: str | None
    spec_json: str
    spec_hash: str | None
    spec_path: str
    spec_text: str | None
    seed: int | None
    versions: dict[str, str]
    sources: dict[str, str]
    model: str | None
    model_hash: str | None
    score_name: str | None
    score: float | None
    training_data: str | None
    training_hash: str | None
    audit_data: str | None
    audit_data_hash: str | None
    sampling_rule: str
    row_count: int
    explanations_computed: int | None
    explanations_cached: int | None

    @classmethod
    def of(cls, line: Line) -> Self:
        """Reads a line of `audits`. Without an `as_of`, it is about the day that it ran."""
        changed: Line = {
            # A damaged audit may have lost even its name.
            "name": line.get("name") or line["audit_id"],
            "as_of": line.get("as_of") or line["started_at"].astimezone(UTC).date(),
            "spec_json": line.get("spec") or "",
            "versions": json.loads(line.get("versions") or "{}"),
            "sources": json.loads(line.get("sources") or "{}"),
        }
        return cls(**_columns(cls, line) | changed)

    @cached_property
    def spec(self) -> Spec:
        """The spec as it was audited."""
        return Spec.from_stored(self.spec_json)

    @property
    def order(self) -> tuple[date, datetime]:
        """Its place in a history. In SQL this is `audit_order(as_of, started_at)`.

        An audit that is dated ahead stands at the day that it ran, so it hides no later one.
        """
        return min(self.as_of, self.started_at.astimezone(UTC).date()), self.started_at


@dataclass(frozen=True, kw_only=True)
class ExplainerRecord:
    """One explainer of an audit, and how it was run."""

    explainer: str
    method: str
    options: dict[str, Any]
    output: str | None
    engine: str
    scale: str
    slopes: bool
    runs: int
    samples: int | None
    seeds: list[int] | None
    background_rows: list[list[int]] | None
    spot_checks: int
    spot_difference: float | None
    spot_tolerance: float | None
    input_columns: list[str]
    features: list[str]
    column_features: list[str]
    unusual_rows: list[int] | None
    model_hash: str | None
    own_model: bool

    @classmethod
    def of(cls, line: Line) -> Self:
        """Reads a line of `explainers`."""
        flags: Line = {name: bool(line.get(name)) for name in ("slopes", "own_model")}
        options: Line = {"options": json.loads(line["options"])}
        return cls(**_columns(cls, line) | flags | options)


@dataclass(frozen=True, kw_only=True)
class VerdictRecord:
    """The result of one explainer under one hypothesis, over all the audited rows."""

    explainer: str
    hypothesis: str
    statement: str
    match: str
    gate: bool
    min_agreement: float
    tolerance: float
    confidence: float
    status: str
    row_count: int
    supported: int
    undecided: int
    contradicted: int
    degenerate: int
    not_applicable: int
    plus_infinite: int
    minus_infinite: int
    agreement: float | None
    agreement_low: float | None
    agreement_high: float | None
    short_low: float | None
    short_high: float | None

    @classmethod
    def of(cls, line: Line) -> Self:
        """Reads a line of `verdicts`."""
        return cls(**_columns(cls, line))

    @property
    def key(self) -> tuple[str, str]:
        """The names of its explainer and its hypothesis."""
        return self.explainer, self.hypothesis


def _columns(record: Any, line: Line) -> Line:
    return {each.name: line.get(each.name) for each in fields(record)}
