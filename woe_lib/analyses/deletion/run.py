"""The deletion test on a sample of an audit's rows, for one explainer."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from woe_lib.analyses.deletion.effects import deletion
from woe_lib.analyses.deletion.findings import NoDeletion, Obstacle, ReasonsMatter
from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.audit.allowance import Allowance
from woe_lib.audit.analysis import Scrutiny, files_of, lines_of
from woe_lib.audit.cache.stage import Job, cache_name
from woe_lib.audit.data import Data
from woe_lib.audit.measurements import Measured
from woe_lib.audit.model_on_data import open_subject
from woe_lib.audit.stages.check_model import Examined, check_canary
from woe_lib.audit.stages.extract import Extracted
from woe_lib.audit.stages.plan import Planned
from woe_lib.checks.catalog import read_checks, write_checks
from woe_lib.checks.check import Check, findings_of
from woe_lib.explainers.base import Problem
from woe_lib.hypotheses.groups import Grouping
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.store.schemas import matrix_of, read_table, write_lines

VERSION = 1
_FEWEST_ROWS, _MOST_ROWS = 10, 1000
_BACKGROUND_ROWS, _MOST_BACKGROUND_ROWS = 24, 50
# An effect this small beside the others of its test is rounding error.
_ROUNDING = 1e-6


@dataclass(frozen=True)
class _Work:
    """`explainers` counts those that are tested, which share what that may cost."""

    planned: Planned
    model: Examined
    hypotheses: dict[str, Hypothesis]
    grouping: Grouping
    data: Data
    extracted: list[Extracted]
    explainers: int


def deletion_job(measured: Measured, explainer: str) -> Job[Scrutiny]:
    planned, extracted = measured.series[explainer].planned, measured.extracted
    assert planned.model is not None
    model, hypotheses = planned.model, measured.hypotheses.of(explainer)
    tested = sum(untested(measured, each) is None for each in measured.series)
    stated = (measured.hypotheses.grouping, measured.data, extracted, tested)
    work = _Work(planned, model, hypotheses, *stated)
    name = cache_name("deletion", VERSION, (), model.folder.name, extracted[0].series, explainer)
    timeout = model.subject.model.options.timeout
    return Job(name, f"delete the reasons of {explainer}", _test, (work,), _read, timeout)


def untested(measured: Measured, explainer: str) -> Scrutiny | None:
    """What stands in for the test where it cannot be made."""
    planned = measured.series[explainer].planned
    if not (measured.model and measured.hypotheses.of(explainer)):
        return Scrutiny("deletion", [], [])
    reasons: dict[Obstacle, object] = {
        "imported": not planned.model,
        "endpoint": planned.model and planned.model.subject.model.options.url,
        "slopes": planned.plan.slopes,
    }
    obstacle = next((key for key, holds in reasons.items() if holds), None)
    return obstacle and Scrutiny("deletion", [], NoDeletion(explainer, None, obstacle).findings())


def _read(folder: Path) -> Scrutiny:
    lines = read_table(folder / "deletion.parquet").to_pylist()
    return Scrutiny("deletion", lines, findings_of(read_checks(folder)))


def _test(output: Path, work: _Work) -> None:
    name, problem = work.planned.name, open_subject(work.model.subject).problem
    first = {"explainer": name, "hypothesis": next(iter(work.hypotheses))}
    counts = lines_of(files_of(work.extracted, "evidence"), ["runs", "deterministic"], **first)
    runs = np.where(counts["deterministic"], 1, counts["runs"]).sum()
    order = np.random.default_rng([problem.seed, len(counts)]).permutation(len(counts))
    drawn = order[:_MOST_ROWS]
    cuts, background = _by_cut(work.hypotheses), _background(work.planned, problem)
    samples = runs * (work.planned.plan.samples or 0)
    allowance = Allowance.of(problem, len(background), work.explainers, samples, len(cuts))

    lines: list[dict[str, Any]] = []
    checks: list[Check] = []
    for names in cuts:
        tested = _test_cut(work, names[0], drawn, background, allowance)
        for each in names:
            if tested is None:
                checks.append(NoDeletion(name, each, "cost"))
            elif len(tested):
                lines += tested.assign(explainer=name, hypothesis=each).to_dict("records")
                checks.append(
                    _check(work, each, tested, len(counts), problem.predictor.model.scale)
                )
    if lines:
        check_canary(problem, work.model.summary.canary)
    write_lines(output / "deletion.parquet", "deletion", lines)
    write_checks(output, checks)


def _by_cut(hypotheses: dict[str, Hypothesis]) -> list[list[str]]:
    """Hypotheses that choose a row's reasons alike share one test."""
    found = defaultdict(list)
    for name, each in hypotheses.items():
        found[each.grouping, each.options.sign, each.top_k, each.tau].append(name)
    return list(found.values())


