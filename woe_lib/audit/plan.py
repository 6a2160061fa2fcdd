"""Choosing each explainer's engine, by holding it to the stock library, and sizing its work."""

import math
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from woe_lib.arrays import Floats, Ints
from woe_lib.audit.jobs import Job, Session, name_of, read_about, write_about
from woe_lib.audit.model import Subject, explained_outputs, open_subject
from woe_lib.checks.check import findings_of
from woe_lib.checks.finding import Finding
from woe_lib.errors import located
from woe_lib.explainers.base import Explainer
from woe_lib.explainers.registry import build
from woe_lib.explainers.repeat import STOCK, choose_engine, repeat
from woe_lib.explainers.run import Run
from woe_lib.spec.explainers import CustomOptions
from woe_lib.spec.method import MethodOptions

# The most attributions in one block, which bounds a worker's memory.
BLOCK_VALUES = 2_000_000
_MOST_BLOCKS = 500
_STOCK_BLOCK_ROWS = 2
_TIMED_RUNS = 8


@dataclass(frozen=True)
class Plan:
    """`seconds` is a rough upper estimate of one worker's time for all rows."""

    engine: str
    scale: str
    runs: int
    block_rows: int
    seconds: float = 0
    samples: int | None = None
    slopes: bool = False
    seeds: list[int] | None = None
    background_rows: list[list[int]] | None = None
    spot_checks: int = 0
    spot_difference: float | None = None
    spot_tolerance: float | None = None
    findings: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class Planned:
    """One explainer, ready to run. `series` stands for all its results in cache names."""

    name: str
    options: MethodOptions
    series: str
    plan: Plan


def plan_explainers(
    subject: Subject, explainers: Mapping[str, MethodOptions], seeds: list[int], session: Session
) -> list[Planned]:
    jobs = []
    for name, options in explainers.items():
        # The same `module:name` is other code in another folder.
        home = subject.model.folder if isinstance(options, CustomOptions) else None
        series = name_of(subject.key, options, seeds, home, options.reusable or uuid.uuid4().hex)
        arguments = (subject, name, options, series, seeds)
        jobs.append(Job("plan", f"check engine of {name}", series, _plan, arguments))
    done = session.run("Checking the engines", jobs)
    return [
        Planned(name, options, job.key, read_about(each.output, Plan))
        for (name, options), job, each in zip(explainers.items(), jobs, done, strict=True)
    ]


def block_rows(wanted: int, rows: int, runs: int, features: int) -> int:
    """Depends on no timing and no number of workers, so that neither can change a result."""
    most = max(1, BLOCK_VALUES // (runs * features))
    return min(max(wanted, math.ceil(rows / _MOST_BLOCKS)), most)


@lru_cache(maxsize=2)
def open_explainer(subject: Subject, options: MethodOptions, series: str) -> Explainer[Any]:
    """Kept between blocks, with the samples and designs that it has drawn."""
    return build(open_subject(subject).problem, options)


def _plan(
    output: Path, subject: Subject, name: str, options: MethodOptions, series: str, seeds: list[int]
) -> None:
    rows = open_subject(subject).rows
    outputs = explained_outputs(subject, rows)
    with located(f"explainers.{name}: "):
        explainer = open_explainer(subject, options, series)
    with located(f"explainers.{name}."):
        explainer.validate(rows)
    runs = runs_of(subject, options, seeds)
    engine, spot = choose_engine(explainer, rows, outputs, runs)
    findings = findings_of([*explainer.checks(rows, outputs), *([spot] if spot else [])])
    wanted = _STOCK_BLOCK_ROWS if engine == STOCK else explainer.fast_block_rows
    backgrounds = explainer.backgrounds(runs)
    if backgrounds and all(chosen == backgrounds[0] for chosen in backgrounds):
        backgrounds = backgrounds[:1]
    plan = Plan(
        engine=engine,
        scale=explainer.scale,
        runs=len(seeds),
        block_rows=block_rows(wanted, len(rows), len(seeds), rows.shape[1]),
        seconds=_seconds(explainer, engine, rows, outputs, runs, max(1, wanted // 10)),
        samples=explainer.samples,
        slopes=explainer.slopes,
        seeds=seeds,
        background_rows=backgrounds,
        findings=findings,
    )
    if spot:
        plan = replace(
            plan,
            spot_checks=spot.pairs,
            spot_difference=spot.difference,
            spot_tolerance=spot.tolerance,
        )
    write_about(output, plan)


def _seconds(
    explainer: Explainer[Any], engine: str, rows: Floats, outputs: Ints, seeds: list[Run], few: int
) -> float:
    """Time a few rows and runs, and scale up. What all runs share makes this an overestimate."""
    some, runs = slice(few), seeds[: 1 if engine == STOCK else _TIMED_RUNS]
    # The first pass pays for what later rows reuse. A slow one is not worth repeating.
    for _ in range(2):
        start = time.perf_counter()
        once = repeat(explainer, engine, rows[some], outputs[some], runs)[1]
        if (taken := time.perf_counter() - start) > 2 and few == 1:
            break
    return taken / len(once) * len(rows) * (1 if once.all() else len(seeds) / len(runs))


def runs_of(subject: Subject, options: MethodOptions, seeds: list[int]) -> list[Run]:
    resampled = getattr(options, "resample_background", False)
    return [Run(seed, seed if resampled else subject.seed) for seed in seeds]
