"""Defines the flow that finds the change to a spec that makes its hypotheses pass."""

from pathlib import Path

from prefect import flow

from woe_lib.errors import InputError, located
from woe_lib.flows.sessions import open_session
from woe_lib.remedies.tuning.decision import Decision, decision_of
from woe_lib.remedies.tuning.search import Search
from woe_lib.remedies.tuning.trial import Option
from woe_lib.remedies.tuning.trial_runner import TrialRunner
from woe_lib.remedies.tuning.variants import families
from woe_lib.spec.file import read_spec
from woe_lib.store.attempts import leasing
from woe_lib.store.layout import Store


@flow(name="woe-tune", flow_run_name="tune {spec.name}", persist_result=False, retries=0)
def tune(spec: Path, store: Path, max_seconds: float | None = None) -> list[Decision]:
    """Each explainer in turn, on the spec as the earlier decisions have left it."""
    source, opened, decisions = read_spec(spec), Store.open(store), []
    with leasing(opened) as lease, open_session() as session, located(f"{spec.name}: "):
        if not (tunable := families(current := source.spec)):
            raise InputError("explainers are all imported, so there is no budget to tune.")
        runner = TrialRunner(
            session.working_in(opened, lease).silent(), session.progress, source.folder
        )
        runner.say_how_long(current)
        for family in tunable:
            search = Search(runner, runner.run(Option(), current), family, max_seconds)
            if search.keys:
                search.decide()
                decisions.append(decision_of(search))
                current = search.chosen.spec if search.chosen else current
        if not decisions:
            raise InputError(
                "hypotheses all have `gate: false` or are skipped, so there is nothing to pass."
            )
    return decisions
