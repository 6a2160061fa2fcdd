"""Choosing each explainer's engine, by holding it to the stock library, and sizing its work."""

import json
import time
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from woe_lib.arrays import Floats, Ints
from woe_lib.audit.cache.stage import Job, cache_name, read_summary, write_summary
from woe_lib.audit.data import Data
from woe_lib.audit.model_on_data import Subject, open_subject
from woe_lib.audit.stages.check_model import Examined
from woe_lib.audit.stages.load import UserCode
from woe_lib.checks.catalog import write_checks
from woe_lib.checks.explainers import SpotCheck
from woe_lib.errors import located
from woe_lib.explainers.base import Explainer
from woe_lib.explainers.model_rows import model_rows
from woe_lib.explainers.prepared import PreparedExplainer
from woe_lib.explainers.registry import EXPLAINERS, build
from woe_lib.explainers.repeat import STOCK, tolerance
from woe_lib.explainers.run import Run
from woe_lib.models.swap import fixed_rows
from woe_lib.spec.explainers import CustomOptions
from woe_lib.spec.method import MethodOptions

VERSION = 2
_STOCK_TILE_ROWS = 2
_TIMED_RUNS = 8


@dataclass(frozen=True)
class Plan:
    """tile_rows: about how many rows make a few seconds of work.
    seconds: a rough upper estimate of one worker's time for one row and run.
    tolerance: how far rounding alone may move an attribution.
    """

    engine: str
    scale: str
    tile_rows: int
    seconds: float = 0
    tolerance: float = 0
    samples: int | None = None
    slopes: bool = False
    spot: SpotCheck | None = None


@dataclass(frozen=True)
class Method:
    """What a worker builds an explainer from. `fresh` is set where no other audit may reuse it."""

    subject: Subject
    options: MethodOptions
    code: UserCode | None
    fresh: str | None

    @property
    def libraries(self) -> tuple[str, ...]:
        return (*EXPLAINERS[type(self.options)].libraries, *self.subject.model.libraries)

    @property
    def key(self) -> Any:
        """Stands for the method in cache names. A run's record holds what varies."""
        stated = self.options.model_dump(mode="json", exclude={"vary", "model"})
        where = stated.get("background_where")
        # The same `module:name` is other code in another folder.
        own = (self.code, self.fresh, where and self.subject.backgrounds[where])
        return (stated, EXPLAINERS[type(self.options)].version, *own)


@dataclass(frozen=True)
class Planned:
    """One explainer, ready to run. Imported runs have no `model`, `method` or `folder`."""

    name: str
    options: MethodOptions
    plan: Plan
    model: Examined | None = None
    method: Method | None = None
    folder: Path | None = None

    def background_rows(self) -> list[list[int]] | None:
        """For each planned run, or once where all runs have the same."""
        return json.loads((self.folder / "backgrounds.json").read_bytes()) if self.folder else None


def plan_job(
    name: str, options: MethodOptions, model: Examined, runs: list[Run], folder: Path, fresh: str
) -> Job[Planned]:
    """A function of the user's is imported from `folder`."""
    method = _method(options, model, folder, fresh)
    inputs = (model.folder.name, method.key, options.vary, runs)
    return Job(
        cache_name("plan", VERSION, method.libraries, inputs),
        f"check engine of {name}",
        _plan,
        (name, method, model, runs),
        partial(_read, name, model, method),
        model.subject.model.options.timeout,
    )


def count_job(
    name: str, options: MethodOptions, model: Examined, runs: list[Run], folder: Path, fresh: str
) -> Job[int]:
    """At most how many rows the model is asked for, in checking the engine and in explaining."""
    method = _method(options, model, folder, fresh)
    return Job(
        cache_name("count", VERSION, (), model.folder.name, method.key, runs),
        f"count rows for {name}",
        _count,
        (name, method, runs),
        lambda output: int((output / "count").read_text()),
    )


def _method(options: MethodOptions, model: Examined, folder: Path, fresh: str) -> Method:
    code = UserCode(folder) if isinstance(options, CustomOptions) else None
    return Method(model.subject, options, code, None if options.reusable else fresh)


