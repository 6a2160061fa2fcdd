"""Runs an experiment's cases as ordinary audits."""

import json

from woe_lib.flows.auditing import run_audit
from woe_lib.flows.paper.design import Case, Experiment, Setup
from woe_lib.flows.paper.results import Audited, Result, read_result
from woe_lib.flows.sessions import open_session, working_on
from woe_lib.spec.file import SpecFile, read_spec
from woe_lib.store.files import replacing
from woe_lib.store.layout import Store
from woe_lib.tasks.execution.session import Session, in_threads
from woe_lib.text import counted


def run_locally(
    experiments: list[Experiment], setup: Setup, store: Store, workers: int | None
) -> list[Result]:
    """Runs the experiments without Prefect, and returns their results."""
    with working_on(workers), open_session() as session:
        return [run_experiment(each, setup, store, session) for each in experiments]


def run_experiment(experiment: Experiment, setup: Setup, store: Store, session: Session) -> Result:
    """Audits every case of an experiment on every split, and returns the graded result.

    A split's number seeds the held-out rows, the model, the runs and any generated data.
    """

    def audit(turn: tuple[int, Case]) -> Audited:
        split, case = turn
        source = _write_spec(experiment, case, split, setup)
        outcome = run_audit(session.silent(), source, store, page=False)
        session.progress.advance(1)
        counts = outcome.explanations_computed, outcome.explanations_cached
        return Audited(outcome.audit_id, split, case.subject, case.level, *counts)

    setup.folder.mkdir(parents=True, exist_ok=True)
    turns = [(s, case) for s in range(setup.splits) for case in experiment.cases(setup, s)]
    if turns:
        session.progress.start(f"{experiment.name}: {counted(len(turns), 'audit')}", len(turns))
    # An audit of 50 rows is mostly one step after another, so it takes several to fill a pool.
    audited = in_threads(turns, audit, session.pool.workers)
    return read_result(experiment, audited, store)


def _write_spec(experiment: Experiment, case: Case, split: int, setup: Setup) -> SpecFile:
    """Writes a case's spec under a unique name, so that no case is another's drift baseline."""
    label = case.subject.lower() if case.level is None else f"{case.subject.lower()}-{case.level:g}"
    parts = (experiment.name, label, f"seed-{split}")
    shared = {"seed": split, "rows": setup.sizes.rows, "runs": setup.sizes.runs}
    spec = {"name": "/".join(("paper", *parts)), **shared, **case.spec}
    path = setup.folder / f"{'-'.join(parts)}.yaml"
    with replacing(path) as draft:
        # JSON is YAML.
        draft.write_text(json.dumps(spec, indent=2, ensure_ascii=False) + "\n", "utf-8")
    return read_spec(path)
