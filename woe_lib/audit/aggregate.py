"""Adding the rows up: verdicts with intervals, segments, and the measures beside WoE."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from woe_lib.arrays import Bools, Floats
from woe_lib.audit.extract import Extracted, compared_reasons, grouping_of
from woe_lib.audit.hypotheses import Claim
from woe_lib.audit.jobs import Job, Session, read_about, write_about
from woe_lib.audit.validate import Data
from woe_lib.checks.explainers import UnusedReasons
from woe_lib.checks.finding import Finding
from woe_lib.checks.hypotheses import hypothesis_finding
from woe_lib.data.columns.projection import principal_plane
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.hypotheses.summary import SUMMARY_COLUMNS, Summary, summarise
from woe_lib.stats.disagreement import MEASURES
from woe_lib.stats.forecast import FACTORS
from woe_lib.stats.stability import dispersion, stability_scores
from woe_lib.stats.verdicts import SUPPORTED
from woe_lib.store.schemas import matrix_of, read_table, table_of, write_lines, write_tables

_LINE_TABLES = (
    "verdicts",
    "segments",
    "reasons",
    "forecast",
    "dispersion",
    "feature_stability",
    "disagreement",
)
TABLES = (*_LINE_TABLES, "audited_rows")

_Line = dict[str, Any]


@dataclass(frozen=True)
class Aggregate:
    """`summaries` is by explainer, then hypothesis."""

    summaries: dict[str, dict[str, Summary]]
    findings: list[Finding]


def aggregate(
    extracted: Extracted,
    budgets: dict[str, int | None],
    claims: dict[str, Claim],
    data: Data,
    unused: list[str] | None,
    session: Session,
) -> tuple[Path, Aggregate]:
    """`budgets` holds each explainer's `samples`. The folder has a file for each of `TABLES`."""
    rules = {name: Claim(claim.rule) for name, claim in claims.items()}
    key = (extracted.series, data.folder.name, unused)
    job = Job(
        "aggregate", "aggregate WoE", key, _aggregate, (extracted, budgets, rules, data, unused)
    )
    output = session.one("Aggregating", job)
    return output, read_about(output, Aggregate)


def explainer_shares(files: list[Path], explainer: str) -> Floats:
    """(row, feature), from `shares` files."""
    return np.asarray(matrix_of(_lines_of(files, ["shares"], explainer=explainer)["shares"]))


def _aggregate(
    output: Path,
    extracted: Extracted,
    budgets: dict[str, int | None],
    claims: dict[str, Claim],
    data: Data,
    unused: list[str] | None,
) -> None:
    tables: dict[str, list[_Line]] = defaultdict(list)
    summaries: dict[str, dict[str, Summary]] = {name: {} for name in budgets}
    findings, grouping, segments = [], grouping_of(claims), data.frame("segments")
    evidence_files = [folder / "evidence.parquet" for folder in extracted.ranges]
    for e, (explainer, samples) in enumerate(budgets.items()):
        ever_selected = np.zeros((1, len(grouping.features)), dtype=bool)
        for h, (hypothesis, claim) in enumerate(claims.items()):
            names, rule = {"explainer": explainer, "hypothesis": hypothesis}, claim.rule
            evidence = _lines_of(evidence_files, SUMMARY_COLUMNS, **names)
            matched, frequency = (extracted.gather(kind, e, h) for kind in ("matched", "frequency"))
            ever_selected = ever_selected | (frequency > 0)
            summary = summaries[explainer][hypothesis] = summarise(evidence, matched, rule)
            findings.append(hypothesis_finding(summary, rule, explainer=explainer, name=hypothesis))
            lines = {
                "verdicts": [_terms(rule) | _counts(summary)],
                "segments": _by_segment(segments, evidence, matched, rule),
                "reasons": _by_feature(grouping.features, frequency=frequency.mean(axis=0)),
                "forecast": _forecast(extracted.gather("forecast", e, h), samples, summary, rule)
                if samples
                else [],
            }
            for table, found in lines.items():
                tables[table] += [names | line for line in found]

        shares = explainer_shares([r / "shares.parquet" for r in extracted.ranges], explainer)
        spread = _by_feature(grouping.features, share=shares.mean(0), dispersion=dispersion(shares))
        tables["dispersion"] += [{"explainer": explainer} | line for line in spread]
        tables["feature_stability"].append({"explainer": explainer, **stability_scores(shares)})
        (finding,) = UnusedReasons(
            _rows_selecting(unused, rule, ever_selected), len(shares)
        ).findings()
        findings.append(replace(finding, explainer=explainer))

    tables["disagreement"] = list(_disagreement(extracted, list(budgets), compared_reasons(claims)))
    for name in _LINE_TABLES:
        write_lines(output / f"{name}.parquet", name, tables[name])
    write_tables(output / "audited_rows.parquet", "audited_rows", [_audited_rows(data, segments)])
    write_about(output, Aggregate(summaries, findings))