def _background(planned: Planned, problem: Problem) -> Floats:
    """The explainer's own if it has one, since its reasons are relative to that."""
    own = planned.background_rows()
    pool = np.array(own[0]) if own else np.arange(len(problem.training))
    size = len(pool) if len(pool) <= _MOST_BACKGROUND_ROWS else _BACKGROUND_ROWS
    chosen: Ints = np.random.default_rng(problem.seed).choice(pool, size, replace=False)
    return problem.training[chosen]


def _test_cut(
    work: _Work, name: str, drawn: Ints, background: Floats, allowance: Allowance
) -> pd.DataFrame | None:
    """The lines of as many `drawn` rows as can be afforded, or None if those are too few."""
    hypothesis, (problem, rows, _) = work.hypotheses[name], open_subject(work.model.subject)
    features, sign, explainer = hypothesis.features, hypothesis.options.sign, work.planned.name
    named = _sampled(work.extracted, "evidence", "mean_set", drawn, explainer, name).to_pylist()
    sets = np.array([np.isin(features, own or []) for own in named])
    # No other set has the size of none, or of all.
    rivalled = sets.any(axis=1) & ~sets.all(axis=1)
    if not rivalled.any():
        return pd.DataFrame()
    count, greedy = allowance.rows(len(features), sets[rivalled].sum(1), 1 + (sign == "absolute"))
    if count < min(_FEWEST_ROWS, rivalled.sum()):
        return None
    drawn, sets = drawn[rivalled][:count], sets[rivalled][:count]

    def effects(which: Any, reasons: Bools, greedy_rows: int) -> pd.DataFrame:
        own = (rows[drawn[which]], work.model.outputs()[drawn[which]], hypothesis.grouping.members)
        found = deletion(problem, background, *own, reasons, sign, problem.seed, greedy_rows)
        lead = found.effect - found.random_effect
        return pd.DataFrame(found._asdict() | {"matters": lead > _ROUNDING * abs(found.effect)})

    tested = effects(slice(None), sets, greedy)
    if sign == "absolute" and not tested["matters"].all():
        side = _stronger_side(work, hypothesis, drawn, sets)
        again = ~tested["matters"].to_numpy() & side.any(axis=1) & (side != sets).any(axis=1)
        if again.any():
            tested.loc[again, "matters"] = effects(again, side[again], 0)["matters"].to_numpy()
    return tested.assign(row_id=work.data.row_ids().to_numpy()[drawn]).iloc[drawn.argsort()]


def _stronger_side(work: _Work, hypothesis: Hypothesis, drawn: Ints, sets: Bools) -> Bools:
    """The reasons that raise the output or those that lower it, whichever weigh more.

    Taken away together, the two sides cancel, however much each of them matters.
    """
    signed = _sampled(work.extracted, "shares", "contributions", drawn, work.planned.name)
    # Contributions are kept by the data's groups. A column taken out of one has the group's.
    places = work.grouping.positions()
    firsts = (work.grouping.columns[members[0]] for members in hypothesis.grouping.members)
    values = matrix_of(signed)[:, [places[column] for column in firsts]] * sets
    return np.asarray(values * np.where(values.sum(axis=1) < 0, -1, 1)[:, None] > 0)


def _sampled(
    extracted: list[Extracted], table: str, column: str, rows: Ints, *names: str
) -> pa.ChunkedArray:
    """One column for some rows. `names` are the explainer and, in `evidence`, the hypothesis."""
    wanted = dict(zip(("explainer", "hypothesis"), names, strict=False))
    return lines_of(files_of(extracted, table), [column], **wanted)[column].take(rows)


def _check(work: _Work, name: str, tested: pd.DataFrame, rows: int, scale: str) -> ReasonsMatter:
    hypothesis = work.hypotheses[name]
    return ReasonsMatter(
        explainer=work.planned.name,
        hypothesis=name,
        rows=rows,
        tested=len(tested),
        idle=int((~tested["matters"]).sum()),
        effect=float(tested["effect"].mean()),
        random_effect=float(tested["random_effect"].mean()),
        scale=scale,
        tolerance=hypothesis.tolerance,
        gate=hypothesis.gate,
    )
