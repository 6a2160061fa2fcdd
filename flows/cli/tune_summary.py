"""Formats the output of `woe tune`."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import shorten, wrap

from woe_lib.flows.tune_flow import Tuning
from woe_lib.remedies.challenger.proposal import Proposal
from woe_lib.remedies.tuning.decision import TuningOutcome
from woe_lib.remedies.tuning.timing import duration
from woe_lib.spec.edits import spelled_out
from woe_lib.spec.file import SpecFile
from woe_lib.text import percent

_WIDTH, _WIDEST_LABEL = 100, 60


def describe(tuning: Tuning, source: SpecFile, spec: Path, store: Path | None) -> Iterator[str]:
    """Yields the lines to print: each decision, the edits to the spec, and any steadier model.

    `spec` and `store` are as the user typed them. Lines to paste are never wrapped.
    """
    for decision in tuning.decisions:
        yield ", ".join(decision.explainers)
        yield from _table(decision)
        yield ""
        yield from _wrapped(decision.sentences)
        yield ""
    edits = spelled_out(source.spec, [edit for each in tuning.decisions for edit in each.edits])
    file = source.path.name
    passes = all(each.passes for each in tuning.decisions) and bool(edits or not tuning.proposal)
    if edits:
        part = "" if passes else ", which mends only a part"
        yield f"Change {file} like this{part}, and audit again."
    else:
        yield f"{file} needs no change." if passes else f"No change to {file} that was tried helps."
    for edit in edits:
        yield f"Under {edit.action}:"
        yield f"{'  ' * len(edit.section.split('.'))}{edit.line}"
    if tuning.proposal:
        yield from _proposal(tuning.proposal, spec, store)


def _proposal(proposal: Proposal, spec: Path, store: Path | None) -> Iterator[str]:
    yield ""
    if proposal.lines:
        spec_is = "changed above" if proposal.edited else "it is today"
        yield f"Steadier models, with the spec as {spec_is}"
        yield from _models(proposal)
        yield ""
    yield from _wrapped(proposal.sentences)
    if proposal.spec:
        path = str(spec.with_name(proposal.spec))
        words = ["woe", "audit", f"./{path}" if path.startswith("-") else path]
        yield "Audit it with:"
        yield f"  {shlex.join([*words, *(['--store', str(store)] if store else [])])}"


def _wrapped(sentences: list[str]) -> Iterator[str]:
    for sentence in sentences:
        yield from wrap(sentence, _WIDTH, break_long_words=False, break_on_hyphens=False)


def _models(proposal: Proposal) -> Iterator[str]:
    lines, today = proposal.lines, proposal.lines[0].standing
    columns = [["", "Settings", *(line.label for line in lines)]]
    for at, result in enumerate(proposal.results):
        cells = (line.supported[at] for line in lines)
        columns.append(["" if at else "Rows supported", result, *cells])
    columns.append(["Held-out", proposal.metric, *(f"{x.standing.score:.3f}" for x in lines)])
    if today.changed is not None:
        columns.append(["Decisions", "changed", *(percent(x.standing.changed or 0) for x in lines)])
    if today.over is not None:
        columns.append(["Over the", "cut-off", *(percent(x.standing.over or 0) for x in lines)])
    columns.append(["", "", *(line.outcome for line in lines)])
    return _aligned([*zip(*columns, strict=True)])


def _table(decision: TuningOutcome) -> Iterator[str]:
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
    return _aligned(rows)


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield f"  {'  '.join(map(str.ljust, row, widths))}".rstrip()
