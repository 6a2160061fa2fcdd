"""Defines the flow that finds the change to a spec that makes its hypotheses pass."""

from dataclasses import dataclass, replace
from pathlib import Path

from prefect import flow

from woe_lib.errors import InputError, located
from woe_lib.flows.sessions import open_session
from woe_lib.remedies.challenger.proposal import Proposal, propose, wanting_a_model
from woe_lib.remedies.tuning.decision import TuningOutcome, decision_of
from woe_lib.remedies.tuning.search import Search
from woe_lib.remedies.tuning.trial import Option
from woe_lib.remedies.tuning.trial_runner import TrialRunner
from woe_lib.remedies.tuning.variants import families
from woe_lib.spec.file import read_spec
from woe_lib.store.attempts import leasing
from woe_lib.store.layout import Store


@dataclass(frozen=True)
class Tuning:
    """The decision for each family of explainers, and what came of seeking a steadier model."""

    decisions: list[TuningOutcome]
    proposal: Proposal | None


@flow(name="woe-tune", flow_run_name="tune {spec.name}", persist_result=False, retries=0)
def tune(spec: Path, store: Path, max_seconds: float | None = None) -> Tuning:
    """Each explainer in turn, on the spec as the earlier decisions have left it. Then the model."""
    source, opened, decisions = read_spec(spec), Store.open(store), []
    with leasing(opened) as lease, open_session() as session, located(f"{spec.name}: "):
        if not (tunable := families(current := source.spec)):
            raise InputError("explainers are all imported, so there is no budget to tune.")
        runner = TrialRunner(
            session.working_in(opened, lease).silent(), session.progress, source.folder
        )
        runner.say_how_long(current)
        latest = today = runner.run(Option(), current)
        for family in tunable:
            search = Search(runner, replace(latest, option=Option()), family, max_seconds)
            if search.keys:
                search.decide()
                decisions.append(decision_of(search))
                latest = search.chosen or latest
        # Another method may pass under refits by hiding what they show. So today's gets its cure.
        proposal = propose(runner, latest if wanting_a_model(latest) else today, source)
        if not (decisions or proposal):
            raise InputError(
                "hypotheses all have `gate: false` or are skipped, so there is nothing to pass."
            )
    return Tuning(decisions, proposal)
