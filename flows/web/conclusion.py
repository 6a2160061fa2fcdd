"""Draws one conclusion about a person, from their letter and every check that counts."""

from dataclasses import dataclass

from woe_lib.checks.answers import question_of
from woe_lib.checks.scores import ProductionScore
from woe_lib.flows.web.applicant import Applicant, Evidence
from woe_lib.flows.web.decisions import Decision, read_decision, worded
from woe_lib.report.first_screen import in_brief
from woe_lib.store.stored_audit import StoredAudit

# By the kind of a check, the gravest first.
_CONTRADICTED = {
    "excludes": "A prohibited reason is among the model's reasons for this person.",
    "columns": "The reasons that were issued are not the model's.",
    "mean": "The reasons change from one run to the next.",
    "unvaried": "The reasons do not survive small changes or refits.",
    "list": "The reasons are not those that were expected.",
    "explainer": "Another method or model gives other reasons.",
    "model": "The reasons are not the model's main features.",
}
_FAULTY_DATA = "This decision may rest on faulty data."
_OTHER_MODEL = "The audited model did not give production's scores, so this may not be about it."


@dataclass(frozen=True)
class Conclusion:
    """What to tell someone who asks about a person.

    said: the conclusion in a sentence, and then whatever else is wrong.
    reasons: the model's reasons, in the lender's words where those are known.
    """

    status: str
    said: list[str]
    decision: Decision
    reasons: list[str]


def conclude(audit: StoredAudit, row: Applicant) -> Conclusion:
    """Returns the conclusion on a row. It passes only if no counted check leaves a doubt."""
    decision, lead = read_decision(audit, row.row_id), row.leading[1]
    checks = [each for e in row.explanations for each in e.evidence if each.gate]
    status, said = _judged(decision, checks)
    if any(f.code == ProductionScore.code and f.status == "fail" for f in audit.findings):
        status, said = "warn" if status == "pass" else status, [*said, _OTHER_MODEL]
    failed = (f for f in audit.findings if f.gate and f.status == "fail" and f.hypothesis is None)
    if fault := next((f for f in failed if question_of(f) == "data"), None):
        broken = [_FAULTY_DATA, in_brief(fault.code, fault.message)]
        status, said = ("fail", said + broken) if status == "fail" else ("warn", broken + said)
    reasons = decision.should_be_told or worded(audit, lead.reasons if lead else [], row.values)
    return Conclusion(status, said, decision, reasons)


def _judged(decision: Decision, checks: list[Evidence]) -> tuple[str, list[str]]:
    broken = {each.kind for each in checks if each.verdict == "contradicted"}
    if decision.faults:
        broken.discard("columns")
    wrong = [said for kind, said in _CONTRADICTED.items() if kind in broken]
    if said := decision.faults_in_words + wrong:
        return "fail", said
    tested = [each for each in checks if each.verdict != "not_applicable"]
    if not tested:
        return "skipped", ["No check that counts applies to this person."]
    if doubtful := sum(each.verdict != "supported" for each in tested):
        return "warn", [f"The reasons are not shown to hold: {doubtful} of the checks cannot tell."]
    return "pass", ["The reasons hold in every check that counts for this person."]