def _lines_of(files: list[Path], columns: list[str], **wanted: str) -> pa.Table:
    """The lines of `files` that have the `wanted` values."""
    chosen = pc.scalar(True)
    for column, value in wanted.items():
        chosen &= pc.field(column) == value
    parts = (read_table(file, [*wanted, *columns]).filter(chosen).select(columns) for file in files)
    return pa.concat_tables(parts)


def _terms(rule: Hypothesis) -> _Line:
    return {
        "statement": rule.describe(),
        "match": rule.options.match,
        "gate": rule.gate,
        "min_agreement": rule.min_agreement,
        "tolerance": rule.tolerance,
        "confidence": rule.confidence,
    }


def _counts(summary: Summary) -> _Line:
    copied = [
        "status",
        "plus_infinite",
        "minus_infinite",
        "agreement",
        "agreement_low",
        "agreement_high",
    ]
    return {
        "row_count": summary.rows,
        **summary.verdicts,
        **{k: getattr(summary, k) for k in copied},
    }


def _by_segment(
    segments: pd.DataFrame, evidence: pa.Table, matched: Bools, rule: Hypothesis
) -> Iterator[_Line]:
    for segment, labels in segments.items():
        for value, group in labels.groupby(labels, dropna=False):
            rows = group.index.to_numpy()
            summary = summarise(evidence.take(rows), matched[rows], rule)
            yield {"segment": segment, "value": value} | _counts(summary)


def _by_feature(features: tuple[str, ...], **measures: Floats) -> Iterator[_Line]:
    for at, feature in enumerate(features):
        yield {"feature": feature} | {name: values[at] for name, values in measures.items()}


def _forecast(by_row: Floats, samples: int, summary: Summary, rule: Hypothesis) -> Iterator[_Line]:
    applies = by_row[~np.isnan(by_row[:, 0, 0])]
    for at, factor in enumerate(FACTORS if len(applies) else ()):
        # Runs that cannot vary show nothing of the noise that fewer samples would bring, and
        # permutation SHAP does not run on two samples a column.
        too_few = samples * factor < 2 * len(rule.grouping.columns) + 1
        if factor < 1 and (summary.deterministic or too_few):
            continue
        yield {
            "factor": factor,
            "samples": round(samples * factor),
            "row_count": len(applies),
            "agreement": applies[:, 0, at].mean(),
            "supported_share": (applies[:, 1, at] == SUPPORTED).mean(),
        }


def _rows_selecting(
    unused: list[str] | None, rule: Hypothesis, selected: Bools
) -> dict[str, int] | None:
    """For each feature made only of unused columns, the number of rows that selected it."""
    if unused is None:
        return None
    grouping, idle = rule.grouping, set(unused)
    return {
        feature: int(selected[:, at].sum())
        for at, (feature, members) in enumerate(
            zip(grouping.features, grouping.members, strict=True)
        )
        if idle.issuperset(grouping.columns[member] for member in members)
    }


def _disagreement(extracted: Extracted, explainers: list[str], top_k: int) -> Iterator[_Line]:
    for (a, first), (b, second) in combinations_with_replacement(enumerate(explainers), 2):
        means = pd.DataFrame(extracted.gather("disagreement", a, b), columns=MEASURES).mean()
        yield {"explainer": first, "other": second, "top_k": top_k, **means.to_dict()}


def _audited_rows(data: Data, segments: pd.DataFrame) -> pa.Table:
    row_ids, plane = data.row_ids(), principal_plane(data.frame("rows"))
    rows, names = len(row_ids), list(segments.columns)
    labels = pa.MapArray.from_arrays(
        np.arange(rows + 1, dtype=np.int32) * len(names),
        pa.array(names * rows, pa.string()),
        pa.array(segments.to_numpy(dtype=object).ravel(), pa.string(), from_pandas=True),
    )
    columns = {"segments": labels, "pca_1": plane[:, 0], "pca_2": plane[:, 1]}
    return table_of("audited_rows", {"row_id": row_ids.tolist(), **columns}, rows)
