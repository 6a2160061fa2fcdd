"""Computes a stored audit again, and compares the two.

An audit repeats if its attributions do, and the counts that they give. Verdicts follow from those
by rules that a later release may correct, so a verdict that differs is reported apart.
"""

import operator
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from woe_lib.arrays import Bools
from woe_lib.audit.cache.stage import Runner
from woe_lib.audit.cache.tiling import read_block
from woe_lib.audit.changed_inputs import changed_code, changed_files
from woe_lib.audit.data import Data, WholeTable
from woe_lib.audit.measure import measure_rows
from woe_lib.audit.measurements import AuditInputs, Measurements
from woe_lib.audit.stages.load import load_stored_models
from woe_lib.checks.finding import Finding
from woe_lib.errors import listed
from woe_lib.store.records import ExplainerRecord
from woe_lib.store.schemas import read_table
from woe_lib.store.stored_audit import StoredAudit
from woe_lib.text import counted

# The columns of `evidence` that follow from the runs alone. The others follow from rules.
_COUNTED = ("row_id", "class_label", "prediction", "runs", "matches", "frequency")
# Shares this close may be put in either order by single precision.
_LEVEL = 1e-6


@dataclass(frozen=True)
class Replayed:
    """How a replay compares with the stored audit, in sentences.

    differences: in the attributions or the counts, beyond rounding. With any, it did not repeat.
    roundings: differences within rounding.
    rejudged: where today's rules judge the same counts differently, and why.
    changes: the inputs that are not as they were.
    limits: what an erasure keeps it from repeating.
    """

    differences: list[str]
    roundings: list[str]
    rejudged: list[str]
    changes: list[str]
    limits: list[str]


def measure_again(runner: Runner, audit: StoredAudit) -> Measurements:
    """Explains the stored rows with the stored models. Each row gets the runs that it had."""
    if _lost_training(audit):
        audit.lend_fitted_models(runner.cache)
    models = load_stored_models(runner, audit)
    table = WholeTable(audit.table_folder) if audit.table_folder else None
    inputs = AuditInputs(
        audit.spec_folder,
        Data(audit.data_folder),
        models,
        {},
        table,
    )
    counts = {each.explainer: audit.run_counts(each) for each in audit.explainers}
    return measure_rows(runner, audit.spec, inputs, run_counts=counts)


def compare_replay(audit: StoredAudit, measured: Measurements, findings: list[Finding]) -> Replayed:
    """Compares a replay with its audit. `findings` are today's, on the hypotheses."""
    beyond, roundings = _compare_attributions(audit, measured)
    lost = list(beyond) if _lost_training(audit) else []
    differences = [said for name, said in beyond.items() if name not in lost]
    then = read_table(audit.folder.table("evidence"))
    now = pa.concat_tables(map(read_table, measured.files("evidence")))
    if erased := bool(audit.erased_rows or _lost_training(audit)):
        then, now = (_repeatable(audit, lines, lost) for lines in (then, now))
    unequal = _unequal(then, now, bool(roundings))
    # Whether a row is counted at all is a rule, and one that is not has no `matches`.
    counts = {name: lines for name, lines in unequal.items() if name in _COUNTED}
    if "matches" in counts and len(then) == len(now):
        counts["matches"] = counts["matches"] & _has_matches(then) & _has_matches(now)
    moved = np.any([np.zeros(len(now), dtype=bool), *counts.values()], axis=0)
    if moved.any() and not differences and (now["margin"].to_numpy()[moved] < _LEVEL).all():
        roundings.append(
            f"In {moved.sum():,} lines of the evidence view two reasons are level, and rounding "
            "chose between them."
        )
    elif moved.any():
        columns = ", ".join(name for name, lines in counts.items() if lines.any())
        differences.append(f"The evidence view differs in: {columns}.")
    rejudged = []
    if not differences and not erased:
        rejudged = [*_rejudged(audit, measured, then, now, findings)]
        if not rejudged and not moved.any() and unequal:
            rejudged = [
                f"No verdict changes, but the evidence view differs in: {', '.join(unequal)}."
            ]
    changes = [*changed_files(audit), *changed_code(audit, measured, bool(differences))]
    return Replayed(differences, roundings, rejudged, changes, [*_limits(audit, lost)])


def _lost_training(audit: StoredAudit) -> int:
    return Data(audit.data_folder).summary().erased_training


