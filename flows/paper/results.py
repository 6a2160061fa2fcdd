"""Reads an experiment's audits back from the store's views, and grades its claims."""

from dataclasses import asdict, dataclass

import pandas as pd

from woe_lib.flows.paper.claims import GradedClaim, grade
from woe_lib.flows.paper.design import Experiment
from woe_lib.sql import query
from woe_lib.store.layout import Store
from woe_lib.store.views import connect_to


@dataclass(frozen=True)
class Audited:
    """A finished audit, the labels of its results, and its counts of explanations."""

    audit_id: str
    split: int
    subject: str
    level: float | None
    computed: int
    cached: int


@dataclass(frozen=True, eq=False)
class Result:
    """An experiment's audits, evidence and graded claims. A skipped one has no evidence."""

    experiment: Experiment
    audited: list[Audited]
    evidence: pd.DataFrame
    claims: list[GradedClaim]


def read_result(experiment: Experiment, audited: list[Audited], store: Store) -> Result:
    """Returns an experiment's evidence and graded claims, from its finished audits."""
    evidence = read_evidence(audited, store) if audited else pd.DataFrame({"split": []})
    claims = [grade(claim, evidence) for claim in experiment.claims]
    return Result(experiment, audited, evidence, claims)


def read_evidence(audited: list[Audited], store: Store) -> pd.DataFrame:
    """Returns a line per audit, explainer, hypothesis and row. `width` is NaN except for LIME."""
    wanted = {each.audit_id for each in audited}
    folders = [folder for folder in store.folders() if folder.audit_id in wanted]
    with connect_to(store, folders) as connection:
        labels = pd.DataFrame(map(asdict, audited)).reset_index(names="turn")
        connection.register("audited", labels)
        return connection.sql(query("paper/evidence")).df()
