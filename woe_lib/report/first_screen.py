"""The first screen: what happened, to how many people, since when, and who should do what.

It is for someone who has never heard of SHAP. The terminal, the report, the portfolio, alerts and
Prefect's artifact all show these same lines.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from woe_lib.checks.answers import QUESTIONS, Answer, answers_of, question_of
from woe_lib.checks.catalog import finding_type
from woe_lib.checks.census import NO_LETTERS, UNREAD
from woe_lib.checks.finding import Finding, Question
from woe_lib.checks.hypotheses import CODES, PROHIBITED
from woe_lib.checks.refits import Reproduction
from woe_lib.report import words
from woe_lib.report.caveats import leniencies
from woe_lib.report.cells import ResultCell, variation_tested
from woe_lib.report.results import Results
from woe_lib.stats.drift import ENOUGH_ROWS
from woe_lib.store.damage import DamagedError
from woe_lib.store.gate import covering
from woe_lib.store.history import earlier_audits
from woe_lib.store.records import AuditRecord
from woe_lib.store.stored_audit import StoredAudit

_MOST_EARLIER = 24
_WORST_FIRST = ("no", "unsure", "yes")
# A sentence ends at a full stop that is outside the double quotes around a user's name.
_SENTENCE = re.compile(r'(?:"[^"]*"|[^"])*?\.(?=\s|$)')
_UNTESTED: dict[Question, str] = {
    "model": "production's scores",
    "data": "the data",
    "permitted": "prohibited reasons",
    "issued": "the letters",
    "steady": "change since last time",
    "repeat": "a second run",
    "robust": "small changes and refits",
    "expected": "expected reasons",
}
_VARIATIONS = {"input": "small changes", "model": "refits"}
_ACTIONS: dict[Question | None, str] = {
    "model": "The model's engineers must find out which model production ran. Until then, nothing "
    "else here is about production.",
    "data": "Whoever runs the data feed should check it.",
    "permitted": "The model's owner must stop that reason from being given, and tell compliance.",
    "issued": "Whoever writes the letters should check how they were made.",
    "steady": "The model's owner should confirm that the change is intended, or have it traced.",
    "repeat": "The model's engineers should make the method that picks the reasons steadier, "
    "before more are given out.",
    "robust": "The model's owner should try a simpler model, or give one reason for inputs that "
    "measure the same thing.",
    "expected": "The model's owner should review why the model gives other reasons.",
    None: "A validator should read the findings below.",
}
_MORE_EVIDENCE = "A validator should test more, as the findings below say."
_LETTERS = "Whoever writes the letters must correct that step, and write to those people again."
_PASSED = {"model": "All {:,} scores checked match.", "data": "All {:,} rows were compared."}


class AnswerLine(NamedTuple):
    """One question with its answer in a few words. `since` is empty unless it is a bad one."""

    answer: str
    question: str
    detail: str
    since: str


@dataclass(frozen=True)
class FirstScreen:
    """The lines of the first screen.

    lead: the most important thing that happened, in a sentence.
    detail: what was seen, and for how many people.
    action: who should do what.
    lines: the questions that were tested, the worst answers first and a cause before its effects.
    untested: a sentence that lists the others, or "".
    caveats: what a pass depends on: each exception, loosened limit and override.
    """

    lead: str
    detail: str
    action: str
    lines: list[AnswerLine]
    untested: str
    caveats: list[str]

    def as_lines(self) -> Iterator[str]:
        """Yields it as plain lines of text."""
        yield from filter(None, (f"{self.lead} {self.detail}".strip(), self.action))
        for answer, question, detail, since in self.lines:
            yield f"{question} {answer}. {detail}" + (f" ({since})" if since else "")
        yield from filter(None, (self.untested, *self.caveats))


def first_screen(results: Results) -> FirstScreen:
    """Returns the first screen of a completed audit."""
    earlier = earlier_audits(results.store, results.record)
    answers = answers_of(results.problems + results.findings)
    order = [*map(question_of, results.problems)]
    tested = sorted(
        (each for each in answers if each.finding),
        key=lambda each: (
            _WORST_FIRST.index(each.answer),
            each.answer != "yes" and order.index(each.question),
        ),
    )
    since = _since(
        results, [each for each in tested if each.answer != "yes"], earlier[-_MOST_EARLIER:]
    )
    details = {each.question: _in_a_line(each, results) for each in tested}
    failed = {each.question for each in tested if each.answer == "no"}
    if earlier and failed & {"steady", "data"}:
        details["steady" if "steady" in failed else "data"] += _letters_moved(results, earlier[-1])
    for question, answer, finding in tested:
        if answer != "yes" and finding and not finding.gate:
            details[question] += " This does not count toward the verdict."
    asked = dict(QUESTIONS)
    if half := _only_variation(results):
        asked["robust"] = f"Do they survive {_VARIATIONS[half]}?"
    lines = [
        AnswerLine(answer.capitalize(), asked[question], details[question], since.get(question, ""))
        for question, answer, _ in tested
    ]
    caveats = [
        f"{words.topic(finding)}: let through by an exception until {words.day(granted.until)}."
        for finding in results.gate.excepted
        if (granted := covering(results, finding)) and granted.until
    ]
    caveats += leniencies(results, earlier)
    return FirstScreen(*opening(results), lines, untested(results), caveats)


def untested(audit: StoredAudit) -> str:
    """Returns a sentence that lists the questions that an audit did not test, or ""."""
    left = [_UNTESTED[each.question] for each in answers_of(audit.findings) if not each.finding]
    if half := _only_variation(audit):
        left[:0] = [name for varied, name in _VARIATIONS.items() if varied != half]
    return f"Not tested: {', '.join(left)}." if left else ""


def _only_variation(audit: StoredAudit) -> str | None:
    """Returns "input" or "model" if the audit varied that, and not the other."""
    tried = {variation_tested(audit.spec, *each.key) for each in audit.verdicts if each.row_count}
    halves = [varied for varied in _VARIATIONS if tried & {varied, "both"}]
    return halves[0] if len(halves) == 1 else None


def opening(results: Results) -> tuple[str, str, str]:
    """Returns the `lead`, the `detail` and the `action` of the first screen."""
    if first := next((each for each in results.problems if each.gate), None):
        return f"{words.fault(first, results)}.", _seen(first, results), _action(first, results)
    tested = [cell for cell in results.cells if cell.gate and cell.row_count]
    if not tested:
        return "No test counted toward this verdict.", "", _ACTIONS[None]
    lead = f"The reasons held up in every test that {'was made' if results.untested else 'counts'}."
    if all(cell.by_construction for cell in tested):
        lead = "The reasons repeat by construction: nothing was varied, so little was tested."
    return lead, "", ""


def _in_a_line(answer: Answer, results: Results) -> str:
    finding = answer.finding
    assert finding is not None
    cell = results.cell_of(finding)
    if cause := results.cause_of(finding):
        if answer.question == "issued":
            return (
                "The same letter." if cause.people == 1 else f"The same {cause.people:,} letters."
            )
        return f"Follows from the fault in {_named(cause, results) or 'the data'}."
    if answer.answer != "yes":
        if named := answer.question == "data" and _named(finding, results):
            return f"{words.fault(finding, results)}: {named}."
        return _seen(finding, results) if cell else f"{words.fault(finding, results)}."
    if cell is None:
        if answer.question == "steady" and (rows := finding.checked):
            doubt = " That is too few to be sure." if rows < ENOUGH_ROWS else ""
            return f"No change was found in the {words.people(rows)} checked.{doubt}"
        known = finding.checked and answer.question in _PASSED
        return _PASSED[answer.question].format(finding.checked) if known else "Nothing is amiss."
    if NO_LETTERS in finding.message:
        return "The model's own reasons include no prohibited one. No letter was read."
    if finding.code in (PROHIBITED, CODES["columns"]) and finding.people == 0:
        return _for(finding.checked or 0, finding.checked or 0)
    alike = (
        f for f in results.findings if question_of(f) == answer.question and f.status == "pass"
    )
    cell = min(
        filter(None, map(results.cell_of, alike)), key=lambda c: (c.standing, c.by_construction)
    )
    if cell.by_construction:
        return "The method draws nothing at random."
    return _for(cell.supported, cell.row_count)


def _for(held: int, checked: int) -> str:
    whom = f"{held:,} of the" if held < checked else "the" if checked == 1 else "all"
    return f"For {whom} {words.people(checked)} checked."


def _named(finding: Finding, results: Results) -> str:
    """Returns the inputs that a finding on the data names."""
    known = {name for each in results.explainers for name in each.input_columns}
    quoted = dict.fromkeys(re.findall(r'"([^"]*)"', finding.message))
    named = [name for name in quoted if name in known]
    return words.names(named, 3) if named else ""


def _seen(finding: Finding, results: Results) -> str:
    cell = results.cell_of(finding)
    if finding.status == "warn" and finding.code == PROHIBITED and UNREAD in finding.message:
        return "Some letters could not be read, or some people have no reasons to check."
    if cell and not words.from_whole_table(finding, cell):
        return _for_whom(cell)
    said = in_brief(finding.code, finding.message)
    # One letter may have several faults, so their counts do not add up.
    several = finding.code == CODES["columns"] and "; " in said and finding.people
    return f"{said} That is {words.people(several)} in all." if several else said


def in_brief(code: str, message: str) -> str:
    """Returns what a finding's message says was seen, without its statistics."""
    if finding_type(code).question == "steady" and (
        moved := re.findall(r'("[^"]*") (?:from|with)', message)
    ):
        return f"The weight of {', '.join(moved[:3])} among the reasons has moved."
    sentences = [each.strip() for each in _SENTENCE.findall(message)] or [message]
    stated = [each for each in sentences[1:] if each.startswith("Stated:")]
    # The title has said that already.
    first = sentences[0].removeprefix("Columns have gone constant: ")
    return words.one_line(" ".join([first, *stated]).replace("`", ""), 300)