def plan_import(name: str, options: MethodOptions, data: Data) -> Planned:
    return Planned(name, options, Plan("imported", "unknown", data.summary().rows))


def open_explainer(method: Method) -> Explainer[Any]:
    """Kept between tiles, with the samples and designs that it has drawn."""
    plain = method.options.model_copy(update={"vary": None, "model": None})
    return _open_explainer(replace(method, options=plain))


@lru_cache(maxsize=2)
def _open_explainer(method: Method) -> Explainer[Any]:
    problem = open_subject(method.subject).problem
    if method.code:
        problem = replace(problem, folder=method.code.folder)
    return build(problem, method.options)


def _read(name: str, model: Examined, method: Method, folder: Path) -> Planned:
    return Planned(name, method.options, read_summary(folder, Plan), model, method, folder)


def _plan(output: Path, name: str, method: Method, model: Examined, runs: list[Run]) -> None:
    rows, outputs = open_subject(method.subject).rows, model.outputs()
    with located(f"explainers.{name}: "):
        explainer = open_explainer(method)
    prepared = PreparedExplainer.prepare(explainer, rows, outputs, runs, f"explainers.{name}")
    engine, spot = prepared.engine, prepared.spot_check
    wanted = _STOCK_TILE_ROWS if engine == STOCK else explainer.fast_block_rows
    if method.subject.model.options.url:
        each = _sent_rows(explainer, rows, runs) / (len(rows) * len(runs))
        seconds = each * _seconds_per_sent_row(explainer)
    else:
        with located(f"explainers.{name}." if method.options.vary else ""):
            seconds = _seconds(explainer, engine, rows, outputs, runs, max(1, wanted // 10))
    plan = Plan(
        engine=engine,
        scale=explainer.scale,
        tile_rows=wanted,
        seconds=seconds,
        tolerance=spot.tolerance if spot else tolerance(explainer, rows[:1]),
        samples=explainer.samples,
        slopes=explainer.slopes,
        spot=spot,
    )
    write_summary(output, plan)
    write_checks(output, prepared.checks(rows, outputs))
    backgrounds = explainer.backgrounds(runs)
    if backgrounds and all(chosen == backgrounds[0] for chosen in backgrounds):
        backgrounds = backgrounds[:1]
    (output / "backgrounds.json").write_text(json.dumps(backgrounds))


def _count(output: Path, name: str, method: Method, runs: list[Run]) -> None:
    with located(f"explainers.{name}: "):
        count = _sent_rows(open_explainer(method), open_subject(method.subject).rows, runs)
    (output / "count").write_text(str(count))


def _sent_rows(explainer: Explainer[Any], rows: Floats, runs: list[Run]) -> int:
    step = explainer.fast_block_rows
    return sum(
        model_rows(explainer, rows[at : at + step], runs) for at in range(0, len(rows), step)
    )


def _seconds_per_sent_row(explainer: Explainer[Any]) -> float:
    """From one small request. Timing real explanations would load the endpoint for nothing."""
    rows, start = fixed_rows(explainer.problem.training), time.perf_counter()
    explainer.problem.predictor(rows)
    return (time.perf_counter() - start) / len(rows)


def _seconds(
    explainer: Explainer[Any], engine: str, rows: Floats, outputs: Ints, runs: list[Run], few: int
) -> float:
    """Time a few rows and runs. What all runs share makes this an overestimate."""
    refitted = runs[0].model is not None
    some = [replace(run, model=None) for run in runs[: 1 if engine == STOCK else _TIMED_RUNS]]

    # The first pass pays for what later rows reuse. A slow one is not worth repeating.
    for _ in range(2):
        start = time.perf_counter()
        once = (
            PreparedExplainer(explainer, engine)
            .explain(rows[:few], outputs[:few], some)
            .deterministic
        )
        if (taken := time.perf_counter() - start) > 2 and few == 1:
            break
    shared = (1 if refitted else len(runs)) if np.all(once) else len(some)
    return taken / len(once) / shared
