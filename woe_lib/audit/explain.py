"""Explaining each row N times, in blocks of rows."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from woe_lib.audit.jobs import Job, Session, name_of
from woe_lib.audit.model import Subject, explained_outputs, open_subject
from woe_lib.audit.plan import Plan, Planned, block_rows, open_explainer, plan_explainers, runs_of
from woe_lib.audit.validate import Data
from woe_lib.explainers.repeat import repeat
from woe_lib.explainers.run import run_seed
from woe_lib.spec.audit import Spec
from woe_lib.spec.method import BackgroundOptions
from woe_lib.store.blocks import Block, read_blocks, write_block

_LONG_SECONDS = 30


@dataclass(frozen=True)
class Explained:
    """One explainer's blocks, in row order. `fixed` is the same with its background held fixed."""

    planned: Planned
    blocks: list[Path]
    computed: int
    fixed: "Explained | None" = None

    def read(self, start: int, stop: int) -> Block:
        size, runs = self.planned.plan.block_rows, self.planned.plan.runs
        folders = self.blocks[start // size : (stop - 1) // size + 1]
        return read_blocks(folders, runs, start % size, stop - start)


def plan(
    spec: Spec, data: Data, subject: Subject | None, first_run: int, session: Session
) -> tuple[list[Planned], list[Planned]]:
    """The spec's explainers, and a twin with a fixed background for each that resamples its own."""
    about, planned, twins = data.about(), {}, []
    for name, runs in about.imported_runs.items():
        size = block_rows(about.rows, about.rows, runs, len(about.features))
        series = name_of(data.folder.name, name)
        planned[name] = Planned(
            name, spec.imported[name], series, Plan("imported", "unknown", runs, size)
        )
    if live := {name: given for name, given in spec.explainers.items() if name not in planned}:
        assert subject is not None
        seeds = [run_seed(spec.seed, first_run + number) for number in range(spec.runs)]
        planned |= {each.name: each for each in plan_explainers(subject, live, seeds, session)}
        if fixed := {
            name: options.model_copy(update={"resample_background": False})
            for name, options in live.items()
            if isinstance(options, BackgroundOptions) and options.resample_background
        }:
            twins = plan_explainers(subject, fixed, seeds, session)
    return [planned[name] for name in spec.explainers], twins


def explain(
    planned: list[Planned],
    twins: list[Planned],
    data: Data,
    subject: Subject | None,
    session: Session,
) -> dict[str, Explained]:
    about, everyone = data.about(), [*planned, *twins]
    _announce(everyone, about.rows, len(about.features), session)
    jobs = [_jobs(each, about.rows, data, subject) for each in everyone]
    done = iter(session.run("Explaining", [job for own in jobs for job in own]))
    results = []
    for own in jobs:
        ends = [(job, next(done)) for job in own]
        computed = sum(job.size for job, end in ends if not end.cached)
        results.append(([end.output for _, end in ends], computed))
    fixed = {t.name: Explained(t, *r) for t, r in zip(twins, results[len(planned) :], strict=True)}
    return {
        each.name: Explained(each, *result, fixed.get(each.name))
        for each, result in zip(planned, results, strict=False)
    }


def _jobs(planned: Planned, rows: int, data: Data, subject: Subject | None) -> list[Job]:
    jobs, size, imported = [], planned.plan.block_rows, planned.plan.seeds is None
    for start in range(0, rows, size):
        stop = min(start + size, rows)
        jobs.append(
            Job(
                stage="explain",
                label=f"explain {planned.name}, rows {start + 1}-{stop}",
                key=(planned.series, planned.plan.engine, start, stop),
                function=_import_block if imported else _explain_block,
                arguments=(data if imported else subject, planned, slice(start, stop)),
                size=(stop - start) * planned.plan.runs,
            )
        )
    return jobs


def _announce(planned: list[Planned], rows: int, features: int, session: Session) -> None:
    workers = session.runner.workers
    seconds = sum(each.plan.seconds for each in planned) / workers
    if seconds < _LONG_SECONDS:
        return
    explanations = rows * sum(each.plan.runs for each in planned)
    megabytes = max(1, round(explanations * features * 9 / 1e6))
    minutes = max(1, round(seconds / 60))
    session.progress.note(
        f"{explanations:,} explanations: up to about {minutes:,} min on {workers} "
        f"worker{'s' * (workers != 1)} and {megabytes:,} MB of disk, less whatever is cached."
    )


def _explain_block(output: Path, subject: Subject, planned: Planned, part: slice) -> None:
    opened, seeds = open_subject(subject), planned.plan.seeds or []
    explainer = open_explainer(subject, planned.options, planned.series)
    rows = opened.rows[part]
    outputs = explained_outputs(subject, rows)
    values, deterministic = repeat(
        explainer, planned.plan.engine, rows, outputs, runs_of(subject, planned.options, seeds)
    )
    labels = opened.problem.predictor.labels(outputs)
    block = Block(
        values=values,
        row_ids=opened.row_ids[part],
        class_labels=[None if label is None else str(label) for label in labels],
        predictions=explainer.predictions(rows, outputs),
        deterministic=deterministic,
    )
    write_block(output, block, planned.series, seeds)


def _import_block(output: Path, data: Data, planned: Planned, part: slice) -> None:
    values = np.array(data.imported(planned.name)[part])
    rows, row_ids = len(values), data.row_ids()[part].tolist()
    block = Block(values, row_ids, [None] * rows, np.full(rows, np.nan), np.zeros(rows, dtype=bool))
    write_block(output, block, planned.series, None)