def _for_whom(cell: ResultCell) -> str:
    people, everybody = (
        f"{words.people(cell.row_count)} checked",
        cell.row_count + cell.not_applicable,
    )
    if cell.status == "warn" and cell.not_applicable > cell.tolerance * everybody:
        return f"For {cell.not_applicable:,} of {everybody:,} people, nothing could be tested."
    if cell.status == "warn" and cell.undecided:
        return (
            f"It holds for {cell.supported:,} of the {people}, and {cell.undecided:,} more "
            "need more runs to tell."
        )
    if cell.status == "warn":
        return f"It holds for {cell.supported:,} of the {people}, which is too few to tell."
    unsure = f", and {cell.undecided:,} more are too close to tell" if cell.undecided else ""
    return f"That affects {cell.contradicted + cell.degenerate:,} of the {people}{unsure}."


def _action(finding: Finding, results: Results) -> str:
    question, step = question_of(finding), finding.next_step
    if finding.status == "warn" and results.cell_of(finding):
        return _MORE_EVIDENCE
    if finding.code == Reproduction.code:
        return "The model's engineers should tell the audit how it was fitted, as set out below."
    if "`direction`" in step:
        return "Whoever writes the letters should check where they draw the line for low and high."
    if "wrong_letters" in step:
        return _LETTERS + (" Tell compliance." if question == "permitted" else "")
    if question == "model" and ("score_as" in step or finding.status == "warn"):
        return "A validator should check how the audit reads the model and its scores."
    if question == "issued" and finding.people is None and "`" in step:
        return (
            "Whoever writes the letters should settle with a validator how they are made. Send no "
            "new ones yet."
        )
    return (
        step if question in ("data", "issued") and step and "`" not in step else _ACTIONS[question]
    )