def _repeatable(audit: StoredAudit, evidence: pa.Table, lost: list[str]) -> pa.Table:
    """Returns the lines of `evidence` that need no other row and no `lost` explainer."""
    hypotheses = [
        name
        for name, stated in audit.spec.hypotheses.items()
        if stated.kind == "model" or any(map(stated.refers_to, lost))
    ]
    left_out = np.isin(evidence["explainer"], lost) | np.isin(evidence["hypothesis"], hypotheses)
    return evidence.filter(~left_out)


def _limits(audit: StoredAudit, lost: list[str]) -> Iterator[str]:
    if audit.erased_rows:
        yield (
            f"{audit.erased_rows:,} of its {audit.record.row_count:,} rows cannot be repeated "
            "since "
            "an erasure, and so neither can its totals."
        )
    if rows := _lost_training(audit):
        yield (
            f"An erasure took {counted(rows, 'row')} from its training data, so no model was "
            "fitted again if the store still had it, and its verdicts were not compared."
        )
    if lost:
        yield f"The attributions of {listed(lost)} depend on that data, and cannot be repeated."


def _compare_attributions(
    audit: StoredAudit, measured: Measurements
) -> tuple[dict[str, str], list[str]]:
    """Returns the differences beyond rounding, by explainer, and those within it."""
    differences, roundings = {}, []
    for then in audit.explainers:
        plan, gap = (
            measured.series[then.explainer].planned.plan,
            _largest_gap(audit, measured, then),
        )
        said = f'The attributions of "{then.explainer}" differ by up to {gap:.3g}'
        if gap > plan.tolerance:
            differences[then.explainer] = f"{said}."
        elif gap:
            was = f"was {then.engine} and is now {plan.engine}"
            why = was if then.engine != plan.engine else "has changed, or took other batches"
            within = f"within the spot check's tolerance of {plan.tolerance:.1e}"
            roundings.append(f"{said}, {within}. The engine {why}.")
    return differences, roundings


def _largest_gap(audit: StoredAudit, measured: Measurements, explainer: ExplainerRecord) -> float:
    start, largest = 0, 0.0
    for then in audit.attributions(explainer):
        part = slice(start, start := start + len(then))
        now = read_block(measured.tiles, explainer.explainer, "counted", part)
        if now is None or not np.array_equal(np.isnan(now.values), np.isnan(then)):
            return np.inf
        largest = max(largest, float(np.nanmax(np.abs(now.values - then))))
    return largest


def _rejudged(
    audit: StoredAudit,
    measured: Measurements,
    then: pa.Table,
    now: pa.Table,
    findings: list[Finding],
) -> Iterator[str]:
    """Yields each result whose status or rows' verdicts have changed, with today's reasons."""
    columns = (now["explainer"], now["hypothesis"], then["verdict"], now["verdict"])
    moves = Counter(zip(*(column.to_pylist() for column in columns), strict=True))
    for old in audit.verdicts:
        status = measured.totals.summaries[old.explainer][old.hypothesis].status
        rows = [
            f"{counted(count, 'row')} went from {before} to {after}.".replace("_", " ")
            for (explainer, hypothesis, before, after), count in moves.items()
            if (explainer, hypothesis) == old.key and before != after
        ]
        if rows or status != old.status:
            change = "is still" if status == old.status else f"was {old.status.upper()} and is now"
            why = (f.message for f in findings if (f.explainer, f.hypothesis) == old.key)
            head = f'"{old.hypothesis}" for "{old.explainer}" {change} {status.upper()}.'
            yield " ".join([head, *rows, *why])


def _has_matches(evidence: pa.Table) -> Bools:
    return np.asarray(evidence["matches"].is_valid(), dtype=bool)


def _unequal(then: pa.Table, now: pa.Table, rounded: bool) -> dict[str, Bools]:
    """Returns which lines differ, for each stored column in which any does."""
    found = {}
    for name in then.column_names[1:]:
        old, new = then[name], now[name]
        if len(old) != len(new):
            found[name] = np.ones(len(new), dtype=bool)
        elif rounded and pa.types.is_floating(old.type):
            found[name] = ~np.isclose(old.to_numpy(), new.to_numpy(), 1e-4, 1e-6, equal_nan=True)
        elif not old.equals(new):
            found[name] = np.array([*map(operator.ne, old.to_pylist(), new.to_pylist())])
    return {name: lines for name, lines in found.items() if lines.any()}
