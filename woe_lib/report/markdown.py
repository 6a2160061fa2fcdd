"""Renders the summary and the findings as Markdown, for Prefect's artifacts."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from woe_lib.checks.finding import Finding
from woe_lib.report import words
from woe_lib.report.cells import severity
from woe_lib.report.first_screen import FirstScreen, first_screen
from woe_lib.report.results import Results

MOST_CELLS = 50
MOST_PROBLEMS = 10
MOST_CHECKS = 500

# An underscore between two letters or digits is never emphasis.
_MARKUP = re.compile(r"[\\*\[\]<>|~$&#!]|(?<![^\W_])_|_(?![^\W_])")
# A backslash does not stop a bare address from becoming a link. A code span does.
_ADDRESS = re.compile(r"(://|www\.|@)+", re.IGNORECASE)
_BLOCK_START = re.compile(r"^(\d*)([-+=.)])(?=[-+=\s]|$)")


def summary_markdown(results: Results, url: str | None = None) -> str:
    """Returns the verdict, results and worst findings. `url` is the audit's page in the web app."""
    audit = results.record
    link = [f"**[Open the report]({quote(url, safe=':/%[]')})**", ""] if url else []
    cells, problems = results.worst_cells(MOST_CELLS), results.problems
    lines = [
        f"# {audit.verdict.upper()}: {_text(audit.name)}",
        "",
        *_first_screen(first_screen(results)),
        words.headline(results),
        "",
        *link,
        f"- **Model:** {_text(words.model(results))}",
        f"- **Data:** {_text(audit.sampling_rule)}",
        f"- **Runs:** {words.work(results)}",
        f"- **Audit:** {_text(audit.audit_id)}",
    ]
    if results.folder.report.exists():
        lines.append(f"- **Report:** {_text(str(results.folder.report))}")
    lines += [
        "",
        "| Hypothesis | Explainer | Result | Rows supported | Mean agreement (interval) "
        "| WoE +inf | WoE -inf | Median finite WoE |",
        "|---|---|---|--:|--:|--:|--:|--:|",
    ]
    lines += [
        f"| {_text(cell.hypothesis)} | {_text(cell.explainer)} | {words.status(cell)} "
        f"| {cell.supported:,} of {cell.row_count:,} | {words.agreement(cell)} "
        f"| {cell.plus_infinite:,} | {cell.minus_infinite:,} | {words.weight(cell.median_woe)} |"
        for cell in cells
    ]
    if len(cells) < len(results.cells):
        lines += ["", f"These are the worst {len(cells)} of {len(results.cells):,} results."]
    if problems:
        lines += ["", "## Findings", ""]
    for finding in problems[:MOST_PROBLEMS]:
        lines.append(_item(finding, words.fault(finding, results), results))
    if len(problems) > MOST_PROBLEMS:
        lines += ["", f"These are the worst {MOST_PROBLEMS} of {len(problems):,} findings."]
    return "\n".join(lines) + "\n"


def _first_screen(screen: FirstScreen) -> Iterator[str]:
    yield from (
        f"**{_text(screen.lead)}** {_text(screen.detail)} {_text(screen.action)}".strip(),
        "",
    )
    for answer, question, detail, since in screen.lines:
        yield f"- **{answer}.** {question} {_text(detail)}" + (f" ({since})" if since else "")
    for paragraph in filter(None, (screen.untested, *screen.caveats)):
        yield from ("", _text(paragraph))
    yield ""


def findings_markdown(results: Results) -> str:
    """Returns the checks, worst first. It is a list, since Prefect's tables never wrap a cell."""
    rest = (finding for finding in results.findings if finding.status in ("skipped", "pass"))
    checks = [*results.problems, *sorted(rest, key=severity)]
    lines = [_item(finding, finding.code, results) for finding in checks[:MOST_CHECKS]]
    if len(checks) > MOST_CHECKS:
        lines += ["", f"These are the worst {MOST_CHECKS} of {len(checks):,} checks."]
    return "\n".join(lines) + "\n"


def _item(finding: Finding, title: str, results: Results) -> str:
    audit_id, cell = results.record.audit_id, results.cell_of(finding)
    about = f" ({_text(words.subject(finding))})" if words.subject(finding) else ""
    step, granted = _sentence(finding.next_step, audit_id), results.exception(finding)
    return (
        f"- **{words.status(cell or finding)}: {_text(title)}**{about}. "
        + _sentence(finding.message, audit_id)
        + (f" Given: {_text(words.names(cell.prohibited, 3))}." if cell and cell.prohibited else "")
        + (f" **Next:** {step}" if step else "")
        + (f" {_text(words.exception(granted))}" if granted else "")
    )


def _sentence(text: str, audit_id: str) -> str:
    parts = words.pieces(words.one_line(text.strip()), audit_id)
    return "".join(f"`{part}`" if code else _escaped(part) for part, code in parts)


def _text(text: str) -> str:
    return _escaped(words.one_line(text).strip())


def _escaped(text: str) -> str:
    # As an entity, a backtick cannot run into the fence of a code span beside it.
    escaped = _MARKUP.sub(r"\\\g<0>", text).replace("`", "&#96;")
    escaped = _ADDRESS.sub(r"`\g<0>`", escaped)
    return _BLOCK_START.sub(r"\1\\\2", escaped)