def _since(results: Results, bad: list[Answer], earlier: list[AuditRecord]) -> dict[Question, str]:
    """Returns for how long each question has had a bad answer for the same cause."""
    found = {each.question: "new" for each in bad if earlier}
    going = {(each.question, each.finding.code) for each in bad if each.finding}
    for record in reversed(earlier):
        if not going:
            break
        then = _findings_of(results, record)
        going &= {(question_of(each), each.code) for each in then if each.is_problem}
        going = {each for each in going if _same_faults(results, record, each[1])}
        found |= {question: f"since {record.as_of:%B %Y}" for question, _ in going}
    return found


def _same_faults(results: Results, record: AuditRecord, code: str) -> bool:
    """Returns False if an earlier audit's faulty letters were all of other kinds than these."""
    with suppress(DamagedError, FileNotFoundError):
        if (now := results.letter_faults(code)) and (other := results.other(record.audit_id)):
            return not (then := other.letter_faults(code)) or bool(now & then)
    return True


def _letters_moved(results: Results, previous: AuditRecord) -> str:
    """Returns a sentence on how many letters there were last time and now, if both are known."""
    before, now = (
        next((f.checked for f in findings if f.code == CODES["columns"]), None)
        for findings in (_findings_of(results, previous), results.findings)
    )
    if not before or not now or before == now:
        return ""
    return f" Letters {'fell' if now < before else 'rose'} from {before:,} to {now:,}."


def _findings_of(results: Results, record: AuditRecord) -> list[Finding]:
    with suppress(DamagedError, FileNotFoundError):
        return other.findings if (other := results.other(record.audit_id)) else []
    return []
