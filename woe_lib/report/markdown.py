"""The summary and the findings as Markdown, for Prefect's artifacts."""

import re
from textwrap import shorten
from urllib.parse import quote

from woe_lib.checks.finding import Finding
from woe_lib.report import words
from woe_lib.report.cells import severity
from woe_lib.report.results import Results

MOST_CELLS = 50
MOST_PROBLEMS = 10
MOST_ROWS = 500
# Prefect's table never wraps a cell. With the status, these fit a window of 1280 px.
CHECK_WIDTH, FINDING_WIDTH = 48, 68

# An underscore between two letters or digits is never emphasis.
_MARKUP = re.compile(r"[\\*\[\]<>|~$&#!]|(?<![^\W_])_|_(?![^\W_])")
# A backslash does not stop a bare address from becoming a link. A code span does.
_ADDRESS = re.compile(r"(://|www\.|@)+", re.IGNORECASE)
_BLOCK_START = re.compile(r"^(\d*)([-+=.)])(?=[-+=\s]|$)")


def summary_markdown(results: Results, url: str | None = None) -> str:
    """`url` is the audit's page in the web app."""
    audit = results.audit
    link = [f"**[Open the report]({quote(url, safe=':/%[]')})**", ""] if url else []
    cells, problems = results.worst_cells(MOST_CELLS), results.problems
    lines = [
        f"# {audit['verdict'].upper()}: {_text(audit['name'])}",
        "",
        words.headline(results),
        "",
        *link,
        f"- **Model:** {_text(words.model(results))}",
        f"- **Data:** {_text(audit['sampling_rule'])}",
        f"- **Runs:** {words.work(results)}",
        f"- **Audit:** {_text(audit['audit_id'])}",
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
        about = f" ({_text(words.subject(finding))})" if words.subject(finding) else ""
        step = _sentence(finding.next_step, audit["audit_id"])
        granted = results.exception(finding)
        lines.append(
            f"- **{words.status(finding)}: {_text(words.fault(finding, results))}**{about}. "
            + _sentence(finding.message, audit["audit_id"])
            + (f" **Next:** {step}" if step else "")
            + (f" {_text(words.exception(granted))}" if granted else "")
        )
    if len(problems) > MOST_PROBLEMS:
        lines += ["", f"These are the worst {MOST_PROBLEMS} of {len(problems):,} findings."]
    return "\n".join(lines) + "\n"


def findings_rows(results: Results) -> list[dict[str, str]]:
    """A short line per check, worst first, up to `MOST_ROWS`. The summary has the sentences."""
    rest = (finding for finding in results.findings if finding.status in ("skipped", "pass"))
    return [
        {
            "status": words.status(results.cell_of(finding) or finding),
            "check": _inert(_check(finding)),
            "finding": _inert(shorten(_gist(finding, results), FINDING_WIDTH, placeholder=" ...")),
        }
        for finding in [*results.problems, *sorted(rest, key=severity)][:MOST_ROWS]
    ]


def _check(finding: Finding) -> str:
    about = words.one_line(words.subject(finding), max(CHECK_WIDTH - len(finding.code) - 2, 12))
    return f"{finding.code}: {about}" if about else finding.code


def _gist(finding: Finding, results: Results) -> str:
    if (cell := results.cell_of(finding)) and cell.row_count:
        given = f". Given: {words.names(cell.prohibited, 3)}" if cell.prohibited else ""
        needed = f"{100 - 100 * cell.tolerance:g}% needed"
        return f"{cell.supported:,} of {cell.row_count:,} rows supported, {needed}{given}"
    return "".join(part for part, _ in words.pieces(words.one_line(finding.message)))


def _inert(text: str) -> str:
    """For a table's cell, which one of Prefect's UIs shows as it is and the other as Markdown.

    A backslash would show in the first, so a word that could be markup becomes a code span.
    """

    def word(text: str, first: bool) -> str:
        risky = "`" in text or _MARKUP.search(text) or _ADDRESS.search(text)
        if not (risky or (first and _BLOCK_START.match(text))):
            return text
        fence = "`" * max(map(len, re.findall("`+", text)), default=0) + "`"
        return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"

    return " ".join(word(each, not at) for at, each in enumerate(text.split()))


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
