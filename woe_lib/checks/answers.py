"""Answers an audit's eight questions from its findings, and puts causes before their effects."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from woe_lib.checks.catalog import finding_type
from woe_lib.checks.finding import Finding, Question

QUESTIONS: dict[Question, str] = {
    "model": "Is this the model that production ran?",
    "data": "Did the data arrive sound?",
    "permitted": "Were only permitted reasons given?",
    "issued": "Were people given the model's real reasons?",
    "steady": "Are the reasons as they were last time?",
    "repeat": "Would a second run give the same reasons?",
    "robust": "Do they survive small changes and refits?",
    "expected": "Are they the reasons that were expected?",
}
_CAUSES_FIRST = (*get_args(Question), None)
_WORST_FIRST = ("fail", "warn", "pass", "skipped")


class Answer(NamedTuple):
    """The answer to one question, where `yes` is the good one, and the finding behind it."""

    question: Question
    answer: Literal["yes", "no", "unsure", "untested"]
    finding: Finding | None


def question_of(finding: Finding) -> Question | None:
    """Returns the question that a finding bears on, if any."""
    return finding.question or finding_type(finding.code).question


def most_important_first(findings: Iterable[Finding]) -> list[Finding]:
    """Sorts the problems that count first, the worst first, and a cause before its effects."""

    def place(finding: Finding) -> tuple[bool, int, int]:
        counts = finding.gate and finding.is_problem
        return (
            not counts,
            _WORST_FIRST.index(finding.status),
            _CAUSES_FIRST.index(question_of(finding)),
        )

    return sorted(findings, key=place)


def answers_of(findings: Iterable[Finding]) -> list[Answer]:
    """Returns the answer to each of the `QUESTIONS`."""
    ordered = most_important_first(findings)
    return [_answer(each, [f for f in ordered if question_of(f) == each]) for each in QUESTIONS]


def _answer(question: Question, findings: list[Finding]) -> Answer:
    """A check that does not count answers only where it settles a question that no other does."""
    tested = [each for each in findings if each.status != "skipped"]
    settling = [each for each in tested if finding_type(each.code).settles]
    counted = [each for each in tested if each.gate and (each.is_problem or each in settling)]
    if (first := next(iter(counted or settling), None)) is None:
        return Answer(question, "untested", None)
    if first.status == "pass":
        return Answer(question, "yes", first)
    return Answer(question, "no" if first.status == "fail" else "unsure", first)
