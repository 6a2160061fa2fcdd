"""Formats the output of `woe tune`."""

from collections.abc import Iterator
from textwrap import shorten, wrap

from woe_lib.remedies.tuning.decision import Decision
from woe_lib.remedies.tuning.timing import duration
from woe_lib.spec.edits import spelled_out
from woe_lib.spec.file import SpecFile
from woe_lib.text import percent

_WIDTH, _WIDEST_LABEL = 100, 60


def describe(decisions: list[Decision], source: SpecFile) -> Iterator[str]:
    """Yields the lines to print: each decision, and then the edits to the spec, never wrapped."""
    for decision in decisions:
        yield ", ".join(decision.explainers)
        yield from _table(decision)
        yield ""
        for sentence in decision.sentences:
            yield from wrap(sentence, _WIDTH, break_long_words=False, break_on_hyphens=False)
        yield ""
    edits = spelled_out(source.spec, [edit for each in decisions for edit in each.edits])
    file, passes = source.path.name, all(each.passes for each in decisions)
    if not edits:
        yield f"{file} needs no change." if passes else f"No change to {file} that was tried helps."
        return
    part = "" if passes else ", which mends only a part"
    yield f"Change {file} like this{part}, and audit again."
    for edit in edits:
        yield f"Under {edit.action}:"
        yield f"{'  ' * len(edit.section.split('.'))}{edit.line}"


def _table(decision: Decision) -> Iterator[str]:
    spare = [""] * (len(decision.results) - 1)
    rows = [
        ["", "Rows supported", *spare, "Time per", "Reasons", ""],
        ["Option", *decision.results, "decision", "as today", ""],
        *(
            [
                shorten(line.label, _WIDEST_LABEL, placeholder=" ..."),
                *line.supported,
                duration(line.seconds),
                "-" if line.same is None else percent(line.same),
                line.outcome,
            ]
            for line in decision.lines
        ),
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield f"  {'  '.join(map(str.ljust, row, widths))}".rstrip()
