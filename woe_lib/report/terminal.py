"""Prints an audit's summary. Everything is `Text`, so nothing is read as Rich markup."""

from collections.abc import Iterator
from textwrap import shorten

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from woe_lib.checks.finding import Finding
from woe_lib.report import words
from woe_lib.report.cells import ResultCell
from woe_lib.report.first_screen import FirstScreen, first_screen
from woe_lib.report.results import Results
from woe_lib.text import counted

MOST_CELLS = 8
MOST_FINDINGS = 3
WIDEST = 120

_STYLES = {"pass": "bold blue", "warn": "bold yellow", "fail": "bold red", "skipped": "dim"}


def print_summary(results: Results, console: Console | None = None) -> None:
    """Prints an audit's verdict, results and worst findings to `console`, by default stdout."""
    console = console or Console()
    width = min(console.width, WIDEST)
    with console.capture() as captured:
        for part in _parts(results, width):
            console.print(part, width=width)
    # Tables pad their lines, which only clutters a log.
    shown = [line.rstrip() for line in captured.get().splitlines()]
    if results.folder.report.exists():
        shown += ["", f"Report: {words.one_line(str(results.folder.report))}"]
    text = "\n".join(shown).encode(console.encoding, "backslashreplace").decode(console.encoding)
    print(text, file=console.file)


def _parts(results: Results, width: int) -> Iterator[RenderableType]:
    audit = results.record
    yield Text.assemble(
        (audit.verdict.upper(), _STYLES[audit.verdict]),
        (f"  {words.one_line(audit.name, 40)}: ", "bold"),
        words.headline(results),
    )
    yield from _first_screen(first_screen(results), width)
    yield _labelled(
        ("Model", _text(words.model(results))),
        ("Data", _text(audit.sampling_rule)),
        ("Runs", _text(words.work(results))),
        ("Audit", _text(audit.audit_id)),
    )
    yield ""
    cells = results.worst_cells(MOST_CELLS)
    yield _grid(cells, width)
    notes = []
    if not all(cell.gate for cell in cells):
        notes.append("* Not counted in the verdict.")
    if any(cell.by_construction for cell in cells):
        notes.append("= By construction: its runs cannot differ.")
    stated = ((finding, results.cell_of(finding)) for finding in results.problems)
    if any(cell and words.from_whole_table(finding, cell) for finding, cell in stated):
        notes.append(
            "Rows are the sample's recomputed reasons. Findings count every letter and row too."
        )
    if len(cells) < len(results.cells):
        notes.append(f"The worst of {len(results.cells):,}.")
        notes.append(f"All: woe sql verdicts --audit {audit.audit_id}")
    if notes:
        yield Text(" ".join(notes), "dim")

    shown = results.worst_problems(MOST_FINDINGS)
    for finding in shown:
        yield ""
        yield _finding(finding, results, width)
    if rest := len(results.problems) - len(shown):
        yield Text(f"\nThe report has {counted(rest, 'more finding')}.", "dim")


def _first_screen(screen: FirstScreen, width: int) -> Iterator[RenderableType]:
    yield Text.assemble((words.one_line(screen.lead), "bold"), " ", words.one_line(screen.detail))
    if screen.action:
        yield _text(screen.action, 400)
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold", max_width=width // 2 - 6)
    table.add_column(overflow="fold")
    for answer, question, detail, since in screen.lines:
        style = _STYLES[{"No": "fail", "Unsure": "warn", "Yes": "pass"}[answer]]
        table.add_row(
            Text(answer, style), question, _text(f"{detail} ({since})" if since else detail, 400)
        )
    yield from ("", table)
    yield from (_text(each, 400) for each in (screen.untested, *screen.caveats) if each)
    yield ""


def _grid(cells: list[ResultCell], width: int) -> Table:
    table = Table(box=None, pad_edge=False, collapse_padding=True, header_style="dim")
    if width >= 100:
        table.collapse_padding = False
    for name in ("Hypothesis", "Explainer"):
        table.add_column(name, overflow="fold")
    table.add_column("Result", no_wrap=True)
    for name in ("Rows\nsupported", "Mean agreement\n(interval)", "WoE\n+inf", "\n-inf"):
        table.add_column(name, justify="right", no_wrap=True)
    table.add_column("Finite\nmedian", justify="right", no_wrap=True)
    for cell in cells:
        marks = ("*" if not cell.gate else "") + ("=" if cell.by_construction else "")
        figures = (
            f"{cell.supported:,}/{cell.row_count:,}",
            words.agreement(cell),
            f"{cell.plus_infinite:,}",
            f"{cell.minus_infinite:,}",
            words.weight(cell.median_woe),
        )
        table.add_row(
            _text(cell.hypothesis, width // 5),
            _text(cell.explainer, width // 5),
            Text(cell.status.upper() + marks, _STYLES[cell.status]),
            *(figures if cell.row_count else ()),
        )
    return table


def _finding(finding: Finding, results: Results, width: int) -> Table:
    about = [words.one_line(words.subject(finding), 50), "" if finding.gate else "not counted"]
    note = f" ({', '.join(filter(None, about))})" if any(about) else ""
    label = Text(finding.status.upper(), _STYLES[finding.status])
    title = Text.assemble((words.fault(finding, results), "bold"), note)
    # Never cut, since it may hold lines to paste.
    step = [("Next", Text(words.one_line(finding.next_step)))] if finding.next_step else []
    if granted := results.exception(finding):
        step.append(("", _prose(words.exception(granted), 2 * width)))
    return _labelled((label, title), ("", _prose(finding.message, 5 * width)), *step)


def _labelled(*lines: tuple[str | Text, Text]) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(width=5)
    table.add_column(overflow="fold")
    for label, text in lines:
        table.add_row(Text(label, "dim") if isinstance(label, str) else label, text)
    return table


def _text(text: str, most: int = 200) -> Text:
    return Text(words.one_line(text, most))


def _prose(text: str, most: int) -> Text:
    """Shortens text between words, so that no number is cut. The report has the rest."""
    return Text(shorten(words.one_line(text), most, placeholder=" ..."))
