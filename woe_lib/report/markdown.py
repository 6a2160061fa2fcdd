"""The summary and the findings as Markdown, for Prefect's artifacts."""

import re

from woe_lib.report import words
from woe_lib.report.results import Results, severity

MOST_CELLS = 50
MOST_PROBLEMS = 10
MOST_ROWS = 500

# An underscore between two letters or digits is never emphasis.
_MARKUP = re.compile(r"[\\*\[\]<>|~$&#!]|(?<![^\W_])_|_(?![^\W_])")
# A backslash does not stop a bare address from becoming a link. A code span does.
_ADDRESS = re.compile(r"(://|www\.|@)+", re.IGNORECASE)
_BLOCK_START = re.compile(r"^(\d*)([-+=.)])(?=[-+=\s]|$)")


def summary_markdown(results: Results) -> str:
    audit = results.audit
    cells, problems = results.worst_cells(MOST_CELLS), results.problems
    lines = [
        f"# {audit['verdict'].upper()}: {_text(audit['name'])}",
        "",
        words.headline(results),
        "",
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
        step = f" **Next:** {_sentence(finding.next_step)}" if finding.next_step else ""
        title = f"**{words.status(finding)}: {words.topic(finding)}**{about}."
        lines.append(f"- {title} {_sentence(finding.message)}{step}")
    if len(problems) > MOST_PROBLEMS:
        lines += ["", f"These are the worst {MOST_PROBLEMS} of {len(problems):,} findings."]
    return "\n".join(lines) + "\n"


def findings_rows(results: Results) -> list[dict[str, str]]:
    """A line per check, worst first, up to `MOST_ROWS`. Each value is Markdown."""
    return [
        {
            "status": words.status(finding),
            "code": finding.code,
            "explainer": _text(finding.explainer or ""),
            "hypothesis": _text(finding.hypothesis or ""),
            "message": _sentence(finding.message),
            "next_step": _sentence(finding.next_step),
        }
        for finding in sorted(results.findings, key=severity)[:MOST_ROWS]
    ]


def _sentence(text: str) -> str:
    parts = words.pieces(words.one_line(text.strip()))
    return "".join(f"`{part}`" if code else _escaped(part) for part, code in parts)


def _text(text: str) -> str:
    return _escaped(words.one_line(text).strip())


def _escaped(text: str) -> str:
    # As an entity, a backtick cannot run into the fence of a code span beside it.
    escaped = _MARKUP.sub(r"\\\g<0>", text).replace("`", "&#96;")
    escaped = _ADDRESS.sub(r"`\g<0>`", escaped)
    return _BLOCK_START.sub(r"\1\\\2", escaped)
