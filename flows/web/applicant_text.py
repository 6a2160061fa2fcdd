"""Formats one row for the terminal, or as JSON."""

import json
import math
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from woe_lib.flows.web.applicant import Applicant, Evidence
from woe_lib.flows.web.conclusion import Conclusion
from woe_lib.report import words
from woe_lib.store.schemas import Line
from woe_lib.text import counted

_MOST_CONTRIBUTIONS = 10


def applicant_json(applicant: Applicant, conclusion: Conclusion, others: list[Line]) -> str:
    """Returns the row as JSON. Infinite weights are "+inf" and "-inf", as in `woe sql`."""

    def plain(fields: list[tuple[str, Any]]) -> dict[str, Any]:
        return {k: f"{v:+}" if isinstance(v, float) and math.isinf(v) else v for k, v in fields}

    record = asdict(applicant, dict_factory=plain)
    record |= {"conclusion": asdict(conclusion, dict_factory=plain), "other_audits": others}
    return json.dumps(record, default=lambda time: time.isoformat(), allow_nan=False)


def applicant_text(applicant: Applicant, conclusion: Conclusion, others: list[Line]) -> str:
    """Returns the row as plain text, with a line for each of the `others` that have its id."""
    also = [
        f"Also row {e['row_id']} of {e['name']}, as of {e['as_of']}: --audit {e['audit_id']}"
        for e in others
    ]
    lines = [*_lines(applicant, conclusion), *([""] if also else []), *also]
    return "\n".join(map(words.one_line, lines))


def _opening(conclusion: Conclusion) -> Iterator[str]:
    decision = conclusion.decision
    yield f"{conclusion.status.upper()}  {' '.join(conclusion.said)}"
    if decision.outcome:
        yield f"Decision: {decision.outcome}"
    if decision.logged_score:
        yield f"Logged score: {decision.logged_score}"
    if decision.logged_cutoff is not None:
        yield f"Cut-off: {decision.logged_cutoff:.6g}"
    elif decision.cutoff is not None:
        yield f"Cut-off: {decision.cutoff:.6g}, on the model's prediction"
    if not decision.in_population:
        yield "This row is outside the audited population, which `data.where` sets."
    if decision.letter is not None:
        yield "The letter said:" if decision.letter else "No reason was issued."
        for at, each in enumerate(decision.letter, 1):
            more = " ".join(own for own in (each.code, each.wording) if own and own != each.text)
            yield f"  {at}. {each.text}" + (f" ({more})" if more else "")
    if conclusion.reasons:
        yield "It should have said:" if decision.should_be_told else "The model's reasons:"
        yield from (f"  {at}. {each}" for at, each in enumerate(conclusion.reasons, 1))


def _lines(row: Applicant, conclusion: Conclusion) -> Iterator[str]:
    yield f"Row {row.row_id} of {row.name}, as of {row.as_of} (audit {row.audit_id})"
    yield from _opening(conclusion)
    if not row.sampled:
        yield "Explained on demand: only the checks of the whole table count this unsampled row."
    yield from row.notes
    if scored := row.scored:
        yield f"Score: {scored.prediction:.4g}, {scored.measure}"
    if row.values:
        yield from ("", "Inputs")
        yield from _columns({k: "(missing)" if v is None else v for k, v in row.values.items()})
    for explanation in row.explanations:
        yield from ("", f"{explanation.explainer}: mean effects on {explanation.measure}")
        shown = [*explanation.contributions.items()][:_MOST_CONTRIBUTIONS]
        yield from _columns({feature: f"{value:+z.4g}" for feature, value in shown})
        if rest := len(explanation.contributions) - len(shown):
            yield f"  and {rest:,} smaller, which --json lists"
        for evidence in explanation.evidence:
            yield from _evidence(evidence)


def _evidence(evidence: Evidence) -> Iterator[str]:
    said = f"  {evidence.hypothesis}: {evidence.verdict.replace('_', ' ')}"
    if evidence.matches is None:
        yield said
        return
    yield f"{said}, {evidence.matches:,} of {counted(evidence.runs, 'run')} match"
    held = (f"{feature} in {words.share(share)}" for feature, share in evidence.held.items())
    yield f"    {evidence.title}: {', '.join(held) or 'none'}"
    for swap in evidence.swaps:
        yield f"    {_change(swap['dropped'], swap['added'])}: {counted(swap['runs'], 'run')}"


def _change(dropped: str | None, added: str | None) -> str:
    if dropped and added:
        return f"{added} in place of {dropped}"
    return f"{added} was given" if added else f"{dropped} fell out"


def _columns(pairs: dict[str, str]) -> Iterator[str]:
    width = min(40, max(map(len, pairs), default=0))
    yield from (f"  {name:{width}}  {text}" for name, text in pairs.items())
